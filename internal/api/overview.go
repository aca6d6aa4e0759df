package api

import (
	"context"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
)

func init() { routeSets = append(routeSets, overviewRoutes) }

func overviewRoutes(a *api) {
	route(a, "list-events", "GET /audit", "List audit records, newest first", a.listEvents)
	route(a, "get-event", "GET /audit/{id}", "Show an audit record with its diffs", a.getEvent)
	route(a, "get-health", "GET /health", "Say how this center stands with ZooKeeper", a.getHealth)
	route(a, "get-coordination", "GET /coordination", "Show elections, locks, groups, services, queues, barriers and ids", a.getCoordination)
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

func (a *api) getHealth(context.Context, model.Caller, *nothing) (*reply[model.Health], error) {
	return answer(a.center.Health(), nil)
}

func (a *api) getCoordination(ctx context.Context, caller model.Caller, _ *nothing) (*reply[model.Coordination], error) {
	return answer(a.center.Coordination(ctx, caller))
}
