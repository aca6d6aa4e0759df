package center

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

func environmentOf(tx *store.Tx, name string) model.Environment {
	environment, _ := store.Environments.Get(tx, store.Global, name)
	environment.Name = name
	return environment
}

// Environments lists those in which the caller may see something, by name.
func (c *Center) Environments(ctx context.Context, caller model.Caller) ([]model.Environment, error) {
	return view(ctx, c, func(tx *store.Tx) ([]model.Environment, error) {
		names := map[string]bool{}
		for _, app := range visibleApps(tx, caller) {
			names[app.ID.Env()] = true
		}
		for _, environment := range store.Environments.List(tx, store.Global) {
			if caller.Is(model.Viewer, model.WholeEnv(environment.Name)) {
				names[environment.Name] = true
			}
		}
		environments := []model.Environment{}
		for _, name := range slices.Sorted(maps.Keys(names)) {
			environments = append(environments, environmentOf(tx, name))
		}
		return environments, nil
	})
}

// RequireApproval sets whether each release in the environment needs a second person.
func (c *Center) RequireApproval(ctx context.Context, caller model.Caller, env string, required bool) error {
	if err := model.CheckEnv(env); err != nil {
		return err
	}
	return c.write(ctx, request{caller, model.Administrator, model.WholeEnv(env), "environment.update", ""}, func(ch *change) error {
		environment := environmentOf(ch.Tx, env)
		if environment.RequireApproval != required {
			ch.record("", valueEdit("require_approval", &environment.RequireApproval, &required))
			environment.RequireApproval = required
			store.Environments.Put(ch.Tx, environment)
		}
		return nil
	})
}

// Freeze stops releases of an app, or of a model.WholeEnv. Rollbacks still go through.
func (c *Center) Freeze(ctx context.Context, caller model.Caller, on model.AppID, reason string) error {
	if err := checkReason("a freeze", reason); err != nil {
		return err
	}
	return c.setFreeze(ctx, request{caller, model.Releaser, on, "freeze.start", ""}, &model.Freeze{By: caller.Name, Reason: reason, At: now()})
}

// Unfreeze lifts the freeze of an app, or of a model.WholeEnv.
func (c *Center) Unfreeze(ctx context.Context, caller model.Caller, on model.AppID) error {
	return c.setFreeze(ctx, request{caller, model.Releaser, on, "freeze.end", ""}, nil)
}

func (c *Center) setFreeze(ctx context.Context, r request, freeze *model.Freeze) error {
	set := func(ch *change, place **model.Freeze) {
		if *place != nil || freeze != nil {
			ch.record(cmp.Or(freeze, &model.Freeze{}).Reason)
			*place = freeze
		}
	}
	if r.on != model.WholeEnv(r.on.Env()) {
		return c.writeApp(ctx, r, func(ch *change, app *model.App) error {
			set(ch, &app.Freeze)
			return nil
		})
	}
	if err := model.CheckEnv(r.on.Env()); err != nil {
		return err
	}
	return c.write(ctx, r, func(ch *change) error {
		environment := environmentOf(ch.Tx, r.on.Env())
		if environment.Freeze != nil || freeze != nil {
			set(ch, &environment.Freeze)
			store.Environments.Put(ch.Tx, environment)
		}
		return nil
	})
}

func checkNotFrozen(tx *store.Tx, app model.App) error {
	if freeze := cmp.Or(app.Freeze, environmentOf(tx, app.ID.Env()).Freeze); freeze != nil {
		return model.Errorf(model.Frozen, "releases of %s are frozen by %s: %s. Lift the freeze first; a rollback still works",
			app.ID, freeze.By, freeze.Reason)
	}
	return nil
}

func checkReason(what, reason string) error {
	if strings.TrimSpace(reason) == "" {
		return model.Errorf(model.Invalid, "%s needs a reason", what)
	}
	return model.CheckMessage("reason", reason)
}
