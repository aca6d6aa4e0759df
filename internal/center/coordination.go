package center

import (
	"context"
	"time"

	"github.com/cfgnode/configcenter/internal/coordview"
	"github.com/cfgnode/configcenter/internal/model"
)

// coordinationPatience bounds a reading of the recipes, which only ZooKeeper holds.
const coordinationPatience = 10 * time.Second

// Coordination returns a picture of the recipes. They belong to no app, so it takes a viewer of everything.
func (c *Center) Coordination(ctx context.Context, caller model.Caller) (model.Coordination, error) {
	r := request{caller, model.Viewer, model.Everything, "coordination.read", ""}
	if err := c.authorize(ctx, r); err != nil {
		return model.Coordination{}, err
	}
	unreachable := model.Errorf(model.Unavailable, "ZooKeeper is out of reach")
	if !c.conn.Connected() {
		return model.Coordination{}, unreachable
	}
	ctx, cancel := context.WithTimeout(ctx, coordinationPatience)
	defer cancel()
	session, err := c.conn.Session(ctx)
	if err != nil {
		return model.Coordination{}, unreachable.Because(err)
	}
	picture, err := coordview.Read(ctx, session, c.layout.Root)
	if err != nil {
		return model.Coordination{}, unreachable.Because(err)
	}
	return picture, nil
}
