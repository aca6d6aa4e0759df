// Package center is the one door. Each use case authorizes its caller, checks the request,
// and journals the change together with its audit record.
package center

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/cfgnode/configcenter/internal/keyring"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/notify"
	"github.com/cfgnode/configcenter/internal/replica"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
	"github.com/cfgnode/configcenter/internal/zkconn"
	"github.com/cfgnode/configcenter/internal/zksync"
)

// Config is what a Center works with. The caller closes Store and Conn after the Center.
type Config struct {
	// ID tells this center from its peers.
	ID    string
	Store *store.Store
	Keys  *keyring.Keyring
	// Conn presents Keys.Credential.
	Conn *zkconn.Conn
	// Address is how servers reach ZooKeeper, for the snippets that the console shows.
	Address string
	// AddToBackup, unless nil, puts more files in a backup's folder.
	AddToBackup func(dir string) error
	Logger      *slog.Logger
}

// Center serves the use cases. It is safe for concurrent use.
type Center struct {
	id      string
	address string
	store   *store.Store
	keys    *keyring.Keyring
	conn    *zkconn.Conn
	layout  zksync.Layout
	log     *slog.Logger

	replica  *replica.Replica
	observer *zksync.Observer
	targets  *target.Builder
	changed  notify.Hub
	refusals refusalBudget
	attempts attempts
	// confirmed has when each confirmSecret was last audited.
	confirmed *lru.Cache[[5]string, time.Time]

	addToBackup func(dir string) error
	startedAt   time.Time
	converged   sync.Map // model.AppID to convergence

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Start opens the door, and follows the journal and the fleet until Close. It does not wait for ZooKeeper.
func Start(ctx context.Context, config Config) (*Center, error) {
	c := &Center{
		id: config.ID, address: config.Address, store: config.Store, keys: config.Keys, conn: config.Conn, log: config.Logger,
		layout:      zksync.Layout{Root: config.Conn.Root(), Center: zkconn.Identity(config.Keys.Credential())},
		addToBackup: config.AddToBackup, startedAt: time.Now(),
		targets:  target.NewBuilder(config.Keys),
		refusals: refusalBudget{limiter: rate.NewLimiter(rate.Every(refusalEvery), refusalBurst)},
	}
	c.confirmed, _ = lru.New[[5]string, time.Time](keptConfirmed) // it fails only for a size below 1
	c.store.AuditKeys = c.keys
	c.observer = zksync.NewObserver(c.layout, c.conn, &c.changed, c.log)
	var err error
	c.replica, err = replica.New(ctx, replica.Config{
		ID: c.id, Keys: c.keys, Store: c.store, Conn: c.conn, Layout: c.layout, Logger: c.log, Applied: c.applied, SetAside: noteSetAside,
	})
	if err = errors.Join(err, c.trackApps(ctx), c.followClusterKey(ctx)); err != nil {
		return nil, err
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, run := range []func(context.Context){c.replica.Run, c.observer.Run, c.journalNotes, c.recordTimeline} {
		c.workers.Go(func() { run(ctx) })
	}
	return c, nil
}

// Close stops the center's goroutines and waits for them.
func (c *Center) Close() {
	c.stop()
	c.workers.Wait()
}

// applied wakes whoever shows something that the entry changed.
func (c *Center) applied(entry *store.Entry) {
	if entry == nil || slices.ContainsFunc(entry.Rows, func(row store.Row) bool { return row.Table == store.Apps.Name() }) {
		if err := c.trackApps(context.Background()); err != nil {
			c.log.Error("could not list the apps", "error", err)
		}
	}
	if entry == nil || slices.ContainsFunc(entry.Rows, func(row store.Row) bool { return row.Table == store.Secrets.Name() }) {
		if err := c.followClusterKey(context.Background()); err != nil {
			c.log.Error("could not find which secret key is in use", "error", err)
		}
	}
	if entry == nil {
		c.changed.Publish(notify.All)
		return
	}
	topics := map[string]bool{entryTopic: true}
	for _, row := range entry.Rows {
		if row.App().Name() == "*" {
			topics[notify.All] = true
		} else if row.Table != store.NoteBatches.Name() {
			topics[string(row.App())] = true
		}
	}
	for topic := range topics {
		c.changed.Publish(topic)
	}
}

// entryTopic is published for every entry. No app can have this name.
const entryTopic = "entry"

func (c *Center) trackApps(ctx context.Context) error {
	return c.store.View(ctx, func(tx *store.Tx) error {
		var ids []model.AppID
		for _, app := range existingApps(tx) {
			ids = append(ids, app.ID)
		}
		if tx.Err() == nil {
			c.observer.Track(ids)
		}
		return nil
	})
}

// Subscribe returns a one-slot "read again" signal for one app, or for everything if app is empty,
// and a function that ends the subscription. Changes of access rights and of Health fill every signal.
func (c *Center) Subscribe(app model.AppID) (<-chan struct{}, func()) {
	return c.changed.Subscribe(string(app))
}

// Health says how this center stands with ZooKeeper.
func (c *Center) Health() model.Health {
	health := model.Health{ZooKeeper: c.address, Connected: c.conn.Connected(), Writable: true}
	if err := cmp.Or(c.replica.Err(), c.checkClusterKey()); err != nil {
		health.Writable, health.Reason = false, model.AsError(err).Message
	}
	return health
}
