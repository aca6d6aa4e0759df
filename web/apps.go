package web

import (
	"slices"

	"github.com/cfgnode/configcenter/internal/center"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/web/templates"
)

func init() {
	route("GET /", showOverview)
	route("POST /apps", createApp)
	route("GET /search", showMatches)
	appRoute("GET", "/connect", showConnect)
}

func showOverview(r *request) error {
	apps, err := r.center.Apps(r.ctx, r.caller)
	if err != nil {
		return err
	}
	var environments [][]model.AppSummary
	for i, app := range apps {
		if i == 0 || apps[i-1].ID.Env() != app.ID.Env() {
			environments = append(environments, nil)
		}
		environments[len(environments)-1] = append(environments[len(environments)-1], app)
	}
	mayCreate := slices.ContainsFunc(r.caller.Grants, func(grant model.Grant) bool { return grant.Role != model.Viewer })
	return r.show(templates.Overview(environments, mayCreate))
}

func createApp(r *request) error {
	id := model.NewAppID(r.field("env"), r.field("name"))
	if _, err := r.center.App(r.ctx, r.caller, id); err == nil {
		return model.Errorf(model.Conflict, "%s", r.text("app_exists", "App", id))
	}
	describe := func(settings *model.Settings) { settings.Description = r.field("description") }
	if _, err := r.center.PutApp(r.ctx, r.caller, id, describe); err != nil {
		return err
	}
	return r.redirect(templates.AppURL(id, "files"), r.text("app_created"))
}

func showMatches(r *request) error {
	matches, err := r.center.Search(r.ctx, r.caller, r.field("q"))
	if err != nil {
		return err
	}
	return r.show(templates.SearchPage(r.field("q"), matches, len(matches) == center.MaxMatches))
}

func showConnect(r *request) error {
	draft, err := r.center.Draft(r.ctx, r.caller, r.app.ID)
	if err != nil {
		return err
	}
	file := "app.yaml"
	if len(draft.Files) > 0 {
		file = draft.Files[0].Name
	}
	return r.show(templates.ConnectPage(file))
}
