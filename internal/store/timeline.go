package store

import (
	"encoding/json"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
)

// The timeline is this center's own. Write it in UpdateLocal.

// StartPeriod records what a server runs from a moment on.
func (tx *Tx) StartPeriod(app model.AppID, server string, at time.Time, running model.Running) {
	tx.exec("INSERT OR REPLACE INTO timeline (app, server, since, doc) VALUES (?, ?, ?, ?)",
		app, server, at.UnixMilli(), string(model.Encode(running)))
}

// EndPeriod ends the server's period that started at since.
func (tx *Tx) EndPeriod(app model.AppID, server string, since, at time.Time, ending model.Ending) {
	tx.exec("UPDATE timeline SET until = max(since, ?), ending = ? WHERE app = ? AND server = ? AND since = ?",
		at.UnixMilli(), ending, app, server, since.UnixMilli())
}

// EndAllPeriods ends every period that still lasts, as unwatched.
func (tx *Tx) EndAllPeriods(at time.Time) {
	tx.exec("UPDATE timeline SET until = max(since, ?), ending = ? WHERE until IS NULL", at.UnixMilli(), model.EndedUnwatched)
}

// PruneTimeline removes the periods that ended before oldest, and each app's ended ones beyond its newest keep.
func (tx *Tx) PruneTimeline(oldest time.Time, keep int) {
	for _, app := range column[string](tx, "SELECT DISTINCT app FROM timeline") {
		tx.exec("DELETE FROM timeline WHERE app = ? AND until < ?", app, oldest.UnixMilli())
		tx.exec("DELETE FROM timeline WHERE rowid IN "+
			"(SELECT rowid FROM timeline WHERE app = ? AND until IS NOT NULL ORDER BY until DESC LIMIT -1 OFFSET ?)", app, keep)
	}
}

// Periods returns up to limit of a server's periods that had started by at, newest first.
func (tx *Tx) Periods(app model.AppID, server string, at time.Time, limit int) []model.Period {
	type row struct {
		Since  int64
		Until  *int64
		Ending model.Ending
		Doc    []byte
	}
	periods := []model.Period{}
	for _, stored := range column[row](tx, "SELECT since, until, ending, doc FROM timeline "+
		"WHERE app = ? AND server = ? AND since <= ? ORDER BY since DESC LIMIT ?", app, server, at.UnixMilli(), limit) {
		period := model.Period{Since: time.UnixMilli(stored.Since).UTC(), Ending: stored.Ending}
		if stored.Until != nil {
			period.Until = time.UnixMilli(*stored.Until).UTC()
		}
		tx.ok(json.Unmarshal(stored.Doc, &period.Running))
		periods = append(periods, period)
	}
	return periods
}
