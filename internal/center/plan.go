package center

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/plan"
	"github.com/cfgnode/configcenter/internal/store"
)

// Plan renders and checks the draft, or a proposal if there is one, for every server, and compares it
// with what is live. It changes nothing.
func (c *Center) Plan(ctx context.Context, caller model.Caller, id model.AppID, proposal *model.Proposal) (model.Plan, error) {
	if proposal == nil {
		return c.planOf(ctx, caller, id, func(tx *store.Tx, _ model.App) (candidate, error) { return c.draftCandidate(ctx, tx, caller, id) })
	}
	find := findApp
	if proposal.Origin == model.FromFolder {
		find = func(tx *store.Tx, id model.AppID) (model.App, error) {
			return appOrNew(tx, id, model.Settings{Delivery: proposal.NewAppDelivery})
		}
	}
	var pending pendingPlan
	r := request{caller, model.Editor, id, "release.plan", ""}
	if err := c.rehearseOn(ctx, r, find, func(ch *change, app model.App) error {
		candidate, err := ch.candidate(ctx, app, proposal)
		if err == nil {
			pending = startPlan(ch.Tx, candidate)
		}
		return err
	}); err != nil {
		if model.CodeOf(err) == model.Forbidden && caller.Is(r.role, id) { // rehearseOn audits only a lack of the role
			c.noteRefusal(ctx, r.event(), err)
		}
		return model.Plan{}, err
	}
	return pending.finish(ctx)
}

// appOrNew stands a new app in for a missing one, so that a folder is planned before its app is created.
func appOrNew(tx *store.Tx, id model.AppID, settings model.Settings) (model.App, error) {
	app, err := findApp(tx, id)
	if model.CodeOf(err) == model.NotFound {
		app, err = model.App{ID: id, Settings: settings}, settings.Validate()
		store.Apps.Put(tx, app)
	}
	return app, err
}

// planOf plans a candidate that can be made without writing.
func (c *Center) planOf(ctx context.Context, caller model.Caller, id model.AppID,
	find func(*store.Tx, model.App) (candidate, error),
) (model.Plan, error) {
	pending, err := readApp(ctx, c, caller, id, func(tx *store.Tx, app model.App) (pendingPlan, error) {
		candidate, err := find(tx, app)
		if err != nil {
			return pendingPlan{}, err
		}
		return startPlan(tx, candidate), nil
	})
	if err != nil {
		return model.Plan{}, err
	}
	return pending.finish(ctx)
}

// pendingPlan is a plan whose per-server work, which needs no transaction, is still to do.
type pendingPlan struct {
	candidate
	changes model.Changes
}

func startPlan(tx *store.Tx, candidate candidate) pendingPlan {
	app := candidate.current.App
	return pendingPlan{candidate, changesBetween(tx, tx.ReleaseContent(app.ID, app.Live), candidate.Content)}
}

func (p pendingPlan) finish(ctx context.Context) (model.Plan, error) {
	effect, err := plan.Compare(ctx, p.live, p.Set, p.current.Facts())
	effect.Errors = append(effect.Errors, p.appProblems()...)
	if err == nil && len(effect.Errors) == 0 {
		effect.Warnings = append(effect.Warnings, p.deliveryAdvice(ctx)...)
	}
	if p.Content.Servers != nil && len(p.Content.Servers) == 0 {
		effect.Warnings = append(effect.Warnings, model.Problem{
			Message: "the app has no servers yet, so .Servers is empty in this release",
			Hint:    "Declare the servers first, or release again once they have registered.",
		})
	}
	planned := model.Plan{
		App: p.current.App.ID, Live: p.current.App.Live, Digest: p.planDigest(), Changes: p.changes, Effect: effect,
		Changed: !p.changes.Empty() || len(effect.Groups) > 0,
	}
	err = cmp.Or(err, p.addOutlook(ctx, &planned))
	return planned, err
}

// addOutlook adds to a plan what it means for servers and overrides that come and go.
func (c candidate) addOutlook(ctx context.Context, planned *model.Plan) error {
	for _, file := range c.Content.Files {
		if !c.Set.Shared(file.Name) {
			planned.NeedCenter = append(planned.NeedCenter, file.Name)
		}
	}
	planned.StartsWithoutCenter = len(planned.NeedCenter) == 0
	if c.current.App.Settings.Ephemeral && c.Content.Servers != nil {
		planned.Warnings = append(planned.Warnings, model.Problem{
			Message: ".Servers is fixed by each release, and this app's servers come and go",
			Hint:    fmt.Sprintf("Use online %q to follow them.", c.current.App.ID),
		})
	}
	for _, override := range c.current.Overlay.Overrides {
		if slices.ContainsFunc(planned.Changes.Variables, func(v model.VariableChange) bool { return v.Name == override.Name }) {
			planned.Warnings = append(planned.Warnings, model.Problem{Message: fmt.Sprintf(
				"%s is overridden for %s until %s, so its new value arrives there only then, outside any rollout",
				override.Name, override.Scope, override.ExpiresAt.Format(time.RFC3339))})
		}
	}
	if len(planned.Errors) > 0 {
		return nil
	}
	problems, err := c.overrideProblems(ctx)
	planned.Errors = append(planned.Errors, problems...)
	return err
}
