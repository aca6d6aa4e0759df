package center

import (
	"context"
	"fmt"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/zkconn"
)

// checkDelivery refuses a delivery that cannot carry what the app's servers have now.
func (ch *change) checkDelivery(ctx context.Context, app model.App) error {
	current, err := ch.center.targets.Target(ctx, ch.Tx, app.ID)
	if err != nil || current.App.Settings.Delivery == app.Settings.Delivery {
		return err
	}
	files := slices.Concat(current.Live.Shared().Files, current.Rolling.Shared().Files)
	for _, assignment := range current.Servers {
		files = append(append(files, assignment.Stable.Files...), assignment.Next.Files...)
	}
	for _, file := range files {
		if limit := app.Settings.Delivery.MaxFileSize(); file.Size > limit {
			return model.Errorf(model.Conflict, "%s has %d bytes, and only packed delivery carries more than %d", file.Name, file.Size, limit)
		}
	}
	return nil
}

// deliveryAdvice recommends packed delivery when the fleet's copies exceed one transaction.
func (c candidate) deliveryAdvice(ctx context.Context) []model.Problem {
	if c.current.App.Settings.Delivery == model.Packed {
		return nil
	}
	outcomes, _ := c.Set.CheckAll(ctx, c.current.Facts()) // it fails only with ctx, and then no advice is needed
	total := 0
	for _, outcome := range outcomes {
		for _, file := range outcome.Files {
			if !c.Set.Shared(file.Name) {
				total += file.Size
			}
		}
	}
	if total <= zkconn.MaxMulti {
		return nil
	}
	return []model.Problem{{
		Message: fmt.Sprintf("the servers' copies add up to %.1f MB, more than one ZooKeeper transaction holds", float64(total)/1e6),
		Hint:    "If every server uses our client or agent, set the app's delivery to packed: an ordinary edit is then one write.",
	}}
}
