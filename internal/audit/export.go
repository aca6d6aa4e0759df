package audit

import (
	"context"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/jmoiron/sqlx"

	"github.com/cfgnode/configcenter/internal/keyring"
	"github.com/cfgnode/configcenter/internal/model"
)

const (
	exportPage = 200
	endLabel   = "audit export"
)

// link is a record with the hash before it, so that it can be checked with its neighbours filtered out.
type link struct {
	row
	Previous string `db:"previous"`
}

// line is one line of an export: a record, or the end.
type line struct {
	// Version is 1 if it is left out.
	Version  int             `json:"version"`
	ID       int64           `json:"id"`
	Previous string          `json:"previous"`
	Hash     string          `json:"hash"`
	Record   json.RawMessage `json:"record"`
	End      *end            `json:"end"`
	Seal     string          `json:"seal"`
}

// end closes an export.
type end struct {
	// Digest is the SHA-256 of the lines before, each ended by a line feed.
	Digest string `json:"digest"`
	// Whole says that nothing was filtered out or hidden. Head is then the log's own seal.
	Whole bool   `json:"whole"`
	Head  string `json:"head,omitempty"`
}

// Export writes the records that match Filter and that Caller may see, oldest first, up to the
// last one at its start.
type Export struct {
	// View runs read on a snapshot. Each page takes its own, so that a slow reader holds none open.
	View   func(read func(*sqlx.Tx) error) error
	Keys   *keyring.Keyring
	Caller model.Caller
	Filter model.EventFilter
}

// each visits the records, and returns the seal that the log had at the start.
func (e Export) each(ctx context.Context, visit func(link) error) (sealed string, err error) {
	var last row
	if err := e.View(func(tx *sqlx.Tx) (err error) {
		if last, err = lastRow(ctx, tx); err == nil {
			sealed, err = storedSeal(ctx, tx)
		}
		return err
	}); err != nil {
		return "", err
	}
	where, args := conditions(e.Caller, e.Filter)
	for after := int64(0); ; {
		var page []link
		// NOT INDEXED makes the pages one pass in id order. With an index each would sort all that matches.
		if err := e.View(func(tx *sqlx.Tx) error {
			return tx.SelectContext(ctx, &page, "SELECT id, record, hash,"+
				" coalesce((SELECT hash FROM audit AS earlier WHERE earlier.id = audit.id - 1), '') AS previous"+
				" FROM audit NOT INDEXED WHERE id > ? AND id <= ? AND "+where+" ORDER BY id LIMIT "+strconv.Itoa(exportPage),
				append([]any{after, last.ID}, args...)...)
		}); err != nil || len(page) == 0 {
			return sealed, err
		}
		for _, record := range page {
			if err := visit(record); err != nil {
				return "", err
			}
		}
		after = page[len(page)-1].ID
	}
}

// JSONLines writes each record as it was hashed, and then a sealed end line. VerifyExport reads it.
func (e Export) JSONLines(ctx context.Context, w io.Writer) error {
	digest := sha256.New()
	sealed, err := e.each(ctx, func(record link) error {
		_, err := fmt.Fprintf(io.MultiWriter(w, digest), `{"id":%d,"record":%s,"previous":%q,"hash":%q}`+"\n",
			record.ID, record.Record, record.Previous, record.Hash)
		return err
	})
	if err != nil {
		return err
	}
	closing := end{Digest: hex.EncodeToString(digest.Sum(nil))}
	if _, args := conditions(e.Caller, e.Filter); len(args) == 0 {
		closing.Whole, closing.Head = true, sealed
	}
	encoded := model.Encode(closing)
	_, err = fmt.Fprintf(w, `{"end":%s,"seal":%q}`+"\n", encoded, e.Keys.Vouch(endLabel, encoded))
	return err
}

// CSV writes a table for spreadsheets, in which no cell is a formula.
func (e Export) CSV(ctx context.Context, w io.Writer) error {
	if _, err := io.WriteString(w, "\ufeffid,time,actor,address,action,app,subject,refused,message,edits,hash\n"); err != nil {
		return err
	}
	table := csv.NewWriter(w)
	if _, err := e.each(ctx, func(record link) error {
		event, err := record.event()
		if err != nil {
			return err
		}
		edits := ""
		if len(event.Edits) > 0 {
			edits = string(model.Encode(event.Edits))
		}
		cells := []string{
			strconv.FormatInt(event.ID, 10), event.Time.Format(time.RFC3339Nano), event.Actor, event.Address, event.Action,
			string(event.App), event.Subject, strconv.FormatBool(event.Refused), event.Message, edits, event.Hash,
		}
		for i, cell := range cells {
			cells[i] = asText(cell)
		}
		return table.Write(cells)
	}); err != nil {
		return err
	}
	table.Flush()
	return table.Error()
}

// asText puts an apostrophe before each sign that could start a formula: at the start of the cell,
// and after whatever a spreadsheet set to another separator would split it at.
func asText(cell string) string {
	var text strings.Builder
	atStart := true
	for _, r := range cell {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			text.WriteByte('\'')
		}
		atStart = strings.ContainsRune(";\t\r\n", r) || atStart && (unicode.IsSpace(r) || r == '"')
		text.WriteRune(r)
	}
	return text.String()
}
