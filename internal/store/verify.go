package store

import (
	"context"
	"errors"
	"os"

	"github.com/jmoiron/sqlx"

	"github.com/cfgnode/configcenter/internal/audit"
)

// VerifyAudit checks the audit log in the database at path, which it neither migrates nor changes.
func VerifyAudit(ctx context.Context, path string, anchors audit.Anchors) (verdict audit.Verdict, err error) {
	if _, err := os.Stat(path); err != nil {
		return verdict, err
	}
	db, err := sqlx.Open("sqlite", sourceOf(path)+"&mode=ro")
	if err != nil {
		return verdict, err
	}
	err = transact(ctx, db, false, func(tx *Tx) (err error) {
		verdict, err = audit.VerifyTable(ctx, tx.sql, anchors)
		return err
	})
	return verdict, errors.Join(err, db.Close())
}
