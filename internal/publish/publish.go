// Package publish is the elected loop. It makes ZooKeeper's nodes equal to the journaled
// state, and turns the fleet's reports into registrations and rollout steps.
package publish

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cfgnode/configcenter/coord"
	"github.com/cfgnode/configcenter/internal/center"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/webhook"
	"github.com/cfgnode/configcenter/internal/zkconn"
	"github.com/cfgnode/configcenter/internal/zksync"
)

// standbyWait is how long other centers leave a vanished publisher to come back.
const standbyWait = time.Second

// Publisher stands for election on behalf of one center.
type Publisher struct {
	Center *center.Center
	// ID is the center's. No other running center may have it.
	ID string
	// Conn presents the centers' credential.
	Conn   *zkconn.Conn
	Logger *slog.Logger
}

// Run stands for election, and publishes while it leads, until ctx ends.
func (p Publisher) Run(ctx context.Context) {
	door := p.Center.Publishing()
	candidate := coord.Candidate{Profile: coord.Profile{ID: p.ID}, StandbyWait: standbyWait, Reclaim: true}
	for ctx.Err() == nil {
		// A center that cannot write stays out of the election, and says why by itself.
		if door.CatchUp(ctx) == nil && p.Center.Health().Writable {
			if err := coord.Lead(ctx, p.Conn, door.Layout().Election(), candidate, p.lead); ctx.Err() == nil {
				p.Logger.Warn("stopped publishing", "reason", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// lead gives each app a loop of its own, so that a large or broken one delays no other.
func (p Publisher) lead(ctx context.Context, term *coord.Term) error {
	door := p.Center.Publishing()
	changed, unsubscribe := door.SubscribeToState()
	defer unsubscribe()
	if err := door.CatchUp(ctx); err != nil {
		return err
	}
	p.Logger.Debug("this center is the publisher")

	var loops sync.WaitGroup
	defer loops.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	loops.Go(func() { webhook.Run(ctx, door, p.Logger) })
	started := map[model.AppID]bool{}
	for {
		if health := p.Center.Health(); !health.Writable && health.Connected {
			return errors.New(health.Reason)
		}
		storeID, apps, err := door.Apps(ctx)
		if err != nil {
			return err
		}
		for _, app := range apps {
			if !started[app] {
				started[app] = true
				tree := zksync.NewTree(door.Layout(), app, zkconn.FenceOf(term))
				loops.Go(func() { newAppLoop(p, storeID, app, tree).run(ctx) })
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}
