package zksync

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/wire"
	"github.com/cfgnode/configcenter/internal/zkconn"
)

// write brings the known subtree to wanted: in one transaction if that fits, and otherwise in steps.
// With marking, the last transaction also sets the published mark if it has room.
func (t *Tree) write(ctx context.Context, session *zkconn.Session, wanted Wanted, marking bool) error {
	if wanted.Deleted {
		return t.commitSteps(ctx, apart(t.difference(wanted)), nil)
	}
	if err := t.ensureConfig(ctx, session, wanted); err != nil {
		return err
	}
	final := wire.Manifest{
		Store: wanted.Store, Center: t.layout.Center, Released: wanted.Released, Files: sortedNames(wanted.Files), Servers: wanted.Servers,
	}
	between := final
	between.Released = t.manifest.Released && final.Released
	between.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.manifest.Files, final.Files))))

	difference := t.difference(wanted)
	if room := t.room(&between); t.size(difference) > room {
		staged, err := t.staged(wanted, difference)
		if err != nil {
			return err
		}
		var steps []step
		for _, s := range staged {
			steps = append(steps, t.fitted(s, room)...)
		}
		if err := t.commitSteps(ctx, steps, &between); err != nil {
			return err
		}
		// A file's node goes last, with its name in the manifest, since clients learn of the one through the other.
		var rest []write
		difference, rest = t.splitFileDeletes(t.difference(wanted))
		if err := t.commitSteps(ctx, apart(rest), &between); err != nil {
			return err
		}
	}
	if len(difference) == 0 && sameManifest(t.manifest, final) {
		return nil
	}
	if marked := slices.Concat(difference, t.mark(wanted)); marking && t.size(marked) <= t.room(&final) {
		difference = marked
	}
	return t.commit(ctx, difference, &final)
}

func sortedNames(files map[string]Payload) []string {
	return append([]string{}, slices.Sorted(maps.Keys(files))...)
}

func sameManifest(a, b wire.Manifest) bool {
	return a.Servers == b.Servers && a.Store == b.Store && a.Center == b.Center && a.Released == b.Released && slices.Equal(a.Files, b.Files)
}

func (t *Tree) splitFileDeletes(writes []write) (files, rest []write) {
	for _, w := range writes {
		if w.deletes() && path.Dir(w.path) == t.paths.Config() {
			files = append(files, w)
		} else {
			rest = append(rest, w)
		}
	}
	return files, rest
}

// ensureConfig creates the app's node and an unreleased cfg_node, together with the parents that clients use.
func (t *Tree) ensureConfig(ctx context.Context, session *zkconn.Session, wanted Wanted) error {
	if _, exists := t.known[t.paths.Config()]; exists {
		return nil
	}
	if err := session.EnsurePath(ctx, path.Dir(string(t.paths)), t.layout.shared(zkconn.PermRead, nil)); err != nil {
		return err
	}
	t.manifest = wire.Manifest{Store: wanted.Store, Center: t.layout.Center, Files: []string{}}
	parents := slices.DeleteFunc(t.difference(Wanted{}), write.deletes)
	return t.commit(ctx, append(parents, write{t.paths.Config(), Literal(model.Encode(t.manifest))}), nil)
}

// room is what a transaction can hold besides the manifest.
func (t *Tree) room(manifest *wire.Manifest) int {
	const generationDigits = 20
	return t.fence.Room() - zkconn.SetOp(t.paths.Config(), model.Encode(manifest), 0).Size() - generationDigits
}

// size is the most that the writes can take in a transaction.
func (t *Tree) size(writes []write) int {
	overhead := zkconn.CreateOp("", nil, zkconn.Persistent, t.aclOf(t.paths.Config())).Size()
	size := 0
	for _, w := range writes {
		size += overhead + len(w.path) + w.payload.Size
	}
	return size
}

// commitSteps packs whole steps, in order, into as few transactions as hold them.
func (t *Tree) commitSteps(ctx context.Context, steps []step, manifest *wire.Manifest) error {
	room := t.room(manifest)
	var batch step
	used := 0
	for _, s := range steps {
		size := t.size(s)
		if used > 0 && used+size > room {
			if err := t.commit(ctx, batch, manifest); err != nil {
				return err
			}
			batch, used = nil, 0
		}
		batch, used = append(batch, s...), used+size
	}
	if len(batch) == 0 {
		return nil
	}
	return t.commit(ctx, batch, manifest)
}

// commit makes the writes in one fenced transaction, which also sets the manifest unless that is nil.
func (t *Tree) commit(ctx context.Context, writes step, manifest *wire.Manifest) error {
	if manifest != nil {
		next := *manifest
		next.Generation = t.manifest.Generation + 1
		t.manifest = next
		writes = append(slices.Clip(writes), write{t.paths.Config(), Literal(model.Encode(next))})
	}
	ops := make([]zkconn.Op, len(writes))
	for i, w := range writes {
		if w.deletes() {
			ops[i] = zkconn.DeleteOp(w.path, zkconn.AnyVersion)
			delete(t.known, w.path)
			continue
		}
		data, err := w.payload.Bytes()
		if err != nil {
			return err
		}
		known, exists := t.known[w.path]
		if ops[i] = zkconn.SetOp(w.path, data, zkconn.AnyVersion); !exists {
			ops[i] = zkconn.CreateOp(w.path, data, zkconn.Persistent, t.aclOf(w.path))
		}
		// With no mzxid yet, a scan after a failure reads the node again.
		t.known[w.path] = node{hash: w.payload.Hash, aversion: known.aversion}
	}
	results, err := t.fence.Multi(ctx, ops...)
	if err != nil {
		return err
	}
	zxid := results[len(results)-1].Stat.Mzxid // the same for every op, and reported only for a set
	for _, w := range writes {
		if known, exists := t.known[w.path]; exists {
			known.mzxid = zxid
			t.known[w.path] = known
		}
	}
	return nil
}
