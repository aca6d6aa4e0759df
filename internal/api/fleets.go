package api

import (
	"context"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
)

func init() { routeSets = append(routeSets, fleetRoutes) }

func fleetRoutes(a *api) {
	route(a, "list-overrides", "GET A/overrides", "List the temporary overrides in force", a.listOverrides)
	route(a, "put-override", "PUT A/overrides/{name}", "Override a variable for a while, with no release", a.putOverride)
	route(a, "end-override", "DELETE A/overrides/{name}", "End an override before its time", a.endOverride)
	route(a, "list-online", "GET A/online", "List the live servers of the apps that this one follows", a.listOnline)
	route(a, "get-timeline", "GET A/servers/{id}/timeline", "Show what a server ran at a moment, and before", a.getTimeline)
	route(a, "compare-environments", "GET /environments/{env}/compare", "Compare another environment's live releases with this one's", a.compareEnvironments)
	route(a, "plan-promotion", "GET A/promotion", "Compare the draft with the app's release in another environment", a.planPromotion)
	route(a, "promote", "POST A/promotion", "Copy files of the app's release in another environment into the draft", a.promote)
}

func (a *api) listOverrides(ctx context.Context, caller model.Caller, in *AppPath) (*reply[rest.OverrideList], error) {
	app, err := a.center.App(ctx, caller, in.id())
	return answer(rest.OverrideList{Overrides: append([]model.Override{}, app.Overrides...)}, err)
}

// OverridePath names one override.
type OverridePath struct {
	NamePath
	Scope model.Scope `query:"scope" default:"app" doc:"app, label:KEY=VALUE or server:ID"`
}

func (p OverridePath) ref() model.VariableRef { return model.VariableRef{Scope: p.Scope, Name: p.Name} }

func (a *api) putOverride(ctx context.Context, caller model.Caller, in *struct {
	OverridePath
	Body model.OverrideRequest
},
) (*reply[model.Override], error) {
	return answer(a.center.Override(ctx, caller, in.id(), in.ref(), in.Body))
}

func (a *api) endOverride(ctx context.Context, caller model.Caller, in *OverridePath) (*nothing, error) {
	return nil, a.center.EndOverride(ctx, caller, in.id(), in.ref())
}

func (a *api) listOnline(ctx context.Context, caller model.Caller, in *AppPath) (*reply[rest.OnlineLists], error) {
	lists, err := a.center.OnlineLists(ctx, caller, in.id())
	return answer(rest.OnlineLists{Lists: lists}, err)
}

func (a *api) getTimeline(ctx context.Context, caller model.Caller, in *struct {
	AppPath
	ID    string    `path:"id"`
	At    time.Time `query:"at" doc:"Now if left out."`
	Limit int       `query:"limit" minimum:"0"`
},
) (*reply[model.Timeline], error) {
	return answer(a.center.Timeline(ctx, caller, in.id(), in.ID, in.At, in.Limit))
}

func (a *api) compareEnvironments(ctx context.Context, caller model.Caller, in *struct {
	EnvPath
	From string `query:"from" required:"true"`
},
) (*reply[rest.DifferenceList], error) {
	differences, err := a.center.CompareEnvironments(ctx, caller, in.From, in.Env)
	return answer(rest.DifferenceList{Apps: differences}, err)
}

func (a *api) planPromotion(ctx context.Context, caller model.Caller, in *struct {
	AppPath
	From    string `query:"from" required:"true" doc:"The other environment."`
	Release int    `query:"release" doc:"Its live release if left out."`
},
) (*reply[model.Promotion], error) {
	return answer(a.center.PlanPromotion(ctx, caller, in.id(), model.PromotionRequest{From: in.From, Release: in.Release}))
}

func (a *api) promote(ctx context.Context, caller model.Caller, in *struct {
	AppPath
	Body model.PromotionRequest
},
) (*reply[rest.PromotedList], error) {
	files, err := a.center.Promote(ctx, caller, in.id(), in.Body)
	return answer(rest.PromotedList{Files: files}, err)
}
