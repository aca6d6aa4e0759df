package center

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

// A note is an audit record of something that changed no state, such as a sign-in or a refusal.
// It waits in this center's database until it can be journaled, so it needs no ZooKeeper.
type note struct {
	Key   string      `json:"key"`
	Event model.Event `json:"event"`
}

const (
	pendingNotes = store.Local[note]("notes")
	notesTopic   = "notes"
	noteBatch    = 200

	// Refusals past this rate are only counted, so that a flood cannot fill the disk.
	refusalBurst = 200
	refusalEvery = 10 * time.Second
	// maxNoteText bounds the texts of a refusal, which its sender chooses.
	maxNoteText = 500
)

type refusalBudget struct {
	limiter *rate.Limiter
	skipped atomic.Int64
}

// note stores an event durably, for the audit log.
func (c *Center) note(ctx context.Context, event model.Event) error {
	defer c.changed.Publish(notesTopic)
	return c.store.UpdateLocal(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		putNote(tx, event)
		return nil
	})
}

func putNote(tx *store.Tx, event model.Event) {
	key := fmt.Sprintf("%020d-%s", time.Now().UnixNano(), rand.Text()[:8])
	pendingNotes.Put(tx, key, note{key, event})
}

// noteRefusal audits a refused request, within the budget for refusals.
func (c *Center) noteRefusal(ctx context.Context, event model.Event, refusal error) {
	if !c.refusals.limiter.Allow() {
		c.refusals.skipped.Add(1)
		return
	}
	event.Refused, event.Message = true, shorten(model.AsError(refusal).Message)
	event.Actor, event.Subject, event.App = shorten(event.Actor), shorten(event.Subject), model.AppID(shorten(string(event.App)))
	if skipped := c.refusals.skipped.Swap(0); skipped > 0 {
		event.Message += fmt.Sprintf(" (%d refusals before this one came too fast to be recorded)", skipped)
	}
	if err := c.note(ctx, event); err != nil {
		c.log.Error("could not record a refusal", "error", err)
	}
}

func shorten(text string) string {
	if len(text) > maxNoteText {
		text = text[:maxNoteText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// journalNotes moves notes and password resets into the journal until ctx ends.
func (c *Center) journalNotes(ctx context.Context) {
	noted, unsubscribe := c.changed.Subscribe(notesTopic)
	defer unsubscribe()
	for ctx.Err() == nil {
		if c.flushNotes(ctx) == nil {
			_ = c.flushResets(ctx) // like the notes, they are tried again; Health says what is wrong
		}
		select {
		case <-ctx.Done():
		case <-noted:
		case <-time.After(resetPoll):
		}
	}
}

func (c *Center) flushNotes(ctx context.Context) error {
	for {
		notes, err := peek(ctx, c, func(tx *store.Tx) ([]note, error) { return pendingNotes.First(tx, noteBatch), nil })
		if err != nil || len(notes) == 0 {
			return err
		}
		if err := c.replica.Commit(ctx, func(tx *store.Tx) error {
			last, _ := store.NoteBatches.Get(tx, store.Global, c.id)
			batch := store.NoteBatch{Center: c.id}
			for _, note := range notes {
				if batch.Keys = append(batch.Keys, note.Key); !slices.Contains(last.Keys, note.Key) {
					tx.Audit(note.Event)
				}
			}
			store.NoteBatches.Put(tx, batch)
			return nil
		}); err != nil {
			return err
		}
		if err := c.store.UpdateLocal(ctx, func(tx *store.Tx) error {
			for _, note := range notes {
				pendingNotes.Delete(tx, note.Key)
			}
			return nil
		}); err != nil {
			return err
		}
	}
}
