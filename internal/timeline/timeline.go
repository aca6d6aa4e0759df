// Package timeline records what each server reports to be running. Reports never enter
// the journal, so each center keeps a timeline of its own.
package timeline

import (
	"context"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/keyring"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

const (
	// keepFor and keepPerApp bound the periods that have ended.
	keepFor    = 30 * 24 * time.Hour
	keepPerApp = 100_000
	// spacing is the least time between two looks at the fleet.
	spacing = time.Second
	// A look waits after a change, and longer in a large fleet, so that it does not slow a release on its way.
	settling          = 500 * time.Millisecond
	settlingPerServer = 500 * time.Microsecond
	// writeBatch is the most servers in one transaction, for which a release may have to wait.
	writeBatch = 250
	// upkeepEvery is how often old periods are removed, and lastLook is written while nothing changes.
	upkeepEvery = time.Minute
)

// lastLook is when the recorder last knew that the lasting periods were true. After a crash they end there.
const lastLook = store.Local[time.Time]("timeline")

// Recorder turns views of the fleet into periods.
type Recorder struct {
	Store  *store.Store
	Keys   *keyring.Keyring
	Logger *slog.Logger
	// Views returns a view of each app that has a process.
	Views func(context.Context) ([]*fleet.View, error)

	// lasting mirrors the stored periods that have not ended. It is nil until a previous run's have been ended.
	lasting    map[serverKey]model.Period
	nextUpkeep time.Time
}

type serverKey struct {
	app model.AppID
	id  string
}

// Run looks at the fleet after each signal on changed, until ctx ends.
func (r *Recorder) Run(ctx context.Context, changed <-chan struct{}) {
	for ctx.Err() == nil {
		started := time.Now()
		if err := r.look(ctx); err != nil && ctx.Err() == nil {
			r.Logger.Error("could not record the timeline", "error", err)
		}
		// However large the fleet, this takes at most a tenth of one core.
		earliest := time.Now().Add(max(spacing, 9*time.Since(started)))
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(upkeepEvery):
		}
		select {
		case <-ctx.Done():
		case <-time.After(max(settling, time.Duration(len(r.lasting))*settlingPerServer, time.Until(earliest))):
		}
	}
	if len(r.lasting) == 0 {
		return
	}
	if err := r.Store.UpdateLocal(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		tx.EndAllPeriods(time.Now())
		return nil
	}); err != nil {
		r.Logger.Error("could not close the timeline", "error", err)
	}
}

func (r *Recorder) look(ctx context.Context) error {
	views, err := r.Views(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	var seen map[serverKey]model.Period
	var unwatched map[model.AppID]bool
	if err := r.Store.View(ctx, func(tx *store.Tx) error {
		seen, unwatched = r.periodsIn(tx, views, now)
		return nil
	}); err != nil {
		return err
	}
	changed := r.changed(seen)
	if !now.Before(r.nextUpkeep) {
		if err := r.upkeep(ctx, now); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(changed, writeBatch) {
		if err := r.Store.UpdateLocal(ctx, func(tx *store.Tx) error {
			r.write(tx, batch, seen, unwatched, now)
			return nil
		}); err != nil {
			return err
		}
		for _, key := range batch {
			if period, online := seen[key]; online {
				r.lasting[key] = period
			} else {
				delete(r.lasting, key)
			}
		}
	}
	return nil
}

// changed returns the servers whose period has ended or started.
func (r *Recorder) changed(seen map[serverKey]model.Period) (keys []serverKey) {
	for key, period := range seen {
		if !period.Since.Equal(r.lasting[key].Since) {
			keys = append(keys, key)
		}
	}
	for key := range r.lasting {
		if _, online := seen[key]; !online {
			keys = append(keys, key)
		}
	}
	return keys
}

// upkeep removes old periods, and the first time also ends those of a previous run.
func (r *Recorder) upkeep(ctx context.Context, now time.Time) error {
	if err := r.Store.UpdateLocal(ctx, func(tx *store.Tx) error {
		if r.lasting == nil {
			at, _ := lastLook.Get(tx, "")
			tx.EndAllPeriods(at)
		}
		tx.PruneTimeline(now.Add(-keepFor), keepPerApp)
		lastLook.Put(tx, "", now)
		return nil
	}); err != nil {
		return err
	}
	if r.nextUpkeep = now.Add(upkeepEvery); r.lasting == nil {
		r.lasting = map[serverKey]model.Period{}
	}
	return nil
}

// periodsIn returns the period that each online server is in, and the apps whose picture is stale.
func (r *Recorder) periodsIn(tx *store.Tx, views []*fleet.View, now time.Time) (map[serverKey]model.Period, map[model.AppID]bool) {
	seen, unwatched := map[serverKey]model.Period{}, map[model.AppID]bool{}
	for _, view := range views {
		app := view.Target.App.ID
		if unwatched[app] = view.Presence.Since.IsZero(); unwatched[app] {
			continue
		}
		for _, assignment := range view.Target.Servers {
			key := serverKey{app, assignment.Server.ID}
			if len(view.Processes(key.id)) == 0 {
				continue
			}
			period, lasts := r.lasting[key]
			running := r.running(view, assignment, func() model.Running {
				if !lasts {
					for _, stored := range tx.Periods(app, key.id, now, 1) {
						return stored.Running
					}
				}
				return period.Running
			})
			if !lasts || !reflect.DeepEqual(running, period.Running) {
				period = model.Period{Since: now, Running: running}
			}
			seen[key] = period
		}
	}
	return seen, unwatched
}

func (r *Recorder) write(tx *store.Tx, keys []serverKey, seen map[serverKey]model.Period, unwatched map[model.AppID]bool, now time.Time) {
	for _, key := range keys {
		next, online := seen[key]
		switch period, lasted := r.lasting[key]; {
		case !lasted:
		case unwatched[key.app]:
			tx.EndPeriod(key.app, key.id, period.Since, now, model.EndedUnwatched)
		case !online:
			tx.EndPeriod(key.app, key.id, period.Since, now, model.EndedOffline)
		default:
			tx.EndPeriod(key.app, key.id, period.Since, now, model.EndedByChange)
		}
		if online {
			tx.StartPeriod(key.app, key.id, now, next.Running)
		}
	}
	lastLook.Put(tx, "", now)
}
