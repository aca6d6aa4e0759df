package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/jmoiron/sqlx"
)

// TempDir makes a private folder beside the database, where there is room for a copy of it.
// The caller removes it.
func (s *Store) TempDir() (string, error) { return os.MkdirTemp(filepath.Dir(s.path), tempPrefix) }

const tempPrefix = "copying-"

// RemoveTempDirs removes the folders that a crash left behind. No other process may be using the database.
func (s *Store) RemoveTempDirs() error {
	entries, err := os.ReadDir(filepath.Dir(s.path))
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), tempPrefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(filepath.Dir(s.path), entry.Name())))
		}
	}
	return err
}

// CopyTo writes a consistent copy of the database to a new file, and blocks no writer.
func (s *Store) CopyTo(ctx context.Context, path string) error {
	db, err := sqlx.Open("sqlite", sourceOf(s.path))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "VACUUM INTO ?", path)
	return errors.Join(err, db.Close())
}

// Adopt replaces everything but the Local values with what a peer's copy of its database holds.
// It fails with ErrOutOfOrder unless that copy's history contains this one's and goes further.
func (s *Store) Adopt(ctx context.Context, path string) error {
	peer, err := Open(ctx, path) // brings an older schema up to date, and refuses a newer one
	if err != nil {
		return err
	}
	if err := errors.Join(s.checkBehind(ctx, peer), peer.Close()); err != nil {
		return err
	}
	conn, err := s.writer.Connx(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "ATTACH ? AS peer", path); err != nil {
		return err
	}
	err = transact(ctx, conn, true, func(tx *Tx) error {
		for _, table := range column[string](tx, "SELECT name FROM main.sqlite_schema WHERE type = 'table'"+
			" AND name NOT IN ('local', 'goose_db_version') AND name NOT LIKE 'sqlite%'") {
			columns := strings.Join(column[string](tx, `SELECT '"' || name || '"' FROM pragma_table_info(?, 'main')`, table), ", ")
			tx.exec("DELETE FROM main." + table)
			tx.exec("INSERT INTO main." + table + " (" + columns + ") SELECT " + columns + " FROM peer." + table)
		}
		return nil
	})
	_, detachErr := conn.ExecContext(context.WithoutCancel(ctx), "DETACH peer")
	return errors.Join(err, detachErr)
}

func (s *Store) checkBehind(ctx context.Context, peer *Store) error {
	return s.View(ctx, func(ours *Tx) error {
		return peer.View(ctx, func(theirs *Tx) error {
			if cursor := ours.Cursor(); theirs.Cursor().Position <= cursor.Position || !theirs.Contains(ours.HashAt(0), cursor) {
				return ErrOutOfOrder
			}
			return nil
		})
	})
}
