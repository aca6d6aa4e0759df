package center

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/plan"
	"github.com/cfgnode/configcenter/internal/render"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
)

// candidate is content that may become a release, beside what is in force.
type candidate struct {
	*target.Version
	origin  model.Origin
	current *target.Target
	// overlay is what Version and live were compiled under. It has no overrides, so that plans show none.
	overlay target.Overlay
	// live is nil before the first release, and overridden is nil unless overrides are in force.
	live, overridden *render.Set
}

// planDigest binds the content to the release that it was compared with.
func (c candidate) planDigest() string {
	return model.Hash(fmt.Appendf(nil, "%s %d %s", c.current.App.ID, c.current.App.Live, c.Digest))
}

// candidateOf compiles the content that build returns.
func (c *Center) candidateOf(ctx context.Context, tx *store.Tx, caller model.Caller, app model.AppID, origin model.Origin,
	build func(*target.Target) (model.Content, error),
) (candidate, error) {
	current, err := c.targets.Target(ctx, tx, app)
	if err != nil {
		return candidate{}, err
	}
	content, err := build(current)
	if err != nil {
		return candidate{}, err
	}
	made := candidate{origin: origin, current: current}
	if made.overlay, err = c.overlayFor(ctx, tx, caller, current, content); err != nil {
		return made, err
	}
	if made.Version, err = c.targets.Version(tx, app, 0, content, made.overlay); err != nil || current.Live == nil {
		return made, err
	}
	overlay := made.overlay
	if made.live, overlay.Overrides = current.Live.Set, current.Overlay.Overrides; len(overlay.Overrides) == 0 {
		return made, nil
	}
	live, liveErr := c.targets.Version(tx, app, 0, current.Live.Content, made.overlay)
	overridden, err := c.targets.Version(tx, app, 0, content, overlay)
	if err = cmp.Or(liveErr, err); err == nil {
		made.live, made.overridden = live.Set, overridden.Set
	}
	return made, err
}

// draftCandidate is the draft as it would be released.
func (c *Center) draftCandidate(ctx context.Context, tx *store.Tx, caller model.Caller, app model.AppID) (candidate, error) {
	return c.candidateOf(ctx, tx, caller, app, model.FromDraft, func(current *target.Target) (model.Content, error) {
		content, pins := draftItems(tx, app).content(), pinning{tx: tx, caller: caller, current: current}
		return pins.pin(content, pins.needsOf(tx.Sources(content.Files)))
	})
}

func serversOrExample(current *target.Target) []model.Server {
	if len(current.Servers) == 0 {
		return []model.Server{model.ExampleServer()}
	}
	return current.Facts()
}

// candidate is the proposal as it would be released, or the draft if proposal is nil.
func (ch *change) candidate(ctx context.Context, app model.App, proposal *model.Proposal) (candidate, error) {
	if proposal == nil {
		return ch.center.draftCandidate(ctx, ch.Tx, ch.caller, app.ID)
	}
	return ch.center.candidateOf(ctx, ch.Tx, ch.caller, app.ID, proposal.Origin, func(current *target.Target) (model.Content, error) {
		live := ch.ReleaseContent(app.ID, app.Live)
		next, err := startingItems(app, live, proposal.Origin)
		if err != nil {
			return model.Content{}, err
		}
		if err := ch.applyProposal(app, next, itemsOf(live), proposal); err != nil {
			return model.Content{}, err
		}
		pins := pinning{tx: ch.Tx, caller: ch.caller, current: current}
		switch proposal.Origin {
		case model.FromHotfix:
			pins.kept = live // a hotfix changes nothing but what it names
		case model.FromShared:
			pins.kept = model.Content{Servers: live.Servers, Peers: live.Peers, Online: live.Online}
		}
		needs := pins.needsOf(ch.Sources(sortedValues(next.files)))
		if proposal.Origin == model.FromFolder && !needs.AllVariables {
			adoptNewSecrets(next, draftItems(ch.Tx, app.ID), needs.Variables)
		}
		content, err := pins.pin(next.content(), needs)
		return content, cmp.Or(err, checkFileCount(len(content.Files)), checkVariableCount(len(content.Variables)))
	})
}

