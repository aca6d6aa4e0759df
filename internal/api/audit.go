package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/cfgnode/configcenter/internal/model"
)

func init() { routeSets = append(routeSets, auditRoutes) }

func auditRoutes(a *api) {
	route(a, "list-events", "GET /audit", "List audit records, newest first", a.listEvents)
	route(a, "get-event", "GET /audit/{id}", "Show an audit record with its diffs", a.getEvent)
	route(a, "export-events", "GET /audit/export", "Download audit records, oldest first", a.exportEvents, binary)
}

// EventQuery selects audit records.
type EventQuery struct {
	Actor  string      `query:"actor" doc:"A person's name also selects their tokens."`
	App    model.AppID `query:"app" doc:"ENV/APP, an environment, or a pattern with *."`
	Action string      `query:"action" doc:"A whole action such as release.create, or its noun alone."`
	Since  time.Time   `query:"since"`
	Until  time.Time   `query:"until"`
	Before int64       `query:"before" minimum:"0" doc:"The previous page's next."`
	Limit  int         `query:"limit" minimum:"0" doc:"100 if left out, and at most 1000."`
}

func (a *api) listEvents(ctx context.Context, caller model.Caller, in *EventQuery) (*reply[model.EventPage], error) {
	return answer(a.center.Events(ctx, caller, model.EventFilter(*in)))
}

func (a *api) getEvent(ctx context.Context, caller model.Caller, in *struct {
	ID int64 `path:"id"`
},
) (*reply[model.EventDetail], error) {
	return answer(a.center.Event(ctx, caller, in.ID))
}

func (a *api) exportEvents(ctx context.Context, caller model.Caller, in *struct {
	Format model.ExportFormat `query:"format" enum:"jsonl,csv" default:"jsonl"`
	Actor  string             `query:"actor" doc:"A person's name also selects their tokens."`
	App    model.AppID        `query:"app" doc:"ENV/APP, an environment, or a pattern with *."`
	Action string             `query:"action"`
	Since  time.Time          `query:"since"`
	Until  time.Time          `query:"until"`
},
) (*huma.StreamResponse, error) {
	filter := model.EventFilter{Actor: in.Actor, App: in.App, Action: in.Action, Since: in.Since, Until: in.Until}
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		stream.SetHeader("Content-Type", in.Format.ContentType())
		stream.SetHeader("Content-Disposition", `attachment; filename="audit.`+string(in.Format)+`"`)
		if err := a.center.ExportEvents(ctx, caller, filter, in.Format, stream.BodyWriter()); err != nil {
			_ = a.failure(ctx, "export-events", err)
			panic(http.ErrAbortHandler) // a broken connection is the only way left to say that the file is not whole
		}
	}}, nil
}
