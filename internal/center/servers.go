package center

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
)

func noSuchServer(app model.AppID, id string) error {
	return model.Errorf(model.NotFound, "%s has no server %.300s", app, id)
}

func findServer(tx *store.Tx, app model.AppID, id string) (model.ServerRecord, error) {
	record, found := store.Servers.Get(tx, app, id)
	if !found {
		return record, noSuchServer(app, id)
	}
	return record, nil
}

// DeclareServer sets all of one server's declared facts. They reach its files at once, with no release.
func (c *Center) DeclareServer(ctx context.Context, caller model.Caller, id model.AppID, serverID string, facts model.Facts) (created bool, err error) {
	err = c.changeServers(ctx, request{caller, model.Releaser, id, "server.declare", serverID}, func(ch *change, app *model.App) error {
		result, err := ch.declare(app.ID, serverID, facts)
		if created = result.Kind == model.Added; result.Kind != "" {
			ch.record("", valueEdit("server "+serverID, result.Before, &facts))
		}
		return err
	})
	return created, err
}

// changeServers journals a change of server records, and returns once cfg_node reflects it.
func (c *Center) changeServers(ctx context.Context, r request, edit func(*change, *model.App) error) error {
	var released bool
	err := c.writeApp(ctx, r, func(ch *change, app *model.App) error {
		bounded := func(*target.Target) error {
			if err := edit(ch, app); err != nil || store.Servers.Count(ch.Tx, app.ID) <= model.MaxServersPerApp {
				return err
			}
			return model.Errorf(model.TooLarge, "an app can have at most %d servers", model.MaxServersPerApp)
		}
		if released = app.Live != 0; !released {
			return bounded(nil)
		}
		return ch.withHolds(ctx, app, bounded)
	})
	if err == nil && released {
		_ = c.awaitPublished(ctx, r.on) // the change stands, however long publishing takes
	}
	return err
}

func (ch *change) declare(app model.AppID, serverID string, facts model.Facts) (model.ImportChange, error) {
	result := model.ImportChange{ServerDeclaration: model.ServerDeclaration{ID: serverID, Facts: facts}}
	if err := model.CheckServerID(serverID); err != nil {
		return result, err
	}
	if err := facts.Validate(); err != nil {
		return result, model.Errorf(model.CodeOf(err), "server %s: %v", serverID, err)
	}
	record, known := store.Servers.Get(ch.Tx, app, serverID)
	switch result.Before = record.Declared; {
	case !known:
		record, result.Kind = model.ServerRecord{App: app, ID: serverID, AddedAt: ch.now}, model.Added
	case record.Declared == nil || !record.Declared.Equal(facts):
		result.Kind = model.Modified
	default:
		return result, nil
	}
	record.Declared = &facts
	store.Servers.Put(ch.Tx, record)
	return result, nil
}

// ImportServers declares servers, and puts their variables in the draft, all or none. What a
// declaration leaves empty stays as it is. With dryRun it only says what would change.
func (c *Center) ImportServers(ctx context.Context, caller model.Caller, id model.AppID,
	declarations []model.ServerDeclaration, dryRun bool,
) (changes []model.ImportChange, err error) {
	r := request{caller, model.Releaser, id, "server.import", ""}
	run := func(ch *change, app *model.App) (err error) {
		changes, err = ch.importServers(*app, declarations)
		return err
	}
	if dryRun {
		err = c.rehearse(ctx, r, func(ch *change, app model.App) error { return run(ch, &app) })
	} else {
		err = c.changeServers(ctx, r, run)
	}
	return changes, err
}

func (ch *change) importServers(app model.App, declarations []model.ServerDeclaration) ([]model.ImportChange, error) {
	if len(declarations) > model.MaxServersPerApp {
		return nil, model.Errorf(model.TooLarge, "%d servers; an app can have at most %d", len(declarations), model.MaxServersPerApp)
	}
	changes, edits, changed := []model.ImportChange{}, []model.Edit(nil), 0
	for _, declaration := range declarations {
		record, _ := store.Servers.Get(ch.Tx, app.ID, declaration.ID)
		facts := model.ServerRecord{Declared: &declaration.Facts, Reported: record.Declared}.Server().Facts
		result, err := ch.declare(app.ID, declaration.ID, facts)
		if err != nil {
			return nil, err
		}
		if result.Kind != "" {
			edits = append(edits, valueEdit("server "+declaration.ID, result.Before, &facts))
		}
		for _, name := range slices.Sorted(maps.Keys(declaration.Variables)) {
			variable := model.Variable{Scope: model.ServerScope(declaration.ID), Name: name, Value: declaration.Variables[name]}
			edit, differs, err := ch.editVariable(app, VariableEdit{Variable: variable})
			if err != nil {
				return nil, err
			}
			if differs {
				if edits = append(edits, edit); result.Kind == "" {
					result.Kind = model.Modified
				}
			}
		}
		result.Variables = declaration.Variables
		changes, changed = append(changes, result), changed+btoi(result.Kind != "")
	}
	if changed > 0 {
		ch.record(fmt.Sprintf("%d of %d servers changed", changed, len(declarations)), edits...)
	}
	return changes, checkVariableCount(store.Variables.Count(ch.Tx, app.ID))
}

// RetireServers removes servers and their nodes. Their variables stay in the draft.
// A process that is still running registers again, unless the app admits only declared servers.
func (c *Center) RetireServers(ctx context.Context, caller model.Caller, id model.AppID, serverIDs ...string) error {
	r := request{caller, model.Releaser, id, "server.retire", ""}
	if len(serverIDs) == 1 {
		r.subject = serverIDs[0]
	}
	return c.changeServers(ctx, r, func(ch *change, _ *model.App) error { return ch.retire(id, serverIDs) })
}

func (ch *change) retire(app model.AppID, serverIDs []string) error {
	var edits []model.Edit
	for _, serverID := range serverIDs {
		record, err := findServer(ch.Tx, app, serverID)
		if err != nil {
			return err
		}
		store.Servers.Delete(ch.Tx, app, serverID)
		edits = append(edits, valueEdit("server "+serverID, new(record.Server().Facts), nil))
	}
	if len(edits) > 0 {
		ch.record("", edits...)
	}
	return nil
}
