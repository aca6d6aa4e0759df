package center

import (
	"context"
	"errors"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

// request says who wants to do what, and which role that takes.
type request struct {
	caller model.Caller
	role   model.Role
	// on is an app, model.WholeEnv or model.Everything.
	on model.AppID
	// action and subject go into the audit log, for the change or for its refusal.
	action  string
	subject string
}

func (r request) event() model.Event {
	event := model.Event{
		Time: now(), Actor: r.caller.Name, Address: r.caller.Address, Action: r.action, App: r.on, Subject: r.subject,
	}
	if r.on == model.Everything {
		event.App = ""
	}
	return event
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// anyone, as a request's role, admits every caller. The use case then decides.
const anyone model.Role = "anyone"

// require fails unless caller has role on the target.
func require(caller model.Caller, role model.Role, on model.AppID) error {
	if role == anyone || caller.Is(role, on) {
		return nil
	}
	return model.Errorf(model.Forbidden, "%s needs the %s role on %.140s", caller.Name, role, on)
}

// authorize checks a request that neither read nor write carries, and audits its refusal.
func (c *Center) authorize(ctx context.Context, r request) error {
	err := require(r.caller, r.role, r.on)
	if err != nil {
		c.noteRefusal(ctx, r.event(), err)
	}
	return err
}

// read authorizes a request and runs it on one snapshot.
func read[T any](ctx context.Context, c *Center, r request, run func(*store.Tx) (T, error)) (T, error) {
	var result T
	err := require(r.caller, r.role, r.on)
	if err == nil {
		result, err = view(ctx, c, run)
	}
	if model.CodeOf(err) == model.Forbidden {
		c.noteRefusal(ctx, r.event(), err)
	}
	return result, err
}

// view runs on one snapshot with no authorization, for lists that filter by the caller themselves.
func view[T any](ctx context.Context, c *Center, run func(*store.Tx) (T, error)) (T, error) {
	c.replica.Refresh(ctx)
	return peek(ctx, c, run)
}

// peek is view without asking ZooKeeper for news, for the center's own loops, which news wakes anyway.
func peek[T any](ctx context.Context, c *Center, run func(*store.Tx) (T, error)) (T, error) {
	var result T
	if err := c.store.View(ctx, func(tx *store.Tx) (err error) {
		result, err = run(tx)
		return err
	}); err != nil {
		var none T
		return none, err
	}
	return result, nil
}

// readApp is read for a viewer of an app that must exist.
func readApp[T any](ctx context.Context, c *Center, caller model.Caller, id model.AppID,
	run func(*store.Tx, model.App) (T, error),
) (T, error) {
	return read(ctx, c, request{caller, model.Viewer, id, "app.read", ""}, func(tx *store.Tx) (none T, _ error) {
		app, err := findApp(tx, id)
		if err != nil {
			return none, err
		}
		return run(tx, app)
	})
}

// change is a journal entry in the making. It reads its own writes.
type change struct {
	*store.Tx
	request
	center *Center
	now    time.Time
	// tallied is set when the change is counted towards a later audit record.
	tallied bool
}

// record audits the request as done.
func (ch *change) record(message string, edits ...model.Edit) {
	ch.recordAs(ch.action, ch.subject, message, edits...)
}

// recordAs audits something else that the request brought about.
func (ch *change) recordAs(action, subject, message string, edits ...model.Edit) {
	event := ch.event()
	event.Time, event.Action, event.Subject, event.Message, event.Edits = ch.now, action, subject, message, edits
	ch.Audit(event)
}

// write authorizes a request and journals what decide writes. decide may run more than once.
func (c *Center) write(ctx context.Context, r request, decide func(*change) error) error {
	err := require(r.caller, r.role, r.on)
	if err == nil {
		err = c.replica.Commit(ctx, func(tx *store.Tx) error {
			if err := c.checkClusterKey(); err != nil {
				return err
			}
			ch := &change{Tx: tx, request: r, center: c, now: now()}
			if err := decide(ch); err != nil {
				return err
			}
			if tx.Unaudited() && !ch.tallied {
				return errors.New(r.action + " changed the state without an audit record")
			}
			return nil
		})
	}
	switch model.CodeOf(err) {
	case model.Forbidden, model.CheckFailed, model.Frozen, model.RolledBack, model.Stale, model.Conflict:
		c.noteRefusal(ctx, r.event(), err)
	}
	return err
}

// writeApp is write for an app that must exist. What decide changes in the app's row is saved.
func (c *Center) writeApp(ctx context.Context, r request, decide func(*change, *model.App) error) error {
	return c.write(ctx, r, func(ch *change) error {
		app, err := findApp(ch.Tx, r.on)
		if err != nil {
			return err
		}
		if err := decide(ch, &app); err != nil {
			return err
		}
		store.Apps.Put(ch.Tx, app)
		return nil
	})
}

// valueEdit describes a changed value for the audit log. A nil side did not exist.
func valueEdit[T any](name string, before, after *T) model.Edit {
	edit := model.Edit{Kind: model.ValueEdit, Name: name}
	if before != nil {
		edit.Before = string(model.Encode(before))
	}
	if after != nil {
		edit.After = string(model.Encode(after))
	}
	return edit
}

// rehearse authorizes a request and runs it as a change that is then thrown away.
func (c *Center) rehearse(ctx context.Context, r request, run func(*change, model.App) error) error {
	return c.rehearseOn(ctx, r, findApp, run)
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
