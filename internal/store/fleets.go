package store

import (
	"time"

	"github.com/cfgnode/configcenter/internal/model"
)

// Tally counts changes of one kind that are too frequent for an audit record each.
type Tally struct {
	App    model.AppID `json:"app"`
	Action string      `json:"action"`
	// Count is what has not been audited since Since.
	Count int       `json:"count"`
	Since time.Time `json:"since"`
}

// The journaled tables of what changes between releases.
var (
	Overrides   = newTable("overrides", func(o model.Override) (model.AppID, string) { return o.App, o.Key() })
	OnlineLists = newTable("online_lists", func(l model.OnlineList) (model.AppID, string) { return l.App, string(l.Of) })
	Tallies     = newTable("tallies", func(t Tally) (model.AppID, string) { return t.App, t.Action })
)

// Followers returns the online lists that follow one app.
func (tx *Tx) Followers(of model.AppID) []model.OnlineList {
	return docs[model.OnlineList](tx, "SELECT doc FROM online_lists WHERE key = ? ORDER BY owner", of)
}
