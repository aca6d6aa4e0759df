package center

import (
	"context"
	"slices"
	"strconv"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
)

// recentApprovals is how many of an app's requests are listed. A pending one is always among them.
const recentApprovals = 100

func pendingApprovals(tx *store.Tx, app model.AppID) []model.Approval {
	return slices.DeleteFunc(store.Approvals.Last(tx, app, "", recentApprovals), func(a model.Approval) bool {
		return a.State != model.ApprovalPending
	})
}

func findApproval(tx *store.Tx, app model.AppID, number int) (model.Approval, error) {
	approval, found := store.Approvals.Get(tx, app, store.NumberKey(number))
	if !found {
		return approval, model.Errorf(model.NotFound, "%s has no approval request %d", app, number)
	}
	return approval, nil
}

func findPendingApproval(tx *store.Tx, app model.AppID, number int) (model.Approval, error) {
	approval, err := findApproval(tx, app, number)
	if err == nil && approval.State != model.ApprovalPending {
		err = model.Errorf(model.Conflict, "approval request %d is already %s", number, approval.State)
	}
	return approval, err
}

func (ch *change) requestApproval(app model.App, candidate candidate, options model.ReleaseOptions) (model.Receipt, error) {
	strategy := strategyFor(app, options)
	options.Strategy, options.Digest, options.RequestID = &strategy, "", ""
	approval := model.Approval{
		App: app.ID, Number: store.Approvals.Count(ch.Tx, app.ID) + 1, State: model.ApprovalPending,
		Origin: candidate.origin, Content: ch.PutContent(candidate.Content), Live: app.Live, Options: options,
		Requester: ch.caller.Name, Person: ch.caller.Person, RequestedAt: ch.now,
	}
	if old, found := store.Approvals.Get(ch.Tx, app.ID, store.NumberKey(approval.Number-recentApprovals)); found && old.State == model.ApprovalPending {
		ch.closeApproval(old, model.ApprovalWithdrawn, "overtaken by newer requests")
	}
	store.Approvals.Put(ch.Tx, approval)
	live, _ := store.Releases.Get(ch.Tx, app.ID, store.NumberKey(app.Live))
	ch.recordAs("approval.request", strconv.Itoa(approval.Number), options.Message,
		model.Edit{Kind: model.ContentEdit, Name: "release", Before: live.Content, After: approval.Content})
	return model.Receipt{Progress: model.AwaitingApproval, Approval: approval.Number}, nil
}

var approvalActions = map[model.ApprovalState]string{
	model.ApprovalApproved: "approval.approve", model.ApprovalRejected: "approval.reject", model.ApprovalWithdrawn: "approval.withdraw",
}

func (ch *change) closeApproval(approval model.Approval, state model.ApprovalState, comment string) {
	approval.State, approval.DecidedBy, approval.DecidedAt, approval.Comment = state, ch.caller.Name, ch.now, comment
	store.Approvals.Put(ch.Tx, approval)
	ch.recordAs(approvalActions[state], strconv.Itoa(approval.Number), comment)
}

// Approvals lists an app's recent requests for approval, newest first.
func (c *Center) Approvals(ctx context.Context, caller model.Caller, id model.AppID) ([]model.Approval, error) {
	return readApp(ctx, c, caller, id, func(tx *store.Tx, _ model.App) ([]model.Approval, error) {
		return store.Approvals.Last(tx, id, "", recentApprovals), nil
	})
}

// Approval returns one request for approval.
func (c *Center) Approval(ctx context.Context, caller model.Caller, id model.AppID, number int) (model.Approval, error) {
	return readApp(ctx, c, caller, id, func(tx *store.Tx, _ model.App) (model.Approval, error) { return findApproval(tx, id, number) })
}

// PlanApproval compares a request's pinned content with what is live.
func (c *Center) PlanApproval(ctx context.Context, caller model.Caller, id model.AppID, number int) (model.Plan, error) {
	return c.planOf(ctx, caller, id, func(tx *store.Tx, _ model.App) (candidate, error) {
		approval, err := findApproval(tx, id, number)
		if err != nil {
			return candidate{}, err
		}
		return c.approvalCandidate(ctx, tx, caller, approval)
	})
}

func (c *Center) approvalCandidate(ctx context.Context, tx *store.Tx, caller model.Caller, approval model.Approval) (candidate, error) {
	return c.candidateOf(ctx, tx, caller, approval.App, approval.Origin, func(*target.Target) (model.Content, error) {
		return tx.Content(approval.Content), nil
	})
}

// Approve releases a request's pinned content. The caller must be another person than the one who asked.
func (c *Center) Approve(ctx context.Context, caller model.Caller, id model.AppID, number int, comment string) (model.Receipt, error) {
	if err := model.CheckMessage("comment", comment); err != nil {
		return model.Receipt{}, err
	}
	r := request{caller, model.Releaser, id, "approval.approve", strconv.Itoa(number)}
	return c.issue(ctx, r, "", nil, func(ch *change, app *model.App) (model.Receipt, error) {
		approval, err := findPendingApproval(ch.Tx, id, number)
		switch {
		case err != nil:
			return model.Receipt{}, err
		case approval.Person == caller.Person:
			return model.Receipt{}, model.Errorf(model.Forbidden, "a release needs a second person: %s asked for this one", approval.Person)
		case approval.Live != app.Live:
			return model.Receipt{}, model.Errorf(model.Stale, "release %d has gone live since this was requested, and approving it "+
				"could undo that. Reject it and ask again", app.Live)
		}
		candidate, err := c.approvalCandidate(ctx, ch.Tx, caller, approval)
		if err != nil {
			return model.Receipt{}, err
		}
		if err := ch.admit(ctx, *app, candidate, approval.Options); err != nil {
			return model.Receipt{}, err
		}
		approval.Release = app.LastRelease + 1
		ch.closeApproval(approval, model.ApprovalApproved, comment)
		if approval.Options.Draft == "" {
			approval.Options.Draft = model.KeepDraft // the approver cannot answer for the requester
		}
		return ch.release(ctx, app, candidate, approval.Options, model.Release{Author: approval.Requester, ApprovedBy: caller.Name})
	})
}

// Reject turns a request down, or withdraws it if it is the caller's own.
func (c *Center) Reject(ctx context.Context, caller model.Caller, id model.AppID, number int, comment string) error {
	if err := model.CheckMessage("comment", comment); err != nil {
		return err
	}
	return c.writeApp(ctx, request{caller, model.Releaser, id, "approval.reject", strconv.Itoa(number)}, func(ch *change, _ *model.App) error {
		approval, err := findPendingApproval(ch.Tx, id, number)
		if err != nil {
			return err
		}
		state := model.ApprovalRejected
		if approval.Person == caller.Person {
			state = model.ApprovalWithdrawn
		}
		ch.closeApproval(approval, state, comment)
		return nil
	})
}
