package center

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

// recordChurn audits what the coming and going of an app's servers brought about. For an ephemeral app
// only a first change is recorded at once; those that follow are counted until AuditTallies.
func (ch *change) recordChurn(of model.Settings, message string, edits ...model.Edit) {
	if len(edits) == 0 {
		return
	}
	if !of.Ephemeral {
		ch.record(message, edits...)
		return
	}
	tally, open := store.Tallies.Get(ch.Tx, ch.on, ch.action)
	if tally.Count += len(edits); open {
		ch.tallied = true
		store.Tallies.Put(ch.Tx, tally)
		return
	}
	tally.App, tally.Action, tally.Since = ch.on, ch.action, ch.now
	ch.closeTally(tally)
}

// closeTally audits a tally's count and starts it again.
func (ch *change) closeTally(tally store.Tally) {
	ch.recordAs(tally.Action, "", fmt.Sprintf("%d since %s", tally.Count, tally.Since.Format(time.RFC3339)))
	tally.Count, tally.Since = 0, ch.now
	store.Tallies.Put(ch.Tx, tally)
}

// AuditTallies writes one audit record for each of the app's counts that was begun before cutoff.
func (p Publishing) AuditTallies(ctx context.Context, id model.AppID, cutoff time.Time) error {
	due := func(tx *store.Tx) []store.Tally {
		return slices.DeleteFunc(store.Tallies.List(tx, id), func(t store.Tally) bool { return t.Count == 0 || t.Since.After(cutoff) })
	}
	if tallies, err := peek(ctx, p.center, func(tx *store.Tx) ([]store.Tally, error) { return due(tx), nil }); err != nil || len(tallies) == 0 {
		return err
	}
	return p.center.write(ctx, request{model.SystemCaller("churn"), model.Releaser, id, "server.tally", ""}, func(ch *change) error {
		for _, tally := range due(ch.Tx) {
			ch.closeTally(tally)
		}
		return nil
	})
}
