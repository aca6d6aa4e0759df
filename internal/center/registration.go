package center

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
)

// registrationBatch is the most registrations in one journal entry.
const registrationBatch = 2000

// Register journals one batch of what running processes say about themselves.
func (p Publishing) Register(ctx context.Context, id model.AppID) error {
	c := p.center
	r := request{model.SystemCaller("registration"), model.Releaser, id, "server.register", ""}
	return c.writeApp(ctx, r, func(ch *change, app *model.App) error {
		return ch.withHolds(ctx, app, func(before *target.Target) error {
			registrations, _ := fleet.NewView(before, c.observer.Presence(id)).Admissions()
			var edits []model.Edit
			for _, registration := range registrations[:min(len(registrations), registrationBatch)] {
				record := ch.recordFor(app, registration)
				edits = append(edits, valueEdit("server "+record.ID, record.Reported, &registration.Facts))
				record.Reported = &registration.Facts
				store.Servers.Put(ch.Tx, record)
				ch.subject = record.ID
			}
			if len(edits) > 1 {
				ch.subject = fmt.Sprintf("%d servers", len(edits))
			}
			ch.recordChurn(app.Settings, "", edits...)
			return nil
		})
	})
}

// recordFor returns the record that a registration belongs to, which is new if there was none.
func (ch *change) recordFor(app *model.App, registration fleet.Registration) model.ServerRecord {
	if record, known := store.Servers.Get(ch.Tx, app.ID, registration.ID); known {
		return record
	}
	id := registration.ID
	for taken := id == ""; taken; _, taken = store.Servers.Get(ch.Tx, app.ID, id) {
		app.LastServerNumber++
		id = strconv.Itoa(app.LastServerNumber)
	}
	return model.ServerRecord{App: app.ID, ID: id, Token: registration.Token, AddedAt: ch.now}
}

// offlineSince has, for each app that retires servers, when this center first missed each one.
// It is not journaled, so a new publisher starts the count again, which errs on the side of keeping.
const offlineSince = store.Local[map[string]time.Time]("offline_since")

// RetireOffline retires the servers that have been offline for longer than the app allows.
func (p Publishing) RetireOffline(ctx context.Context, view *fleet.View) error {
	c := p.center
	app := view.Target.App
	if view.Presence.Since.IsZero() {
		return nil
	}
	var overdue []string
	if err := c.store.UpdateLocal(ctx, func(tx *store.Tx) error {
		known, _ := offlineSince.Get(tx, string(app.ID))
		missing := map[string]time.Time{}
		for _, assignment := range view.Target.Servers {
			id := assignment.Server.ID
			patience := app.Settings.Retirement(assignment.Record)
			if patience == 0 || len(view.Processes(id)) > 0 {
				continue
			}
			if missing[id] = known[id]; known[id].IsZero() {
				missing[id] = now()
			}
			if time.Since(missing[id]) >= patience {
				overdue = append(overdue, id)
			}
		}
		if !maps.Equal(known, missing) {
			offlineSince.Put(tx, string(app.ID), missing)
		}
		return nil
	}); err != nil || len(overdue) == 0 {
		return err
	}
	return p.retireGone(ctx, app.ID, overdue, "offline for "+cmp.Or(app.Settings.RetireAfter, model.Duration(model.DefaultPodRetirement)).String())
}

// RetireExited retires those of an ephemeral app's servers that are not declared and have no process left.
func (p Publishing) RetireExited(ctx context.Context, view *fleet.View, exited []string) error {
	exited = slices.DeleteFunc(exited, func(id string) bool {
		assignment := view.Target.Server(id)
		return assignment == nil || assignment.Record.Declared != nil || len(view.Processes(id)) > 0
	})
	if !view.Target.App.Settings.Ephemeral || len(exited) == 0 {
		return nil
	}
	return p.retireGone(ctx, view.Target.App.ID, slices.Compact(slices.Sorted(slices.Values(exited))), "exited cleanly")
}

// retireGone retires the servers that have not come back in the meantime.
func (p Publishing) retireGone(ctx context.Context, id model.AppID, servers []string, reason string) error {
	r := request{model.SystemCaller("retirement"), model.Releaser, id, "server.retire", ""}
	return p.center.writeApp(ctx, r, func(ch *change, app *model.App) error {
		latest, err := p.center.fleetView(ctx, ch.Tx, id)
		if err != nil {
			return err
		}
		var edits []model.Edit
		for _, server := range servers {
			if assignment := latest.Target.Server(server); assignment != nil && len(latest.Processes(server)) == 0 {
				store.Servers.Delete(ch.Tx, id, server)
				edits = append(edits, valueEdit("server "+server, &assignment.Server.Facts, nil))
			}
		}
		ch.recordChurn(app.Settings, reason, edits...)
		return nil
	})
}
