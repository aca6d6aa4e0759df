package zksync

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/zkconn"
)

// pieceSize is the most of an entry that one node holds.
const pieceSize = 900_000

// piecesMark starts the node of an entry that was written in pieces: "pieces HASH COUNT".
const piecesMark = "pieces "

// Head is the journal's last entry.
type Head struct {
	// Store names the history. It never changes.
	Store    string `json:"store"`
	Position int64  `json:"position"`
	Hash     string `json:"hash"`
	version  int32
}

// Journal is the shared log of changes, as one session sees it.
type Journal struct {
	Layout
	Session *zkconn.Session
}

func positionName(position int64) string { return fmt.Sprintf("%016d", position) }

func (j Journal) entry(position int64) string { return j.journal() + "/" + positionName(position) }

func (j Journal) piece(position int64, hash string, index int) string {
	return fmt.Sprintf("%s/%s-%s-%d", j.pieces(), positionName(position), hash, index)
}

// Sync makes later reads see every append that has been acknowledged to any center.
func (j Journal) Sync(ctx context.Context) error { return j.Session.Sync(ctx, j.journal()) }

// Head reads the head and wakes watcher when it changes. Without a journal it returns zkconn.ErrNoNode.
func (j Journal) Head(ctx context.Context, watcher *zkconn.Watcher) (Head, error) {
	data, stat, err := j.Session.GetOrWatch(ctx, j.journal(), watcher)
	if err != nil {
		return Head{}, err
	}
	head := Head{version: stat.Version}
	if err := json.Unmarshal(data, &head); err != nil {
		return Head{}, fmt.Errorf("%s is damaged: %w", j.journal(), err)
	}
	return head, nil
}

// Begin creates a journal with no entries that goes on from head.
func (j Journal) Begin(ctx context.Context, head Head) error {
	_, err := j.Session.Create(ctx, j.journal(), model.Encode(head), zkconn.Persistent, j.Private())
	return err
}

// Skip moves the head forward from old with no entries, for a journal that was rewound.
func (j Journal) Skip(ctx context.Context, old, head Head) error {
	_, err := j.Session.Set(ctx, j.journal(), model.Encode(head), old.version)
	return err
}

// Append adds the entry after head. It fails with zkconn.ErrBadVersion if the head has moved.
// Sending the same entry after the same head again is safe: at most one lands.
func (j Journal) Append(ctx context.Context, head Head, entry []byte) error {
	next := Head{Store: head.Store, Position: head.Position + 1, Hash: model.Hash(entry)}
	data := entry
	if len(entry) > pieceSize {
		pieces := slices.Collect(slices.Chunk(entry, pieceSize))
		for i, piece := range pieces {
			_, err := j.Session.Create(ctx, j.piece(next.Position, next.Hash, i), piece, zkconn.Persistent, j.Private())
			if ignore(err, zkconn.ErrNodeExists) != nil {
				return err
			}
		}
		data = fmt.Appendf(nil, "%s%s %d", piecesMark, next.Hash, len(pieces))
	}
	_, err := j.Session.Multi(ctx,
		zkconn.SetOp(j.journal(), model.Encode(next), head.version),
		zkconn.CreateOp(j.entry(next.Position), data, zkconn.Persistent, j.Private()))
	return err
}

// Read returns one entry, or zkconn.ErrNoNode if it has been trimmed.
func (j Journal) Read(ctx context.Context, position int64) ([]byte, error) {
	data, _, err := j.Session.Get(ctx, j.entry(position))
	if err != nil || !bytes.HasPrefix(data, []byte(piecesMark)) {
		return data, err
	}
	var hash string
	var count int
	if _, err := fmt.Sscanf(string(data), piecesMark+"%s %d", &hash, &count); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", j.entry(position), err)
	}
	var entry []byte
	for i := range count {
		piece, _, err := j.Session.Get(ctx, j.piece(position, hash, i))
		if err != nil {
			return nil, err
		}
		entry = append(entry, piece...)
	}
	return entry, nil
}

// Trim removes the entries up to and including position, and any pieces written for those positions.
func (j Journal) Trim(ctx context.Context, position int64) error {
	for _, parent := range []string{j.journal(), j.pieces()} {
		names, _, err := j.Session.Children(ctx, parent)
		if err != nil {
			return err
		}
		old := slices.DeleteFunc(names, func(name string) bool { return name >= positionName(position+1) })
		if err := pipeline(old, func(_ int, name string) error {
			return ignore(j.Session.Delete(ctx, parent+"/"+name, zkconn.AnyVersion), zkconn.ErrNoNode)
		}); err != nil {
			return err
		}
	}
	return nil
}
