package plan

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render"
)

const maxGroups = 50

// comparison holds two sets and their outcomes for each server.
type comparison struct {
	before, after  *render.Set
	servers        []model.Server
	previous, next []render.Outcome
	sharedEdits    sync.Map // file name -> func() edit
	// lineChanges remembers changedLines by the hashes of both outlines, which most servers share.
	lineChanges sync.Map
}

// fingerprint is equal for changes that are alike.
type fingerprint [sha256.Size]byte

// edit is how one file of one server changes.
type edit struct {
	name                string
	hasBefore, hasAfter bool
	secretChanged       bool
	lines               fingerprint
}

func (c *comparison) group(ctx context.Context, effect *model.Effect) error {
	prints := make([]fingerprint, len(c.servers))
	if err := render.Each(ctx, len(c.servers), func(i int) { prints[i] = fingerprintOf(c.edits(i)) }); err != nil {
		return err
	}
	var groups [][]int
	positions, unchanged := map[fingerprint]int{}, fingerprintOf(nil)
	for i, key := range prints {
		switch position, known := positions[key]; {
		case len(c.next[i].Errors) > 0:
		case key == unchanged:
			effect.Unchanged++
		case known:
			groups[position] = append(groups[position], i)
		default:
			positions[key], groups = len(groups), append(groups, []int{i})
		}
	}
	effect.Unchanged = min(effect.Unchanged, effect.Servers) // the example server is not counted
	slices.SortStableFunc(groups, func(a, b []int) int { return len(b) - len(a) })
	effect.Groups = []model.Group{}
	room := diffRoom(maxPlanDiffSize)
	for _, members := range groups {
		if len(effect.Groups) == maxGroups {
			effect.Ungrouped += len(members)
		} else if ctx.Err() == nil {
			effect.Groups = append(effect.Groups, c.describe(members, &room))
		}
	}
	return ctx.Err()
}

func fingerprintOf(edits []edit) fingerprint {
	var all []byte
	for _, e := range edits {
		all = append(fmt.Appendf(all, "%s/%t/%t/%t/", e.name, e.hasBefore, e.hasAfter, e.secretChanged), e.lines[:]...)
	}
	return sha256.Sum256(all)
}

// edits lists, by name, the files whose real bytes change for the i-th server.
func (c *comparison) edits(i int) []edit {
	if len(c.next[i].Errors) > 0 {
		return nil
	}
	results := map[string][2]render.Result{}
	for side, outcome := range []render.Outcome{c.previous[i], c.next[i]} {
		for _, result := range outcome.Files {
			pair := results[result.Name]
			pair[side] = result
			results[result.Name] = pair
		}
	}
	maps.DeleteFunc(results, func(_ string, pair [2]render.Result) bool { return pair[0].SHA256 == pair[1].SHA256 })
	var edits []edit
	for _, name := range slices.Sorted(maps.Keys(results)) {
		old, next := results[name][0], results[name][1]
		compute := func() edit { return c.edit(name, old, next, c.servers[i]) }
		if (old.Name == "" || c.before.Shared(name)) && (next.Name == "" || c.after.Shared(name)) {
			once, _ := c.sharedEdits.LoadOrStore(name, sync.OnceValue(compute))
			compute = once.(func() edit)
		}
		edits = append(edits, compute())
	}
	return edits
}

func (c *comparison) edit(name string, old, next render.Result, server model.Server) edit {
	e := edit{name: name, hasBefore: old.SHA256 != "", hasAfter: next.SHA256 != ""}
	if !e.hasAfter {
		return e
	}
	var from render.Outline
	if e.hasBefore {
		from = c.before.Outline(name, server)
	}
	to := c.after.Outline(name, server)
	key := [2]fingerprint{sha256.Sum256(from.Content), sha256.Sum256(to.Content)}
	lines, known := c.lineChanges.Load(key)
	if !known {
		lines = changedLines(from.Content, to.Content)
		c.lineChanges.Store(key, lines)
	}
	e.lines = lines.(fingerprint)
	e.secretChanged = e.hasBefore && (old.Secret || next.Secret) && (bytes.Equal(from.Content, to.Content) || from.SecretDiffers(to))
	return e
}

// changedLines hashes the lines that only one side has, in linear time. When lines only move, it hashes those out of place.
func changedLines(before, after []byte) fingerprint {
	old, next := slices.Collect(bytes.Lines(before)), slices.Collect(bytes.Lines(after))
	for len(old) > 0 && len(next) > 0 && bytes.Equal(old[0], next[0]) {
		old, next = old[1:], next[1:]
	}
	for len(old) > 0 && len(next) > 0 && bytes.Equal(old[len(old)-1], next[len(next)-1]) {
		old, next = old[:len(old)-1], next[:len(next)-1]
	}
	hash := sha256.New()
	if writeMissing(hash, "-", old, next)+writeMissing(hash, "+", next, old) == 0 {
		for i := range old {
			if !bytes.Equal(old[i], next[i]) {
				fmt.Fprintf(hash, "~%s", next[i])
			}
		}
	}
	return fingerprint(hash.Sum(nil))
}

// writeMissing writes and counts the lines that other lacks.
func writeMissing(out io.Writer, sign string, lines, other [][]byte) (count int) {
	spare := make(map[string]int, len(other))
	for _, line := range other {
		spare[string(line)]++
	}
	for _, line := range lines {
		if spare[string(line)]--; spare[string(line)] < 0 {
			fmt.Fprintf(out, "%s%s", sign, line)
			count++
		}
	}
	return count
}

// describe shows a group's change as its first member sees it.
func (c *comparison) describe(members []int, room *diffRoom) model.Group {
	var group model.Group
	for _, i := range members {
		group.Servers = append(group.Servers, c.servers[i].ID)
	}
	server := c.servers[members[0]]
	for _, e := range c.edits(members[0]) {
		change := model.FileChange{Name: e.name, Kind: kindOf(e.hasBefore, e.hasAfter), Truncated: true}
		if *room > 0 {
			old, _, _ := c.before.Preview(e.name, server)
			next, _, _ := c.after.Preview(e.name, server)
			change, _ = room.diff(e.name, old, next, e.hasBefore, e.hasAfter)
		}
		change.SecretChanged = e.secretChanged
		group.Files = append(group.Files, change)
	}
	return group
}
