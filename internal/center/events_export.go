package center

import (
	"context"
	"io"

	"github.com/jmoiron/sqlx"

	"github.com/cfgnode/configcenter/internal/audit"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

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
