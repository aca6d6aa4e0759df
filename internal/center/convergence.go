package center

import (
	"context"
	"time"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

// convergence is how long one release took from its request until no online server was behind.
type convergence struct {
	release int
	// took is zero for a release from before this center started, which it did not see arrive.
	took time.Duration
}

// NoteConvergence times the live release, once no online server is behind it.
func (p Publishing) NoteConvergence(ctx context.Context, view *fleet.View) error {
	c, app := p.center, view.Target.App
	if last, _ := c.converged.Load(app.ID); last != nil && last.(convergence).release == app.Live || view.Presence.Since.IsZero() || view.AnyBehind() {
		return nil
	}
	return c.store.View(ctx, func(tx *store.Tx) error {
		measured := convergence{release: app.Live}
		if release, _ := store.Releases.Get(tx, app.ID, store.NumberKey(app.Live)); release.CreatedAt.After(c.startedAt) {
			measured.took = time.Since(release.CreatedAt)
		}
		c.converged.Store(app.ID, measured)
		return nil
	})
}

// TimeToConverge returns how long the app's last release took to reach every online server.
// Only the publisher knows, and only of releases made while it was running.
func (c *Center) TimeToConverge(caller model.Caller, app model.AppID) (time.Duration, bool) {
	last, _ := c.converged.Load(app)
	measured, _ := last.(convergence)
	return measured.took, measured.took > 0 && caller.Is(model.Viewer, app)
}
