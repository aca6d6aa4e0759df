package center

import (
	"cmp"
	"context"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render"
	"github.com/cfgnode/configcenter/internal/store"
)

// appsIn returns the environment's apps that the caller may see.
func appsIn(tx *store.Tx, caller model.Caller, env string) []model.App {
	return slices.DeleteFunc(visibleApps(tx, caller), func(app model.App) bool { return app.ID.Env() != env })
}

// readEnv is read for whoever may see an app of the environment, as its templates can print what is shared.
func readEnv[T any](ctx context.Context, c *Center, caller model.Caller, env string, run func(*store.Tx) (T, error)) (T, error) {
	r := request{caller, model.Viewer, model.WholeEnv(env), "shared.read", ""}
	apps, err := view(ctx, c, func(tx *store.Tx) ([]model.App, error) { return appsIn(tx, caller, env), model.CheckEnv(env) })
	if err != nil {
		return *new(T), err
	}
	if len(apps) > 0 {
		r.on = apps[0].ID
	}
	return read(ctx, c, r, run)
}

// Shared returns an environment's variables and snippets, and which apps use them.
func (c *Center) Shared(ctx context.Context, caller model.Caller, env string) (model.Shared, error) {
	return readEnv(ctx, c, caller, env, func(tx *store.Tx) (model.Shared, error) {
		offered := sharedItems(tx, env)
		snippets := tx.Sources(sortedValues(offered.files))
		whole, byFile, byVariable := noUsage(), map[string]model.Usage{}, map[string]model.Usage{}
		for _, app := range appsIn(tx, caller, env) {
			content := newestContent(tx, app)
			pinned, wanted := pinnedItems(content), take(offered, content.Variables, render.NeedsOf(tx.Sources(content.Files), snippets))
			countUses(byFile, app.ID, pinned.files, wanted.files)
			countUses(byVariable, app.ID, pinned.variables, wanted.variables)
			if outdated := !pinned.equal(wanted); outdated || len(pinned.files)+len(pinned.variables) > 0 {
				whole = withUser(whole, app.ID, outdated)
			}
		}
		shared := model.Shared{Env: env, Variables: []model.SharedVariable{}, Snippets: []model.SharedSnippet{}, Usage: whole}
		for _, variable := range sortedValues(offered.variables) {
			shared.Variables = append(shared.Variables, model.SharedVariable{Variable: variable, Usage: usageIn(byVariable, variable.Key())})
		}
		for _, snippet := range snippets {
			shared.Snippets = append(shared.Snippets, model.SharedSnippet{File: snippet.File, Usage: usageIn(byFile, snippet.Name)})
		}
		return shared, nil
	})
}

func noUsage() model.Usage { return model.Usage{Users: []model.AppID{}, Outdated: []model.AppID{}} }

func usageIn(usages map[string]model.Usage, key string) model.Usage {
	if usage, used := usages[key]; used {
		return usage
	}
	return noUsage()
}

func withUser(usage model.Usage, app model.AppID, outdated bool) model.Usage {
	if usage.Users = append(usage.Users, app); outdated {
		usage.Outdated = append(usage.Outdated, app)
	}
	return usage
}

// countUses adds app to the usage of each item that it has pinned, or would pin now.
func countUses[T item[T]](usages map[string]model.Usage, app model.AppID, pinned, wanted map[string]T) {
	outdated := differing(pinned, wanted)
	for _, key := range outdated {
		usages[key] = withUser(usageIn(usages, key), app, true)
	}
	for key := range pinned {
		if !slices.Contains(outdated, key) {
			usages[key] = withUser(usageIn(usages, key), app, false)
		}
	}
}

// writeShared is write for an editor of a whole environment.
func (c *Center) writeShared(ctx context.Context, caller model.Caller, env, action, subject string, decide func(*change) error) error {
	if err := model.CheckEnv(env); err != nil {
		return err
	}
	return c.write(ctx, request{caller, model.Editor, model.WholeEnv(env), action, subject}, decide)
}

// EditShared sets or deletes one variable of an environment. No server sees that before its app's next release.
func (c *Center) EditShared(ctx context.Context, caller model.Caller, env string, edit VariableEdit) error {
	edit.Scope = model.EnvScope
	return c.writeShared(ctx, caller, env, "shared.edit", edit.Name, func(ch *change) error {
		recorded, differs, err := ch.editOwnedVariable(ch.on, "environment "+env, edit, ch.sealVariable)
		if err == nil && differs {
			ch.record("", recorded)
		}
		return cmp.Or(err, checkVariableCount(store.Variables.Count(ch.Tx, ch.on)))
	})
}

