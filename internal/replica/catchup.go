package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/zkconn"
	"github.com/cfgnode/configcenter/internal/zksync"
)

// catchUp applies the journal up to its head, which it returns. The caller holds the turn.
func (r *Replica) catchUp(ctx context.Context, sync bool) (zksync.Journal, zksync.Head, error) {
	session, err := r.Conn.Session(ctx)
	if err != nil {
		return zksync.Journal{}, zksync.Head{}, err
	}
	journal := zksync.Journal{Layout: r.Layout, Session: session}
	head, err := r.align(ctx, journal, sync)
	if ctx.Err() == nil {
		r.setTrouble(err)
	}
	return journal, head, err
}

func (r *Replica) align(ctx context.Context, journal zksync.Journal, sync bool) (zksync.Head, error) {
	for ; ; sync = true {
		if sync {
			if err := journal.Sync(ctx); err != nil {
				return zksync.Head{}, err
			}
		}
		if err := r.claim(ctx, journal); err != nil {
			return zksync.Head{}, err
		}
		cursor, err := r.cursor(ctx)
		if err != nil {
			return zksync.Head{}, err
		}
		head, err := journal.Head(ctx, r.watcher)
		missing := errors.Is(err, zkconn.ErrNoNode)
		switch {
		case err != nil && !missing:
			return head, err
		case !missing && head.Position >= cursor.Position:
			if err := r.applyUpTo(ctx, journal, cursor, head); !errors.Is(err, errCopied) {
				return head, err
			}
		case sync: // so the journal is really gone or rewound, and not merely read from a lagging server
			r.claimed = nil
			if err := r.seed(ctx, journal, cursor, head, missing); err != nil {
				return head, err
			}
		}
	}
}

// claim checks the root once in each session.
func (r *Replica) claim(ctx context.Context, journal zksync.Journal) error {
	if r.claimed == journal.Session {
		return nil
	}
	err := r.Layout.Claim(ctx, journal.Session)
	if errors.Is(err, zksync.ErrForeignRoot) {
		return model.Errorf(model.Unavailable, "%v. Give this center its peers' cluster key with --key-file, "+
			"or choose another root with --zookeeper HOST:PORT/ROOT", err)
	}
	if err == nil {
		r.claimed = journal.Session
	}
	return err
}

// seed starts a missing or rewound journal from this center's history.
func (r *Replica) seed(ctx context.Context, journal zksync.Journal, cursor store.Cursor, head zksync.Head, missing bool) error {
	if cursor.Hash == "" {
		cursor.Hash = rand.Text()
		if err := r.Store.Begin(ctx, cursor.Hash); err != nil {
			return err
		}
	}
	if err := r.claim(ctx, journal); err != nil {
		return err
	}
	// A new center must not start another history while older ones wait for recovery.
	members, err := journal.Members(ctx, nil)
	if err != nil {
		return err
	}
	others := slices.ContainsFunc(members, func(m zksync.Member) bool { return m.ID != r.ID && m.Position > 0 && Online(m) })
	if others || cursor.Position > 0 && r.peers.Load() {
		return model.Errorf(model.Unavailable, "the journal in ZooKeeper is gone or behind this center's entry %d, and a peer "+
			"may know more. Start every center, and run `configcenter recover`", cursor.Position).Because(errLost)
	}
	storeID, err := r.hashAt(ctx, 0)
	if err != nil {
		return err
	}
	ours := zksync.Head{Store: storeID, Position: cursor.Position, Hash: cursor.Hash}
	if cursor.Position > 0 {
		r.Logger.Warn("ZooKeeper has lost the journal; starting it again from this center's database", "position", cursor.Position)
	}
	if missing {
		if err := journal.Begin(ctx, ours); !errors.Is(err, zkconn.ErrNodeExists) {
			return err
		}
		return nil
	}
	if err := r.Store.View(ctx, func(tx *store.Tx) error {
		if !tx.Contains(head.Store, store.Cursor{Position: head.Position, Hash: head.Hash}) {
			return diverged(head.Position)
		}
		return nil
	}); err != nil {
		return err
	}
	return journal.Skip(ctx, head, ours)
}

var errLost = errors.New("the journal is lost")

func isLost(err error) bool { return errors.Is(err, errLost) }

func diverged(position int64) error {
	return model.Errorf(model.Unavailable, "this center's history and the journal in ZooKeeper differ at entry %d. Start it with "+
		"the data folder that belongs to this root, or choose another root with --zookeeper HOST:PORT/ROOT", position)
}

var errCopied = errors.New("the state was replaced, and may be past the head that was read")

func (r *Replica) applyUpTo(ctx context.Context, journal zksync.Journal, cursor store.Cursor, head zksync.Head) error {
	if cursor.Position == 0 && cursor.Hash != head.Store {
		cursor.Hash = head.Store
		if err := r.Store.Begin(ctx, head.Store); err != nil {
			return err
		}
	}
	for cursor.Position < head.Position {
		entry, err := journal.Read(ctx, cursor.Position+1)
		if errors.Is(err, zkconn.ErrNoNode) {
			if err := r.copyFromPeer(ctx, journal, cursor); err != nil {
				return err
			}
			return errCopied
		}
		if err != nil {
			return err
		}
		cursor = store.Cursor{Position: cursor.Position + 1, Hash: model.Hash(entry)}
		if cursor.Position == head.Position && cursor.Hash != head.Hash {
			break
		}
		if err := r.apply(ctx, entry, cursor.Position); err != nil {
			return err
		}
	}
	if cursor.Hash != head.Hash {
		return diverged(head.Position)
	}
	return nil
}

func (r *Replica) apply(ctx context.Context, encoded []byte, position int64) error {
	entry, err := r.Store.Apply(context.WithoutCancel(ctx), encoded)
	switch {
	case errors.Is(err, store.ErrOutOfOrder):
		return diverged(position - 1)
	case errors.Is(err, store.ErrNewerEntry):
		return model.Errorf(model.Unavailable, "journal entry %d comes from a newer configcenter. Upgrade this center", position)
	case err != nil:
		return model.Errorf(model.Unavailable, "this center cannot apply journal entry %d to its database. It keeps trying; "+
			"check its disk and its log", position).Because(err)
	}
	r.Applied(entry)
	return nil
}
