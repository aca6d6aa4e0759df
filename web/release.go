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

// release sends a release form's choices with the draft, or with a proposal if there is one.
func (r *request) release(proposal *model.Proposal) (model.Receipt, error) {
	strategy, err := r.strategy()
	if err != nil {
		return model.Receipt{}, err
	}
	return r.center.Release(r.ctx, r.caller, r.app.ID, proposal, model.ReleaseOptions{
		Message: r.field("message"), Digest: r.field("digest"), RequestID: r.field("request"), Strategy: strategy,
		Supersede: r.checked("supersede"), Force: r.checked("force"), Emergency: r.field("emergency"),
	})
}

func releaseDraft(r *request) error {
	receipt, err := r.release(nil)
	switch model.CodeOf(err) {
	case "":
		return r.followReceipt(receipt)
	case model.Stale:
		return r.showAs(http.StatusPreconditionFailed, templates.PlanMoved())
	case model.RolledBack:
		return r.showAs(http.StatusConflict, templates.ReleaseRefusal(model.AsError(err)))
	}
	return err
}

// followReceipt leads to the page on which a release can be watched.
func (r *request) followReceipt(receipt model.Receipt) error {
	location := templates.AppURL(r.app.ID)
	switch receipt.Progress {
	case model.RollingOut:
		// A notice could still say so after the release has been taken back.
		return r.redirect(templates.AppURL(r.app.ID, "releases", receipt.Number, "rollout"), "")
	case model.AwaitingApproval:
		location = templates.AppURL(r.app.ID, "approvals", receipt.Approval)
	}
	return r.redirect(location, r.text("receipt_"+string(receipt.Progress), "Number", receipt.Number))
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
