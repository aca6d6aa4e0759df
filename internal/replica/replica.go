// Package replica keeps one center's SQLite state in step with the shared journal.
package replica

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cfgnode/configcenter/internal/keyring"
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
)

// Config is what a Replica works with.
type Config struct {
	// ID tells this center from its peers.
	ID     string
	Keys   *keyring.Keyring
	Store  *store.Store
	Conn   *zkconn.Conn
	Layout zksync.Layout
	Logger *slog.Logger
	// Applied is called after each entry is committed to SQLite, and with nil when Err or the whole state changes.
	Applied func(*store.Entry)
	// SetAside is called in the transaction that replaces a forked history, with the backup that keeps it.
	SetAside func(tx *store.Tx, surplus model.Surplus, backup string)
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
	guard
	// appended is set when the head's watch may have fired for this center's own append.
	appended atomic.Bool

	// Used by Run alone.
	announced   zksync.Member
	announcedAt time.Time
	trimmed     int64

	mu         sync.Mutex
	trouble    error
	astray     bool
	judgedBy   int64
	url        string
	advertised chan struct{}
}

var errUnreachable = model.Errorf(model.Unavailable, "ZooKeeper is out of reach, so nothing can be changed until it is back")

// New returns a Replica. It follows the journal while Run runs.
func New(ctx context.Context, config Config) (*Replica, error) {
	r := &Replica{Config: config, watcher: config.Conn.NewWatcher(), turn: make(chan struct{}, 1), advertised: make(chan struct{}), trouble: errUnreachable}
	return r, r.Store.View(ctx, func(tx *store.Tx) error {
		_, had := knownPeers.Get(tx, "")
		r.peers.Store(had)
		r.recovered, _ = lastRecovery.Get(tx, "")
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

// judge records how this center stands with the journal that has this head.
func (r *Replica) judge(head zksync.Head, err error) {
	r.mu.Lock()
	if astray := errors.Is(err, errAstray); astray || head.Store != "" { // else it could not look
		r.astray, r.judgedBy = astray, head.Recovered
	}
	r.mu.Unlock()
	r.setTrouble(err)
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
	advertised := r.advertised
	for woken := false; ctx.Err() == nil; {
		pause := announceEvery
		paths, everything := r.watcher.Take()
		if !r.Conn.Connected() {
			r.setTrouble(errUnreachable)
		}
		news := everything || r.Layout.ConcernsMembers(paths)
		// With no peer the head has moved for this center's own entry. The next append or pause reads it again.
		own := r.appended.Swap(false) && woken && !news && !r.peers.Load()
		var err error
		if !own {
			err = r.follow(ctx, news || !woken) // a server that fires a watch has the change
		}
		again, announceErr := r.announce(ctx, news || err != nil)
		if woken = false; own || again || err != nil || announceErr != nil {
			pause = announceGap
		}
		select {
		case <-ctx.Done():
		case <-r.watcher.Wake():
			woken = true
		case <-advertised:
			advertised = nil
		case <-time.After(pause):
		}
	}
}

// CatchUp applies every entry that any center has been told is in the journal.
func (r *Replica) CatchUp(ctx context.Context) error { return r.follow(ctx, true) }

func (r *Replica) follow(ctx context.Context, sync bool) error {
	if err := r.awaitSession(ctx); err != nil {
		return err
	}
	release, err := r.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	_, _, err = r.catchUp(ctx, sync)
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
