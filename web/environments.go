package web

import (
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/web/templates"
)

func init() {
	route("GET /environments", showEnvironments)
	route("POST /environments/{env}/approval", requireApproval)
	route("POST /environments/{env}/freeze", func(r *request) error { return r.freeze(model.WholeEnv(r.param("env"))) })
	route("POST /environments/{env}/unfreeze", func(r *request) error { return r.unfreeze(model.WholeEnv(r.param("env"))) })
	appRoute("POST", "/freeze", func(r *request) error { return r.freeze(r.app.ID) })
	appRoute("POST", "/unfreeze", func(r *request) error { return r.unfreeze(r.app.ID) })
}

func showEnvironments(r *request) error {
	environments, err := r.center.Environments(r.ctx, r.caller)
	if err != nil {
		return err
	}
	return r.show(templates.EnvironmentsPage(environments))
}

func requireApproval(r *request) error {
	return r.reload("settings_saved", r.center.RequireApproval(r.ctx, r.caller, r.param("env"), r.checked("required")))
}

func (r *request) freeze(on model.AppID) error {
	return r.reload("freeze_started", r.center.Freeze(r.ctx, r.caller, on, r.field("reason")))
}

func (r *request) unfreeze(on model.AppID) error {
	return r.reload("freeze_lifted", r.center.Unfreeze(r.ctx, r.caller, on))
}
