package center

import (
	"context"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
	"github.com/cfgnode/configcenter/internal/zksync"
)

// Publishing is the publisher's side of the center. It needs no caller, as nobody outside reaches it.
type Publishing struct{ center *Center }

// Publishing returns the publisher's side of the center.
func (c *Center) Publishing() Publishing { return Publishing{c} }

// Layout says where the centers' nodes are.
func (p Publishing) Layout() zksync.Layout { return p.center.layout }

// CatchUp applies the whole journal. Nothing may be published unless it succeeds.
func (p Publishing) CatchUp(ctx context.Context) error { return p.center.replica.CatchUp(ctx) }

// Apps returns the id of the store and of every app, deleted ones too.
func (p Publishing) Apps(ctx context.Context) (storeID string, apps []model.AppID, err error) {
	err = p.center.store.View(ctx, func(tx *store.Tx) error {
		storeID = tx.HashAt(0)
		for _, app := range store.Apps.List(tx, store.Global) {
			apps = append(apps, app.ID)
		}
		return nil
	})
	return storeID, apps, err
}

// Target returns what the app's servers should have. It fails while the center cannot write,
// since its state may then not be the journal's.
func (p Publishing) Target(ctx context.Context, app model.AppID) (*target.Target, error) {
	if err := p.center.replica.Err(); err != nil {
		return nil, err
	}
	return peek(ctx, p.center, func(tx *store.Tx) (*target.Target, error) { return p.center.targets.Target(ctx, tx, app) })
}

// View puts a target beside what its servers report now.
func (p Publishing) View(wanted *target.Target) *fleet.View {
	return fleet.NewView(wanted, p.center.observer.Presence(wanted.App.ID))
}

// SubscribeToState is Center.Subscribe for journal entries and changes of Health, without the fleet's reports.
func (p Publishing) SubscribeToState() (<-chan struct{}, func()) {
	return p.center.changed.Subscribe(entryTopic)
}
