package center

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/plan"
	"github.com/cfgnode/configcenter/internal/render"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
)

// Override changes a variable for a while, at once and with no release. It is refused if any server's
// result would turn bad. Where releases need approval, its reason is audited as an emergency's.
func (c *Center) Override(ctx context.Context, caller model.Caller, id model.AppID, ref model.VariableRef, asked model.OverrideRequest) (model.Override, error) {
	lasts := cmp.Or(time.Duration(asked.For), model.DefaultOverrideTime)
	if lasts < 0 || lasts > model.MaxOverrideTime {
		return model.Override{}, model.Errorf(model.Invalid, "an override lasts for more than 0s and at most 7d; release what should stay longer")
	}
	if err := checkReason("an override", asked.Reason); err != nil {
		return model.Override{}, err
	}
	var override model.Override
	err := c.changeOverrides(ctx, request{caller, model.Releaser, id, "override.set", ref.Name}, func(ch *change, before *target.Target) error {
		variable, err := ch.overriding(before, model.Variable{Scope: ref.Scope, Name: ref.Name, Value: asked.Value})
		if err = cmp.Or(checkNotFrozen(ch.Tx, before.App), err); err != nil {
			return err
		}
		old, _ := store.Overrides.Get(ch.Tx, id, ref.Key())
		override = model.Override{App: id, Variable: variable, Reason: asked.Reason, By: caller.Name, At: ch.now, ExpiresAt: ch.now.Add(lasts)}
		store.Overrides.Put(ch.Tx, override)
		if environmentOf(ch.Tx, id.Env()).RequireApproval {
			ch.recordAs("approval.bypass", "override of "+ref.Name, asked.Reason)
		}
		ch.record(asked.Reason, overrideEdit(old.Variable, variable), valueEdit("expires", nil, &override.ExpiresAt))
		return ch.checkOverride(ctx, before, override)
	})
	return override, err
}

// changeOverrides journals a change of overrides, and returns once cfg_node reflects it.
func (c *Center) changeOverrides(ctx context.Context, r request, edit func(*change, *target.Target) error) error {
	err := c.writeOverrides(ctx, r, edit)
	if err == nil {
		_ = c.awaitPublished(ctx, r.on) // the change stands, however long publishing takes
	}
	return err
}

func (c *Center) writeOverrides(ctx context.Context, r request, edit func(*change, *target.Target) error) error {
	return c.writeApp(ctx, r, func(ch *change, app *model.App) error {
		return ch.withHolds(ctx, app, func(before *target.Target) error { return edit(ch, before) })
	})
}

// overriding checks that the live release reads the variable, and returns it as it is stored. It is a secret if what it replaces is one.
func (ch *change) overriding(current *target.Target, variable model.Variable) (model.Variable, error) {
	if current.Live == nil {
		return variable, model.Errorf(model.Conflict, "%s has no live release to override", current.App.ID)
	}
	live := current.Live.Content
	needs := render.NeedsOf(ch.Sources(live.Files), ch.Sources(live.Snippets))
	if !needs.AllVariables && !slices.Contains(needs.Variables, variable.Name) {
		return variable, model.Errorf(model.Invalid, "no template of release %d reads a variable %.140s", current.App.Live, variable.Name)
	}
	replaced := current.Live.Rendered.Variables // with the overrides in force
	if current.Rolling != nil {
		replaced = slices.Concat(replaced, current.Rolling.Content.Variables)
	}
	variable.Secret = slices.ContainsFunc(slices.Concat(replaced, live.Variables), func(v model.Variable) bool { return v.Secret && v.Name == variable.Name })
	return ch.prepareVariable(current.App, variable, model.Variable{})
}

// checkOverride refuses a stored override that selects nobody, or that breaks a result which was good.
func (ch *change) checkOverride(ctx context.Context, before *target.Target, override model.Override) error {
	if store.Overrides.Count(ch.Tx, override.App) > model.MaxOverridesPerApp {
		return model.Errorf(model.TooLarge, "an app can have at most %d overrides", model.MaxOverridesPerApp)
	}
	if override.Scope != model.AppScope && !slices.ContainsFunc(before.Facts(), override.Selects) {
		return model.Errorf(model.Invalid, "%s selects no server of %s", override.Scope, override.App)
	}
	after, err := ch.center.targets.Target(ctx, ch.Tx, override.App)
	if err != nil {
		return err
	}
	servers := serversOrExample(before)
	for _, versions := range [][2]*target.Version{{before.Live, after.Live}, {before.Rolling, after.Rolling}} {
		if versions[0] == nil {
			continue
		}
		working := slices.DeleteFunc(slices.Clone(servers), func(s model.Server) bool { return len(versions[0].Set.Check(s).Errors) > 0 })
		if len(working) == 0 {
			continue
		}
		if problems, err := plan.Verify(ctx, versions[1].Set, working); err != nil {
			return err
		} else if len(problems) > 0 {
			return model.CheckError("nothing was overridden: ", problems...)
		}
	}
	return nil
}

func overrideEdit(before, after model.Variable) model.Edit {
	name := after.Key()
	if after.Name == "" {
		name = before.Key()
	}
	return model.Edit{Kind: model.ValueEdit, Name: name, Before: shown(before), After: shown(after)}
}

// EndOverride ends an override before its time, also during a freeze.
func (c *Center) EndOverride(ctx context.Context, caller model.Caller, id model.AppID, ref model.VariableRef) error {
	return c.changeOverrides(ctx, request{caller, model.Releaser, id, "override.end", ref.Name}, func(ch *change, _ *target.Target) error {
		override, found := store.Overrides.Get(ch.Tx, id, ref.Key())
		if !found {
			return model.Errorf(model.NotFound, "%s has no override of %.140s for %.300s", id, ref.Name, ref.Scope)
		}
		ch.endOverride(override)
		return nil
	})
}

func (ch *change) endOverride(override model.Override) {
	store.Overrides.Delete(ch.Tx, override.App, override.Key())
	ch.recordAs(ch.action, override.Name, "", overrideEdit(override.Variable, model.Variable{}))
}

// ExpireOverrides ends the app's overrides whose time is up.
func (p Publishing) ExpireOverrides(ctx context.Context, id model.AppID) error {
	r := request{model.SystemCaller("override"), model.Releaser, id, "override.expire", ""}
	return p.center.writeOverrides(ctx, r, func(ch *change, before *target.Target) error {
		for _, override := range before.Overlay.Overrides {
			if !override.ExpiresAt.After(ch.now) {
				ch.endOverride(override)
			}
		}
		return nil
	})
}
