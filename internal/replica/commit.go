package replica

import (
	"context"
	"errors"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/zkconn"
	"github.com/cfgnode/configcenter/internal/zksync"
)

var errOvertaken = errors.New("another center appended first")

// Commit catches up, runs decide on the current state, and appends and applies what it
// wrote. decide runs again whenever another center gets in first, so it must have no
// other effects.
func (r *Replica) Commit(ctx context.Context, decide func(*store.Tx) error) error {
	for {
		if err := r.awaitSession(ctx); err != nil {
			return err
		}
		if err := r.attempt(ctx, decide); !errors.Is(err, errOvertaken) && !errors.Is(err, errRetry) {
			return err
		}
	}
}

var errRetry = errors.New("the connection dropped before anything was sent")

func (r *Replica) attempt(ctx context.Context, decide func(*store.Tx) error) error {
	release, err := r.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	if !r.Conn.Connected() {
		return errRetry
	}
	journal, head, err := r.catchUp(ctx, r.peers.Load())
	if zkconn.Interrupted(err) {
		return errRetry
	}
	if err != nil {
		return err
	}
	entry, err := r.Store.Rehearse(ctx, decide)
	if entry == nil {
		return err
	}
	// Once an entry may be on its way, a caller that hangs up must not keep it from being applied.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settlePatience)
	defer cancel()
	return r.append(ctx, journal, head, model.Encode(entry))
}

// append puts the entry after head. After a lost reply it looks for the entry, and sends the same one again.
func (r *Replica) append(ctx context.Context, journal zksync.Journal, head zksync.Head, entry []byte) error {
	position, previous := head.Position+1, head.Hash
	for {
		r.appended.Store(true)
		err := journal.Append(ctx, head, entry)
		if err == nil {
			return r.apply(ctx, entry, position)
		}
		answered := !zkconn.Interrupted(err) && !errors.Is(err, zkconn.ErrUnknownOutcome)
		if answered && !errors.Is(err, zkconn.ErrBadVersion) && !errors.Is(err, zkconn.ErrNoNode) {
			return err
		}
		if journal, head, err = r.settle(ctx); err != nil {
			return model.Errorf(model.Unavailable, "the connection to ZooKeeper broke, and this change may or may not have "+
				"been recorded. Look at the history before you send it again").Because(err)
		}
		if head.Hash != previous { // it has moved on, or a recovery has put it anywhere in another history
			if hash, err := r.hashAt(ctx, position); err != nil || hash == model.Hash(entry) {
				return err
			}
			return errOvertaken
		}
	}
}

// settle catches up through any number of broken connections.
func (r *Replica) settle(ctx context.Context) (zksync.Journal, zksync.Head, error) {
	for {
		journal, head, err := r.catchUp(ctx, true)
		if !zkconn.Interrupted(err) || ctx.Err() != nil {
			return journal, head, err
		}
	}
}
