package center

import (
	"context"
	"io"

	"github.com/jmoiron/sqlx"

	"github.com/cfgnode/configcenter/internal/audit"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/plan"
	"github.com/cfgnode/configcenter/internal/store"
)

// Events returns one page of the audit records that the caller may see, newest first.
func (c *Center) Events(ctx context.Context, caller model.Caller, filter model.EventFilter) (model.EventPage, error) {
	return view(ctx, c, func(tx *store.Tx) (model.EventPage, error) { return audit.Query(ctx, tx.SQL(), caller, filter) })
}

// Event returns one audit record, with its changes of files and contents as diffs.
func (c *Center) Event(ctx context.Context, caller model.Caller, id int64) (model.EventDetail, error) {
	return view(ctx, c, func(tx *store.Tx) (model.EventDetail, error) {
		page, err := audit.Query(ctx, tx.SQL(), caller, model.EventFilter{Before: id + 1, Limit: 1})
		if err != nil {
			return model.EventDetail{}, err
		}
		if len(page.Events) == 0 || page.Events[0].ID != id {
			return model.EventDetail{}, model.Errorf(model.NotFound, "there is no audit record %d that you may see", id)
		}
		detail := model.EventDetail{Event: page.Events[0], Changes: changesBetween(tx, model.Content{}, model.Content{})}
		blob := func(hash string) []byte {
			if hash == "" {
				return nil
			}
			return tx.Blob(hash)
		}
		for _, edit := range detail.Edits {
			switch edit.Kind {
			case model.ContentEdit:
				detail.Changes = changesBetween(tx, tx.Content(edit.Before), tx.Content(edit.After))
			case model.FileEdit:
				if change, differs := plan.Diff(edit.Name, blob(edit.Before), blob(edit.After), edit.Before != "", edit.After != ""); differs {
					detail.Changes.Files = append(detail.Changes.Files, change)
				}
			}
		}
		return detail, nil
	})
}

// ExportEvents streams the audit records that the caller may see, oldest first, and audits that it
// did. The filter's Limit is ignored. A bad format is refused before anything is written.
func (c *Center) ExportEvents(ctx context.Context, caller model.Caller, filter model.EventFilter, format model.ExportFormat, w io.Writer) error {
	if err := format.Validate(); err != nil {
		return err
	}
	c.replica.Refresh(ctx)
	if err := c.note(ctx, request{caller: caller, action: "audit.export", subject: string(format)}.event()); err != nil {
		return err
	}
	export := audit.Export{Keys: c.keys, Caller: caller, Filter: filter, View: func(read func(*sqlx.Tx) error) error {
		return c.store.View(ctx, func(tx *store.Tx) error { return read(tx.SQL()) })
	}}
	if format == model.ExportCSV {
		return export.CSV(ctx, w)
	}
	return export.JSONLines(ctx, w)
}
