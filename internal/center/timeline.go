package center

import (
	"context"
	"time"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/timeline"
)

// Page sizes of a timeline.
const (
	defaultPeriods = 50
	maxPeriods     = 1000
)

// Timeline returns what a server ran at a moment, and before. The zero time means now. The server may
// have been retired since. The answer is what this center saw of the server's own reports.
func (c *Center) Timeline(ctx context.Context, caller model.Caller, id model.AppID, server string, at time.Time, limit int) (model.Timeline, error) {
	if limit <= 0 {
		limit = defaultPeriods
	}
	if at.IsZero() || at.After(now()) {
		at = now()
	}
	return readApp(ctx, c, caller, id, func(tx *store.Tx, _ model.App) (model.Timeline, error) {
		periods := tx.Periods(id, server, at, min(limit, maxPeriods))
		reporting := len(periods) > 0 && (periods[0].Until.IsZero() || periods[0].Until.After(at))
		return model.Timeline{Server: server, At: at, Reporting: reporting, Periods: periods}, model.CheckServerID(server)
	})
}

// recordTimeline keeps the timeline until ctx ends.
func (c *Center) recordTimeline(ctx context.Context) {
	changed, unsubscribe := c.Subscribe("")
	defer unsubscribe()
	recorder := timeline.Recorder{Store: c.store, Keys: c.keys, Logger: c.log, Views: func(ctx context.Context) ([]*fleet.View, error) {
		return peek(ctx, c, func(tx *store.Tx) (views []*fleet.View, _ error) {
			for _, app := range existingApps(tx) {
				if len(c.observer.Presence(app.ID).Processes) == 0 {
					continue
				}
				// An app whose files cannot be worked out has no timeline meanwhile. The publisher reports why.
				if view, err := c.fleetView(ctx, tx, app.ID); err == nil {
					views = append(views, view)
				}
			}
			return views, nil
		})
	}}
	recorder.Run(ctx, changed)
}
