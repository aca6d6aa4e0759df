package center

import (
	"bytes"
	"context"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

// NoVersion is the Version of a VariableEdit which says that the variable must not exist yet.
const NoVersion = "none"

// VariableEdit sets or deletes one variable of a draft.
type VariableEdit struct {
	// Variable has the plain Value, for a secret too. A variable that is secret stays so until it is deleted.
	model.Variable
	Delete bool
	// Version, unless empty, is the model.Variable.Version being replaced, or NoVersion.
	Version string
}

// EditVariables changes variables of the draft, all or none.
func (c *Center) EditVariables(ctx context.Context, caller model.Caller, id model.AppID, edits ...VariableEdit) error {
	r := request{caller, model.Editor, id, "variable.edit", ""}
	if len(edits) == 1 {
		r.subject = edits[0].Name
	}
	return c.writeApp(ctx, r, func(ch *change, app *model.App) error {
		var recorded []model.Edit
		for _, edit := range edits {
			change, differs, err := ch.editVariable(*app, edit)
			if err != nil {
				return err
			}
			if differs {
				recorded = append(recorded, change)
			}
		}
		if len(recorded) > 0 {
			ch.record("", recorded...)
		}
		return checkVariableCount(store.Variables.Count(ch.Tx, id))
	})
}

// editVariable makes one edit, and describes it for the audit log if it made a difference.
func (ch *change) editVariable(app model.App, edit VariableEdit) (_ model.Edit, differs bool, err error) {
	return ch.editOwnedVariable(app.ID, "the draft", edit, func(incoming, old model.Variable) (model.Variable, error) {
		return ch.prepareVariable(app, incoming, old)
	})
}

// editOwnedVariable is editVariable for an app or a model.WholeEnv, which messages call place.
func (ch *change) editOwnedVariable(owner model.AppID, place string, edit VariableEdit,
	prepare func(incoming, old model.Variable) (model.Variable, error),
) (_ model.Edit, differs bool, err error) {
	row, exists := store.Variables.Get(ch.Tx, owner, edit.Key())
	old, next, current := row.Variable, model.Variable{}, NoVersion
	if exists {
		current = old.Version()
	}
	switch {
	case edit.Version != "" && edit.Version != AnyVersion && edit.Version != current:
		err = model.Errorf(model.Stale, "variable %.140s has changed since you read it; read it again and redo your edit", edit.Name)
	case edit.Delete && !exists:
		err = model.Errorf(model.NotFound, "%s has no variable %.140s in scope %.300s", place, edit.Name, edit.Scope)
	case edit.Delete:
		store.Variables.Delete(ch.Tx, owner, edit.Key())
	default:
		if next, err = prepare(edit.Variable, old); err == nil {
			store.Variables.Put(ch.Tx, store.Variable{Owner: owner, Variable: next})
		}
	}
	return model.Edit{Kind: model.ValueEdit, Name: edit.Key(), Before: shown(old), After: shown(next)}, !next.Equal(old), err
}

func checkVariableCount(count int) error {
	if count > model.MaxVariablesPerApp {
		return model.Errorf(model.TooLarge, "an app can have at most %d variables", model.MaxVariablesPerApp)
	}
	return nil
}

// shown is a variable's value as the audit log may hold it.
func shown(variable model.Variable) string {
	if variable.Secret {
		return "(secret)"
	}
	return string(variable.Value)
}

// prepareVariable checks an app's incoming variable and returns it as it is stored. old is what it replaces, or zero.
func (ch *change) prepareVariable(app model.App, incoming, old model.Variable) (model.Variable, error) {
	if incoming.Scope == model.EnvScope {
		return model.Variable{}, model.Errorf(model.Invalid, "variable %.140s: an app's variables have the scope app, label:KEY=VALUE or server:ID", incoming.Name)
	}
	stored, err := ch.sealVariable(incoming, old)
	if err == nil && stored.Secret {
		err = checkKeyed(app)
	}
	return stored, err
}

// sealVariable checks a variable, and moves its value into the table of secrets if it or old is one.
func (ch *change) sealVariable(incoming, old model.Variable) (model.Variable, error) {
	if err := incoming.Validate(); err != nil {
		return model.Variable{}, err
	}
	value := model.Encode(incoming.Value)
	stored := model.Variable{Scope: incoming.Scope, Name: incoming.Name, Secret: incoming.Secret || old.Secret}
	if !stored.Secret {
		stored.Value = value
		return stored, nil
	}
	if old.Secret {
		if oldValue, err := ch.center.targets.OpenSecret(ch.Tx, old.SecretID); err == nil && bytes.Equal(oldValue, value) {
			return old, nil
		}
	}
	// The id follows from the value, so that planning a folder and applying it come to the same digest.
	stored.SecretID = ch.center.keys.Name(slices.Concat([]byte(string(ch.on)+" "+stored.Key()+" "), value))
	if _, known := store.Secrets.Get(ch.Tx, store.Global, stored.SecretID); !known {
		store.Secrets.Put(ch.Tx, store.Secret{ID: stored.SecretID, Sealed: ch.center.keys.Seal(stored.SecretID, value)})
	}
	return stored, nil
}

func checkKeyed(app model.App) error {
	if len(app.Keys) == 0 {
		return model.Errorf(model.Conflict, "%s is open to whoever reaches ZooKeeper, so it cannot have secrets. Give it a key first, in its settings or with 'configcenter keys add %[1]s'", app.ID)
	}
	return nil
}

func isSecret(variable model.Variable) bool { return variable.Secret }