func findSnippet(tx *store.Tx, env, name string) (model.File, error) {
	snippet, found := store.DraftFiles.Get(tx, model.WholeEnv(env), name)
	if !found {
		return model.File{}, model.Errorf(model.NotFound, "environment %s has no snippet %.140s", env, name)
	}
	return snippet.File, nil
}

// Snippet returns one snippet of an environment.
func (c *Center) Snippet(ctx context.Context, caller model.Caller, env, name string) (model.Source, error) {
	return readEnv(ctx, c, caller, env, func(tx *store.Tx) (model.Source, error) {
		snippet, err := findSnippet(tx, env, name)
		if err != nil {
			return model.Source{}, err
		}
		return tx.Source(snippet), nil
	})
}

// SaveSnippet saves a snippet, even one that does not render. version is as in a FileEdit.
func (c *Center) SaveSnippet(ctx context.Context, caller model.Caller, env, name, version string, content []byte) (saved model.File, created bool, err error) {
	err = c.writeShared(ctx, caller, env, "snippet.save", name, func(ch *change) (err error) {
		saved, created, err = ch.saveFile(model.App{}, FileEdit{Name: name, Version: version, Content: content})
		return err
	})
	return saved, created, err
}

// DeleteSnippet removes a snippet. Releases that pinned it keep it. An empty version removes whatever is there.
func (c *Center) DeleteSnippet(ctx context.Context, caller model.Caller, env, name, version string) error {
	return c.writeShared(ctx, caller, env, "snippet.delete", name, func(ch *change) error {
		if _, err := findSnippet(ch.Tx, env, name); err != nil {
			return err
		}
		return ch.deleteFile(name, version)
	})
}

// PlanShared plans, for each outdated app, its live release with what the environment shares now.
func (c *Center) PlanShared(ctx context.Context, caller model.Caller, env string) (model.SharedPlan, error) {
	shared, err := c.Shared(ctx, caller, env)
	if err != nil {
		return model.SharedPlan{}, err
	}
	planned, digests := model.SharedPlan{Apps: []model.AppPlan{}}, []string{}
	for _, app := range shared.Outdated {
		plan, err := c.Plan(ctx, caller, app, &model.Proposal{Origin: model.FromShared})
		switch model.CodeOf(err) {
		case "":
			planned.Apps, digests = append(planned.Apps, model.AppPlan{App: app, Plan: &plan}), append(digests, plan.Digest)
		case model.Internal:
			return model.SharedPlan{}, err
		default:
			planned.Apps = append(planned.Apps, model.AppPlan{App: app, Error: model.AsError(err).Message})
		}
	}
	planned.Digest = model.Hash(model.Encode(digests))
	return planned, nil
}

// ReleaseShared releases what PlanShared plans. Each app goes the ordinary way, with its own freeze, approval
// and strategy, and one that is refused holds up no other. The drafts stay as they are.
func (c *Center) ReleaseShared(ctx context.Context, caller model.Caller, env string, asked model.SharedRelease) ([]model.AppReceipt, error) {
	options := model.ReleaseOptions{Message: cmp.Or(asked.Message, "Take in what "+env+" shares"), Emergency: asked.Emergency}
	planned, err := c.PlanShared(ctx, caller, env)
	if err = cmp.Or(err, checkOptions(options)); err != nil {
		return nil, err
	}
	if asked.Digest != "" && asked.Digest != planned.Digest {
		return nil, model.Errorf(model.Stale, "this is no longer what was planned: something shared or a live release has changed since. Review a new plan")
	}
	receipts := []model.AppReceipt{}
	for _, app := range planned.Apps {
		if options.Digest = ""; app.Plan != nil {
			options.Digest = app.Plan.Digest
		}
		receipt, err := c.Release(ctx, caller, app.App, &model.Proposal{Origin: model.FromShared}, options)
		if err == nil {
			receipts = append(receipts, model.AppReceipt{App: app.App, Receipt: &receipt})
			continue
		}
		refusal := model.AsError(err)
		if refusal.Code == model.Internal {
			c.log.Error("could not release what is shared", "app", app.App, "error", err)
		}
		receipts = append(receipts, model.AppReceipt{App: app.App, Code: refusal.Code, Error: refusal.Message})
	}
	return receipts, nil
}
