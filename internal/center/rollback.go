package center

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
)

// Rollback makes a new release with an old one's content, at once and past any rollout, freeze
// or approval. A server for which that content fails keeps what it has. The draft stays as it is.
func (c *Center) Rollback(ctx context.Context, caller model.Caller, id model.AppID, options model.RollbackOptions) (model.Receipt, error) {
	if err := model.CheckMessage("message", options.Message); err != nil {
		return model.Receipt{}, err
	}
	r := request{caller, model.Releaser, id, "release.rollback", strconv.Itoa(options.To)}
	return c.issue(ctx, r, options.RequestID, options, func(ch *change, app *model.App) (model.Receipt, error) {
		candidate, err := c.rollbackCandidate(ctx, ch.Tx, caller, *app, options.To)
		if err != nil {
			return model.Receipt{}, err
		}
		if slices.ContainsFunc(candidate.Content.Variables, isSecret) {
			if err := checkKeyed(*app); err != nil {
				return model.Receipt{}, err
			}
		}
		reason := fmt.Sprintf("%s rolled back to release %d", caller.Name, options.To)
		if options.Message != "" {
			reason += " (" + options.Message + ")"
		}
		for _, undone := range []int{app.Live, app.Rolling} {
			if undone != 0 && undone != options.To {
				ch.reject(id, undone, reason)
			}
		}
		ch.endRollout(app, model.RolloutAborted, reason)
		app.Live = ch.addRelease(app, candidate, model.Release{
			Author: caller.Name, RestoredFrom: options.To,
			Message: cmp.Or(options.Message, fmt.Sprintf("Roll back to release %d", options.To)),
		}, r.action)
		heldBack, err := ch.reviseHolds(ctx, *app, candidate.current)
		return model.Receipt{Number: app.Live, Progress: model.Publishing, HeldBack: heldBack}, err
	})
}

// hasFailed reports whether a stage stopped the rollout's release, and its content is still rejected.
func hasFailed(tx *store.Tx, app model.AppID, rollout model.Rollout) bool {
	if rollout.State != model.RolloutRolledBack {
		return false
	}
	// The release's own rejection spares a page of history from reading each content.
	own, found := store.Rejections.Get(tx, app, store.NumberKey(rollout.Release))
	return found && !own.Lifted || len(rejectionsOf(tx, app, tx.ReleaseContent(app, rollout.Release))) > 0
}

// PlanRollback shows what Rollback would change. Its errors are the servers that would be held back.
func (c *Center) PlanRollback(ctx context.Context, caller model.Caller, id model.AppID, to int) (model.Plan, error) {
	return c.planOf(ctx, caller, id, func(tx *store.Tx, app model.App) (candidate, error) {
		return c.rollbackCandidate(ctx, tx, caller, app, to)
	})
}

// rollbackCandidate is an old release's content with today's secrets, which may have been
// rotated since, and with the variables of the servers added since.
func (c *Center) rollbackCandidate(ctx context.Context, tx *store.Tx, caller model.Caller, app model.App, to int) (candidate, error) {
	release, err := findRelease(tx, app.ID, to)
	if err != nil {
		return candidate{}, err
	}
	// "The one before" is easily a failed release, and a rollback would hand it to the whole fleet at once.
	if rollout, _ := store.Rollouts.Get(tx, app.ID, store.NumberKey(to)); hasFailed(tx, app.ID, rollout) {
		return candidate{}, model.Errorf(model.RolledBack, "release %d failed its rollout and was never live: %s. Roll back to one that was, "+
			"or release that content again with force", to, rollout.Reason)
	}
	return c.candidateOf(ctx, tx, caller, app.ID, model.FromRollback, func(current *target.Target) (model.Content, error) {
		content := tx.Content(release.Content)
		variables := map[string]model.Variable{}
		for _, variable := range content.Variables {
			variables[variable.Key()] = variable
		}
		live := tx.ReleaseContent(app.ID, app.Live).Variables
		// What the live release pinned comes last and wins: a newer shared secret may not be in use yet.
		for _, today := range slices.Concat(sortedValues(sharedItems(tx, app.ID.Env()).variables), live) {
			_, had := variables[today.Key()]
			serverID, own := today.Scope.Server()
			server := current.Server(serverID)
			addedSince := own && server != nil && !server.Record.AddedAt.Before(release.CreatedAt)
			if had && today.Secret || !had && addedSince {
				variables[today.Key()] = today
			}
		}
		followMovedSecrets(variables, live)
		content.Variables = sortedValues(variables)
		return content, nil
	})
}

// followMovedSecrets replaces an old variable whose place a secret has since taken from the other
// side: the environment's in place of the app's own, or the reverse.
func followMovedSecrets(old map[string]model.Variable, live []model.Variable) {
	otherSide := map[model.Scope]model.Scope{model.AppScope: model.EnvScope, model.EnvScope: model.AppScope}
	for _, today := range live {
		former := model.VariableRef{Scope: otherSide[today.Scope], Name: today.Name}.Key()
		if _, had := old[former]; had && today.Secret {
			delete(old, former)
			old[today.Key()] = today
		}
	}
}
