package store

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cfgnode/configcenter/internal/model"
)

// Table is a journaled table of T. Rows are grouped by owner, mostly an app, and sorted by key.
type Table[T any] struct {
	name   string
	locate func(T) (owner model.AppID, key string)
}

// tables names every journaled table that this version knows.
var tables = map[string]bool{}

// Global owns the rows that belong to no app.
const Global model.AppID = ""

func newTable[T any](name string, locate func(T) (model.AppID, string)) Table[T] {
	tables[name] = true
	return Table[T]{name, locate}
}

// Name is the table's name in SQLite and in journal entries.
func (t Table[T]) Name() string { return t.name }

// NumberKey returns a key that sorts as the number does.
func NumberKey(number int) string { return fmt.Sprintf("%010d", number) }

// Get returns one row.
func (t Table[T]) Get(tx *Tx, owner model.AppID, key string) (T, bool) {
	return first(docs[T](tx, "SELECT doc FROM "+t.name+" WHERE owner = ? AND key = ?", owner, key))
}

// List returns an owner's rows in key order.
func (t Table[T]) List(tx *Tx, owner model.AppID) []T {
	return docs[T](tx, "SELECT doc FROM "+t.name+" WHERE owner = ? ORDER BY key", owner)
}

// WithPrefix returns an owner's rows whose key starts with prefix, in key order.
func (t Table[T]) WithPrefix(tx *Tx, owner model.AppID, prefix string) []T {
	return docs[T](tx, "SELECT doc FROM "+t.name+" WHERE owner = ? AND key >= ? AND key < ? ORDER BY key",
		owner, prefix, prefix+"\U0010FFFF")
}

// Last returns up to limit of an owner's rows, highest key first, from below before unless that is empty.
func (t Table[T]) Last(tx *Tx, owner model.AppID, before string, limit int) []T {
	if before == "" {
		before = "\U0010FFFF"
	}
	return docs[T](tx, "SELECT doc FROM "+t.name+" WHERE owner = ? AND key < ? ORDER BY key DESC LIMIT ?",
		owner, before, limit)
}

// Count returns how many rows an owner has.
func (t Table[T]) Count(tx *Tx, owner model.AppID) int {
	count, _ := first(column[int](tx, "SELECT count(*) FROM "+t.name+" WHERE owner = ?", owner))
	return count
}

// Put adds or replaces a row, during a rehearsal.
func (t Table[T]) Put(tx *Tx, value T) {
	owner, key := t.locate(value)
	tx.record(Row{Table: t.name, Owner: owner, Key: key, Doc: model.Encode(value)})
}

// Delete removes a row if it is there, during a rehearsal.
func (t Table[T]) Delete(tx *Tx, owner model.AppID, key string) {
	tx.record(Row{Table: t.name, Owner: owner, Key: key})
}

var errNotRehearsing = errors.New("a journaled table was written outside a rehearsal")

func (tx *Tx) record(row Row) {
	if tx.entry == nil {
		tx.ok(errNotRehearsing)
	} else if tx.write(row) {
		tx.entry.Rows = append(tx.entry.Rows, row)
	}
}

// write reports whether the row made a difference.
func (tx *Tx) write(row Row) bool {
	if row.Doc == nil {
		return tx.exec("DELETE FROM "+row.Table+" WHERE owner = ? AND key = ?", row.Owner, row.Key)
	}
	return tx.exec("INSERT INTO "+row.Table+" (owner, key, doc) VALUES (?, ?, ?)"+
		" ON CONFLICT DO UPDATE SET doc = excluded.doc WHERE doc != excluded.doc", row.Owner, row.Key, string(row.Doc))
}

func docs[T any](tx *Tx, query string, args ...any) []T {
	texts := column[[]byte](tx, query, args...)
	values := make([]T, len(texts))
	for i, text := range texts {
		if !tx.ok(json.Unmarshal(text, &values[i])) {
			return nil
		}
	}
	return values
}

func first[T any](values []T) (value T, found bool) {
	if len(values) == 0 {
		return value, false
	}
	return values[0], true
}

// Local is a kind of value that this center keeps for itself, outside the journal.
// Write it in UpdateLocal.
type Local[T any] string

// Get returns one value.
func (l Local[T]) Get(tx *Tx, key string) (T, bool) {
	return first(docs[T](tx, "SELECT doc FROM local WHERE owner = ? AND key = ?", string(l), key))
}

// First returns up to limit values in key order.
func (l Local[T]) First(tx *Tx, limit int) []T {
	return docs[T](tx, "SELECT doc FROM local WHERE owner = ? ORDER BY key LIMIT ?", string(l), limit)
}

// Put adds or replaces a value.
func (l Local[T]) Put(tx *Tx, key string, value T) {
	tx.write(Row{Table: "local", Owner: model.AppID(l), Key: key, Doc: model.Encode(value)})
}

// Delete removes a value if it is there.
func (l Local[T]) Delete(tx *Tx, key string) {
	tx.write(Row{Table: "local", Owner: model.AppID(l), Key: key})
}
