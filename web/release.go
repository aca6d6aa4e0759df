package web

import (
	"net/http"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/web/templates"
)

func init() {
	appRoute("GET", "/release", showPlan)
	appRoute("POST", "/release", releaseDraft)
	appRoute("GET", "/rollback/{number}", showRollback)
	appRoute("POST", "/rollback/{number}", rollBack)
}

func showPlan(r *request) error {
	plan, err := r.center.Plan(r.ctx, r.caller, r.app.ID, nil)
	if err != nil {
		return err
	}
	return r.show(templates.ReleasePage(plan))
}

func releaseOptions(r *request) model.ReleaseOptions {
	return model.ReleaseOptions{Message: r.field("message"), Digest: r.field("digest"), RequestID: r.field("request")}
}

func releaseDraft(r *request) error {
	receipt, err := r.center.Release(r.ctx, r.caller, r.app.ID, nil, releaseOptions(r))
	if model.CodeOf(err) == model.Stale {
		return r.showAs(http.StatusPreconditionFailed, templates.PlanMoved())
	}
	if err != nil {
		return err
	}
	return r.followReceipt(receipt)
}

// followReceipt leads to the page on which a release can be watched.
func (r *request) followReceipt(receipt model.Receipt) error {
	notice := r.text("receipt_"+string(receipt.Progress), "Number", receipt.Number)
	return r.redirect(templates.AppURL(r.app.ID), notice)
}

func showRollback(r *request) error {
	plan, err := r.center.PlanRollback(r.ctx, r.caller, r.app.ID, r.number("number"))
	if err != nil {
		return err
	}
	return r.show(templates.RollbackPage(r.number("number"), plan))
}

func rollBack(r *request) error {
	options := model.RollbackOptions{To: r.number("number"), Message: r.field("message"), RequestID: r.field("request")}
	receipt, err := r.center.Rollback(r.ctx, r.caller, r.app.ID, options)
	if err != nil {
		return err
	}
	return r.followReceipt(receipt)
}
