package publish

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/cfgnode/configcenter/internal/center"
	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/target"
	"github.com/cfgnode/configcenter/internal/zksync"
)

const (
	// busyPause is the longest wait while something depends on the clock, or has to be tried again.
	busyPause = 200 * time.Millisecond
	// patrolEvery is how often a stretch of the subtree is searched for edits made by hand.
	patrolEvery = 5 * time.Second
	// restPerServer lets reports pile up between two looks at them, as each look walks the fleet.
	restPerServer = 25 * time.Microsecond
	// Batches of registrations are capped, so that no client can grow the journal at will.
	registrationBurst = 50
	registrationEvery = time.Second
)

// appLoop does the publisher's work for one app.
type appLoop struct {
	center        *center.Center
	door          center.Publishing
	log           *slog.Logger
	storeID       string
	app           model.AppID
	tree          *zksync.Tree
	registrations *rate.Limiter

	packer     packer
	published  state
	servers    int
	nextPatrol time.Time
	lastFault  string
	// nextExpiry is when the first override ends; zero if there is none.
	nextExpiry time.Time
	churn
}

// state tells one Target from another, also when a recovery has replaced the history.
type state struct{ era, revision int64 }

func stateOf(t *target.Target) state { return state{t.Era, t.Revision} }

func newAppLoop(p Publisher, storeID string, app model.AppID, tree *zksync.Tree) *appLoop {
	return &appLoop{
		center: p.Center, door: p.Center.Publishing(), log: p.Logger.With("app", app), storeID: storeID, app: app, tree: tree,
		registrations: rate.NewLimiter(rate.Every(registrationEvery), registrationBurst),
	}
}

func (l *appLoop) run(ctx context.Context) {
	changed, unsubscribe := l.center.Subscribe(l.app)
	defer unsubscribe()
	journaled, unsubscribe := l.door.SubscribeToState()
	defer unsubscribe()
	for ctx.Err() == nil {
		busy, err := l.turn(ctx)
		rested := time.After(time.Duration(l.servers) * restPerServer)
		pause := time.Until(l.nextPatrol)
		if !l.nextExpiry.IsZero() {
			pause = min(pause, time.Until(l.nextExpiry))
		}
		if err != nil {
			pause = time.Second
			l.report(ctx, err)
		} else if busy {
			pause = busyPause
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
		}
		select {
		case <-ctx.Done():
		case <-rested:
		case <-journaled: // a release waits for nothing
		}
	}
}

// report logs a fault once, however often it repeats.
func (l *appLoop) report(ctx context.Context, err error) {
	if ctx.Err() == nil && err.Error() != l.lastFault {
		l.lastFault = err.Error()
		l.log.Error("could not publish; trying again", "error", err)
	}
}

// turn does whatever is due. busy asks for another turn soon even if nothing changes.
func (l *appLoop) turn(ctx context.Context) (busy bool, err error) {
	wanted, err := l.door.Target(ctx, l.app)
	if err != nil {
		return false, err
	}
	l.servers = len(wanted.Servers)
	patrol := !time.Now().Before(l.nextPatrol)
	if err := l.publish(ctx, wanted, patrol); errors.Is(err, zksync.ErrMirror) {
		l.report(ctx, err) // it must not hold up the app's own servers
	} else if err != nil {
		return false, err
	}
	if l.published = stateOf(wanted); patrol {
		l.nextPatrol = time.Now().Add(patrolEvery)
	}
	if wanted.App.Deleted {
		l.nextExpiry = time.Time{}
		return false, nil
	}
	return l.react(ctx, l.door.View(wanted), patrol)
}

// publish writes a target that is new, and with patrol also one that has been edited by hand.
func (l *appLoop) publish(ctx context.Context, wanted *target.Target, patrol bool) error {
	write := func() error {
		nodes, err := l.packer.wantedNodes(l.storeID, wanted)
		if err != nil {
			return err
		}
		return l.tree.Publish(ctx, nodes)
	}
	if l.published != stateOf(wanted) {
		if err := write(); err != nil && !errors.Is(err, zksync.ErrMirror) || !patrol {
			return err
		}
	}
	if !patrol {
		return nil
	}
	if intact, err := l.tree.Patrol(ctx); intact || err != nil && !errors.Is(err, zksync.ErrMirror) {
		return err
	}
	return write()
}

// react acts on what the app's processes report.
func (l *appLoop) react(ctx context.Context, view *fleet.View, patrol bool) (busy bool, err error) {
	settling, onlineErr := l.followOnline(ctx, view)
	leaving, exitsErr := l.takeExits(ctx, view)
	busy = settling || leaving
	faults := []error{
		onlineErr, exitsErr, l.expireOverrides(ctx, view), l.door.NoteConvergence(ctx, view),
		l.door.NoteFailure(ctx, view), l.door.FinishRotation(ctx, view), l.tree.RemoveClientNodes(ctx, view.LockedOut(), nil),
	}
	if pending, _ := view.Admissions(); len(pending) > 0 {
		if busy = true; l.registrations.Allow() {
			faults = append(faults, l.door.Register(ctx, l.app))
		}
	}
	if view.Target.Rolling != nil {
		busy, faults = true, append(faults, l.door.StepRollout(ctx, l.app))
	}
	if patrol {
		faults = append(faults, l.door.RetireOffline(ctx, view), l.door.AuditTallies(ctx, l.app, time.Now().Add(-tallyEvery)))
	}
	return busy, errors.Join(faults...)
}
