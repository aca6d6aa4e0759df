// Package replica keeps one center's SQLite state in step with the shared journal.
package replica

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/zkconn"
	"github.com/cfgnode/configcenter/internal/zksync"
)

const (
	// connectPatience is how long a change waits for a ZooKeeper session before it is refused.
	connectPatience = 5 * time.Second
	// settlePatience is how long a change whose reply was lost goes on finding out what became of it.
	settlePatience = 30 * time.Second
	// keptEntries stay in the journal after every center has applied them, for one that starts from an older copy.
	keptEntries = 200
	// announceEvery is how often a center says how far it is, and trims.
	announceEvery = 10 * time.Second
)

// Config is what a Replica works with.
type Config struct {
	// ID tells this center from its peers.
	ID     string
	Store  *store.Store
	Conn   *zkconn.Conn
	Layout zksync.Layout
	Logger *slog.Logger
	// Applied is called after each entry is committed to SQLite, and with nil when Err changes.
	Applied func(*store.Entry)
}

// Replica applies the journal, and appends to it.
type Replica struct {
	Config
	watcher *zkconn.Watcher
	// turn is held while catching up or appending.
	turn chan struct{}
	// claimed is the session in which the root was last found to be ours. turn guards it.
	claimed *zkconn.Session
	peers   atomic.Bool

	mu      sync.Mutex
	trouble error
}

var errUnreachable = model.Errorf(model.Unavailable, "ZooKeeper is out of reach, so nothing can be changed until it is back")

// hadPeers is set for good once this center has seen another.
const hadPeers = store.Local[bool]("had_peers")

// New returns a Replica. It follows the journal while Run runs.
func New(ctx context.Context, config Config) (*Replica, error) {
	r := &Replica{Config: config, watcher: config.Conn.NewWatcher(), turn: make(chan struct{}, 1), trouble: errUnreachable}
	return r, r.Store.View(ctx, func(tx *store.Tx) error {
		had, _ := hadPeers.Get(tx, "")
		r.peers.Store(had)
		return nil
	})
}

// Err returns why this center cannot write, or nil.
func (r *Replica) Err() error {
	if !r.Conn.Connected() {
		return errUnreachable
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.trouble
}

func (r *Replica) setTrouble(err error) {
	if zkconn.Interrupted(err) || errors.Is(err, zkconn.ErrUnreachable) {
		err = errUnreachable
	}
	r.mu.Lock()
	changed := (err == nil) != (r.trouble == nil) || err != nil && err.Error() != r.trouble.Error()
	r.trouble = err
	r.mu.Unlock()
	if changed {
		if err != nil {
			r.Logger.Error("this center cannot write", "reason", err)
		}
		r.Applied(nil)
	}
}

func (r *Replica) take(ctx context.Context) (release func(), err error) {
	select {
	case r.turn <- struct{}{}:
		return func() { <-r.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Run follows the journal until ctx ends.
func (r *Replica) Run(ctx context.Context) {
	defer r.watcher.Close()
	var announced time.Time
	for ctx.Err() == nil {
		pause := announceEvery
		paths, everything := r.watcher.Take()
		if !r.Conn.Connected() {
			r.setTrouble(errUnreachable)
		}
		err := r.CatchUp(ctx)
		if err == nil && (everything || r.Layout.ConcernsMembers(paths) || time.Since(announced) >= announceEvery) {
			err, announced = r.announce(ctx), time.Now()
		}
		if err != nil {
			pause, announced = time.Second, time.Time{}
		}
		select {
		case <-ctx.Done():
		case <-r.watcher.Wake():
		case <-time.After(pause):
		}
	}
}

// CatchUp applies every entry that any center has been told is in the journal.
func (r *Replica) CatchUp(ctx context.Context) error {
	if err := r.awaitSession(ctx); err != nil {
		return err
	}
	release, err := r.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	_, _, err = r.catchUp(ctx, true)
	return err
}

// Refresh lets a caller read what it wrote through a peer. It gives up quietly, as an
// old picture is better than none.
func (r *Replica) Refresh(ctx context.Context) {
	if r.peers.Load() && r.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_ = r.CatchUp(ctx) // Err reports lasting trouble
	}
}

func (r *Replica) awaitSession(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	if _, err := r.Conn.Session(ctx); err != nil {
		return errUnreachable
	}
	return nil
}

// announce tells the peers how far this center is, and trims what all have applied.
func (r *Replica) announce(ctx context.Context) error {
	session, err := r.Conn.Session(ctx)
	if err != nil {
		return err
	}
	journal := zksync.Journal{Layout: r.Layout, Session: session}
	cursor, err := r.cursor(ctx)
	if err != nil {
		return err
	}
	members, err := r.meetPeers(ctx, journal)
	if err != nil {
		return err
	}
	if position, listed := members[r.ID]; !listed || position != cursor.Position {
		if err := journal.Announce(ctx, r.ID, cursor.Position); err != nil {
			return err
		}
	}
	applied := cursor.Position
	for center, position := range members {
		if center != r.ID {
			applied = min(applied, position)
		}
	}
	if applied <= keptEntries {
		return nil
	}
	return journal.Trim(ctx, applied-keptEntries)
}

// meetPeers lists the centers, and remembers for good if there is another.
func (r *Replica) meetPeers(ctx context.Context, journal zksync.Journal) (map[string]int64, error) {
	members, err := journal.Members(ctx, r.watcher)
	for center := range members {
		if center != r.ID && !r.peers.Swap(true) {
			return members, r.Store.UpdateLocal(ctx, func(tx *store.Tx) error {
				hadPeers.Put(tx, "", true)
				return nil
			})
		}
	}
	return members, err
}

func (r *Replica) cursor(ctx context.Context) (cursor store.Cursor, err error) {
	err = r.Store.View(ctx, func(tx *store.Tx) error {
		cursor = tx.Cursor()
		return nil
	})
	return cursor, err
}

func (r *Replica) hashAt(ctx context.Context, position int64) (hash string, err error) {
	err = r.Store.View(ctx, func(tx *store.Tx) error {
		hash = tx.HashAt(position)
		return nil
	})
	return hash, err
}