// startingItems is what a proposal builds on: the live release for a hotfix, and only its secrets for a folder.
func startingItems(app model.App, live model.Content, origin model.Origin) (items, error) {
	switch {
	case origin == model.FromFolder:
		secrets := slices.DeleteFunc(slices.Clone(live.Variables), func(v model.Variable) bool { return !v.Secret })
		return itemsOf(model.Content{Variables: secrets}), nil
	case origin != model.FromHotfix && origin != model.FromShared:
		return items{}, model.Errorf(model.Invalid, "origin must be %s, %s or %s", model.FromHotfix, model.FromFolder, model.FromShared)
	case app.Live == 0:
		return items{}, model.Errorf(model.Conflict, "%s has no live release for a hotfix to start from; release the draft first", app.ID)
	}
	return itemsOf(live), nil
}

func (ch *change) applyProposal(app model.App, next, live items, proposal *model.Proposal) error {
	if err := cmp.Or(checkFileCount(len(proposal.Files)), checkVariableCount(len(proposal.Variables))); err != nil {
		return err
	}
	for _, name := range proposal.DeleteFiles {
		if _, found := next.files[name]; !found {
			return model.Errorf(model.NotFound, "the live release has no file %.140s to delete", name)
		}
		delete(next.files, name)
	}
	for _, ref := range proposal.DeleteVariables {
		if _, found := next.variables[ref.Key()]; !found {
			return model.Errorf(model.NotFound, "the live release has no variable %.140s in scope %.300s to delete", ref.Name, ref.Scope)
		}
		delete(next.variables, ref.Key())
	}
	for _, file := range proposal.Files {
		if proposal.Origin != model.FromFolder && file.FileOptions.Equal(model.FileOptions{}) {
			file.FileOptions = live.files[file.Name].FileOptions
		}
		source := model.NewSource(file.Name, file.Content, file.FileOptions)
		if err := checkSource(app, source); err != nil {
			return err
		}
		ch.PutBlob(source.Content)
		next.files[source.Name] = source.File
	}
	for _, variable := range proposal.Variables {
		stored, err := ch.prepareVariable(app, variable, next.variables[variable.Key()])
		if err != nil {
			return err
		}
		next.variables[stored.Key()] = stored
	}
	return nil
}

// adoptNewSecrets takes from the draft the secrets that a folder's templates name and that no
// release has had. That is the only way for them to arrive without being written in the folder.
func adoptNewSecrets(next, draft items, named []string) {
	missing := map[string]bool{}
	for _, name := range named {
		missing[name] = true
	}
	for _, variable := range next.variables {
		delete(missing, variable.Name)
	}
	for key, variable := range draft.variables {
		if variable.Secret && missing[variable.Name] {
			next.variables[key] = variable
		}
	}
}

// rehearse authorizes a request and runs it as a change that is then thrown away.
func (c *Center) rehearse(ctx context.Context, r request, run func(*change, model.App) error) error {
	return c.rehearseOn(ctx, r, findApp, run)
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

func (c *Center) rehearseOn(ctx context.Context, r request, find func(*store.Tx, model.AppID) (model.App, error),
	run func(*change, model.App) error,
) error {
	if err := c.authorize(ctx, r); err != nil {
		return err
	}
	c.replica.Refresh(ctx)
	_, err := c.store.Rehearse(ctx, func(tx *store.Tx) error {
		app, err := find(tx, r.on)
		if err != nil {
			return err
		}
		return run(&change{Tx: tx, request: r, center: c, now: now()}, app)
	})
	return err
}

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

// appProblems are the faults that depend on the app's settings and not on any server.
func (c candidate) appProblems() []model.Problem {
	app := c.current.App
	var problems []model.Problem
	if err := checkKeyed(app); err != nil && slices.ContainsFunc(c.Content.Variables, isSecret) {
		problems = append(problems, model.Problem{Message: err.Error()})
	}
	for _, mirror := range app.Mirrors {
		if problem := mirrorProblem(mirror, c.Version); problem != nil {
			problems = append(problems, *problem)
		}
	}
	return problems
}

// verify refuses a candidate that fails for any server.
func (c candidate) verify(ctx context.Context) error {
	problems, err := plan.Verify(ctx, c.Set, serversOrExample(c.current))
	if err == nil && len(problems) == 0 {
		problems, err = c.overrideProblems(ctx)
	}
	if problems = append(problems, c.appProblems()...); err != nil || len(problems) == 0 {
		return err
	}
	refusal := model.Errorf(model.CheckFailed, "nothing was released: %s", problems[0])
	refusal.Problems = problems
	return refusal
}
