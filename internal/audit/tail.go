package audit

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/cfgnode/configcenter/internal/model"
)

// LastID returns the id of the newest record, or 0.
func LastID(ctx context.Context, tx *sqlx.Tx) (id int64, err error) {
	err = tx.GetContext(ctx, &id, "SELECT coalesce(max(id), 0) FROM audit")
	return id, err
}

// After returns up to MaxLimit records past id that have one of the actions, oldest first.
func After(ctx context.Context, tx *sqlx.Tx, id int64, actions []string) ([]model.Event, error) {
	var rows []row
	if err := tx.SelectContext(ctx, &rows,
		"SELECT id, record, hash FROM audit WHERE id > ? AND action IN (SELECT value FROM json_each(?)) ORDER BY id LIMIT ?",
		id, string(model.Encode(actions)), MaxLimit); err != nil {
		return nil, err
	}
	events := make([]model.Event, len(rows))
	for i, row := range rows {
		var err error
		if events[i], err = row.event(); err != nil {
			return nil, err
		}
	}
	return events, nil
}
