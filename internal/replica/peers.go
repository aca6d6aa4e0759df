package replica

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/zksync"
)

const (
	// announceEvery is how often a center says that it is there. It says how far it is every announceGap at most.
	announceEvery = 10 * time.Second
	announceGap   = time.Second
	// keptEntries stay in the journal after every center has applied them, for one that starts from an older copy.
	keptEntries = 200
	// A center that has been silent for forgetAfter no longer holds up trimming or recovery.
	// If it returns it copies a peer's database.
	forgetAfter = 24 * time.Hour
)

// knownPeers has the centers that this one has met. Once set, it stays, even when the list is empty.
const knownPeers = store.Local[[]string]("peers")

func (r *Replica) journal(ctx context.Context) (zksync.Journal, error) {
	if err := r.awaitSession(ctx); err != nil {
		return zksync.Journal{}, err
	}
	session, err := r.Conn.Session(ctx)
	return zksync.Journal{Layout: r.Layout, Session: session}, err
}

// Advertise sets the URL at which peers reach this center. Call it once.
func (r *Replica) Advertise(url string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.url = url
	close(r.advertised)
}

func (r *Replica) self(ctx context.Context) (zksync.Member, error) {
	cursor, err := r.cursor(ctx)
	self := zksync.Member{ID: r.ID, Position: cursor.Position, Hash: cursor.Hash}
	if trouble := r.Err(); trouble != nil {
		self.Trouble = model.AsError(trouble).Message
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	self.URL = r.url
	return self, err
}

// announce tells the peers how this center stands, if that is due. A center that cannot write does so too, for Recover.
func (r *Replica) announce(ctx context.Context, force bool) (again bool, err error) {
	member, err := r.self(ctx)
	if err != nil {
		return false, err
	}
	changed, since := member != r.announced, time.Since(r.announcedAt)
	if !force && since < announceEvery && (!changed || since < announceGap) {
		return changed, nil
	}
	journal, err := r.journal(ctx)
	if err != nil {
		return false, err
	}
	if err := journal.Announce(ctx, member); err != nil {
		return false, err
	}
	r.announced, r.announcedAt = member, time.Now()
	members, err := journal.Members(ctx, r.watcher)
	if err != nil {
		return false, err
	}
	if err := r.remember(ctx, members, member.Trouble == ""); err != nil || member.Trouble != "" {
		return false, err
	}
	return false, r.trim(ctx, journal, members)
}

// remember keeps the ids of the peers. It forgets one only while the list in ZooKeeper can be trusted to be whole.
func (r *Replica) remember(ctx context.Context, members []zksync.Member, whole bool) error {
	ids := map[string]bool{}
	for _, member := range members {
		ids[member.ID] = true
	}
	if delete(ids, r.ID); len(ids) == 0 && !r.peers.Load() {
		return nil
	}
	r.peers.Store(true)
	return r.Store.UpdateLocal(ctx, func(tx *store.Tx) error {
		if known, _ := knownPeers.Get(tx, ""); !whole {
			for _, id := range known {
				ids[id] = true
			}
		}
		knownPeers.Put(tx, "", slices.Sorted(maps.Keys(ids)))
		return nil
	})
}

func (r *Replica) trim(ctx context.Context, journal zksync.Journal, members []zksync.Member) error {
	applied := r.announced.Position
	for _, member := range members {
		if time.Since(member.SeenAt) < forgetAfter {
			applied = min(applied, member.Position)
		} else if err := journal.Forget(ctx, member.ID); err != nil {
			return err
		}
	}
	if applied-keptEntries <= r.trimmed {
		return nil
	}
	r.trimmed = applied - keptEntries
	return journal.Trim(ctx, r.trimmed)
}

// Online reports whether a center's announcements are still coming.
func Online(member zksync.Member) bool { return time.Since(member.SeenAt) < 3*announceEvery }

// Members returns what each center last announced, with this one's position as it is now.
func (r *Replica) Members(ctx context.Context) ([]zksync.Member, error) {
	journal, err := r.journal(ctx)
	if err != nil {
		return nil, err
	}
	members, err := journal.Members(ctx, nil)
	self, selfErr := r.self(ctx)
	self.SeenAt = time.Now()
	members = append(slices.DeleteFunc(members, func(member zksync.Member) bool { return member.ID == r.ID }), self)
	slices.SortFunc(members, func(a, b zksync.Member) int { return cmp.Compare(a.ID, b.ID) })
	return members, cmp.Or(err, selfErr)
}

// Recover starts a wiped or rewound journal again from the center that is furthest, and returns that one.
// The others then copy its database. Unless force is set, every known peer must be running.
func (r *Replica) Recover(ctx context.Context, force bool) (zksync.Member, error) {
	if err := r.CatchUp(ctx); err == nil {
		return zksync.Member{}, model.Errorf(model.Conflict, "there is nothing to recover: this center agrees with the journal")
	} else if !isLost(err) {
		return zksync.Member{}, err
	}
	members, err := r.Members(ctx)
	if err != nil {
		return zksync.Member{}, err
	}
	members = slices.DeleteFunc(members, func(member zksync.Member) bool { return !Online(member) })
	var storeID string
	var absent []string
	if err := r.Store.View(ctx, func(tx *store.Tx) error {
		storeID = tx.HashAt(0)
		absent, _ = knownPeers.Get(tx, "")
		return nil
	}); err != nil {
		return zksync.Member{}, err
	}
	for _, member := range members {
		absent = slices.DeleteFunc(absent, func(id string) bool { return id == member.ID })
	}
	if len(absent) > 0 && !force {
		return zksync.Member{}, model.Errorf(model.Conflict, "center %s is not running, and may hold changes that no other has. "+
			"Start it, or insist with force and lose those", strings.Join(absent, ", "))
	}
	furthest := slices.MaxFunc(members, func(a, b zksync.Member) int { return cmp.Compare(a.Position, b.Position) })
	return furthest, r.restart(ctx, zksync.Head{Store: storeID, Position: furthest.Position, Hash: furthest.Hash})
}

func (r *Replica) restart(ctx context.Context, head zksync.Head) error {
	journal, err := r.journal(ctx)
	if err != nil {
		return err
	}
	old, err := journal.Head(ctx, r.watcher)
	if err != nil {
		return journal.Begin(ctx, head)
	}
	if old.Position >= head.Position {
		return nil // another recovery got in first
	}
	return journal.Skip(ctx, old, head)
}
