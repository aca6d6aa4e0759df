package web

import (
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/web/templates"
)

func init() {
	appRoute("GET", "/releases/{number}/rollout", showRollout)
	appRoute("POST", "/releases/{number}/rollout/{action}", controlRollout)
}

func showRollout(r *request) error {
	progress, err := r.center.Rollout(r.ctx, r.caller, r.app.ID, r.number("number"))
	if err != nil {
		return err
	}
	releases, err := r.center.Releases(r.ctx, r.caller, r.app.ID, progress.Release+1, 1)
	if err != nil {
		return err
	}
	return r.show(templates.RolloutPage(progress, releases[0].Release))
}

func controlRollout(r *request) error {
	action := model.RolloutAction(r.param("action"))
	steering := model.Steering{Reason: r.field("reason"), Step: r.number("step"), SkipStage: r.number("skip_stage")}
	return r.reload("rollout_did_"+string(action), r.center.ControlRollout(r.ctx, r.caller, r.app.ID, r.number("number"), action, steering))
}
