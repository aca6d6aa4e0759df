package zksync

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync/atomic"
)

// patrolLength is the most nodes that one Patrol visits, so that it holds up no release.
const patrolLength = 500

// Patrol looks for edits made by hand, in the mirrors and in the next stretch of the subtree. It mends
// the mirrors itself. Unless the subtree is intact, the caller should Publish, which then looks at every node.
func (t *Tree) Patrol(ctx context.Context) (intact bool, err error) {
	if !t.scanned || len(t.known) == 0 {
		t.scanned = false
		return false, nil
	}
	session, err := t.fence.Conn().Session(ctx)
	if err != nil {
		return false, err
	}
	if len(t.unpatrolled) == 0 {
		t.unpatrolled = slices.Collect(maps.Keys(t.known))
	}
	stretch := t.unpatrolled[:min(len(t.unpatrolled), patrolLength)]
	children := map[string]int32{}
	for node := range t.known {
		children[path.Dir(node)]++
	}
	var touched atomic.Bool
	if err := pipeline(stretch, func(_ int, node string) error {
		known, stillKnown := t.known[node]
		if !stillKnown {
			return nil
		}
		_, stat, err := session.Exists(ctx, node)
		if !known.matches(stat) || stat.NumChildren != children[node] && !t.holdsClientNodes(node) {
			touched.Store(true)
		}
		return err
	}); err != nil {
		return false, err
	}
	t.unpatrolled, t.scanned = t.unpatrolled[len(stretch):], !touched.Load()
	return t.scanned, t.writeMirrors(ctx, session)
}
