package center

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

func findApp(tx *store.Tx, id model.AppID) (model.App, error) {
	if err := id.Validate(); err != nil {
		return model.App{}, err
	}
	app, found := store.Apps.Get(tx, store.Global, string(id))
	if !found || app.Deleted {
		return model.App{}, model.Errorf(model.NotFound, "there is no app %s", id)
	}
	return app, nil
}

func existingApps(tx *store.Tx) []model.App {
	return slices.DeleteFunc(store.Apps.List(tx, store.Global), func(app model.App) bool { return app.Deleted })
}

func visibleApps(tx *store.Tx, caller model.Caller) []model.App {
	return slices.DeleteFunc(existingApps(tx), func(app model.App) bool { return !caller.Is(model.Viewer, app.ID) })
}

// Apps lists the apps that the caller may see, sorted by id.
func (c *Center) Apps(ctx context.Context, caller model.Caller) ([]model.AppSummary, error) {
	return view(ctx, c, func(tx *store.Tx) ([]model.AppSummary, error) {
		summaries := []model.AppSummary{}
		for _, app := range visibleApps(tx, caller) {
			summary, err := c.summarize(ctx, tx, app)
			if err != nil {
				return nil, err
			}
			summaries = append(summaries, summary)
		}
		return summaries, nil
	})
}

// App returns one app at a glance.
func (c *Center) App(ctx context.Context, caller model.Caller, id model.AppID) (model.AppSummary, error) {
	return readApp(ctx, c, caller, id, func(tx *store.Tx, app model.App) (model.AppSummary, error) {
		return c.summarize(ctx, tx, app)
	})
}

func (c *Center) summarize(ctx context.Context, tx *store.Tx, app model.App) (model.AppSummary, error) {
	view, err := c.fleetView(ctx, tx, app.ID)
	if err != nil {
		return model.AppSummary{}, err
	}
	summary := model.AppSummary{
		App: app, Counts: view.Fleet().Counts, Keyed: len(app.Keys) > 0, Environment: environmentOf(tx, app.ID.Env()),
		PendingApprovals: len(pendingApprovals(tx, app.ID)), Overrides: view.Target.Overlay.Overrides,
		Unreleased: !draftItems(tx, app.ID).equal(itemsOf(newestContent(tx, app))),
	}
	if release, found := store.Releases.Get(tx, app.ID, store.NumberKey(app.Live)); found {
		summary.LiveRelease = &release
	}
	return summary, nil
}

// PutApp creates the app if need be, and lets edit, unless it is nil, change its settings.
// edit may run more than once.
func (c *Center) PutApp(ctx context.Context, caller model.Caller, id model.AppID, edit func(*model.Settings)) (created bool, err error) {
	if err := id.Validate(); err != nil {
		return false, err
	}
	err = c.write(ctx, request{caller, model.Editor, id, "app.update", ""}, func(ch *change) error {
		app, found := store.Apps.Get(ch.Tx, store.Global, string(id))
		if created = !found || app.Deleted; created {
			// Keys outlive a deletion, or nodes that are yet to be deleted could be opened with their secrets.
			app = model.App{
				ID: id, CreatedAt: ch.now, Keys: app.Keys, Confidential: app.Confidential,
				LastRelease: app.LastRelease, LastServerNumber: app.LastServerNumber,
			}
			ch.recordAs("app.create", "", "")
		}
		if edit != nil {
			if err := ch.editSettings(ctx, &app, edit); err != nil {
				return err
			}
		}
		store.Apps.Put(ch.Tx, app)
		return nil
	})
	return created, err
}

func (ch *change) editSettings(ctx context.Context, app *model.App, edit func(*model.Settings)) error {
	before, declaredOnly := model.Value(model.Encode(app.Settings)), app.Settings.DeclaredOnly
	edit(&app.Settings)
	if strategy := app.Settings.Strategy; strategy != nil && len(strategy.Stages) == 0 {
		app.Settings.Strategy = nil
	}
	after := model.Value(model.Encode(app.Settings))
	if bytes.Equal(before, after) {
		return nil
	}
	role := model.Releaser
	if app.Settings.DeclaredOnly != declaredOnly {
		role = model.Administrator
	} else if app.Live == 0 && app.Rolling == 0 {
		role = model.Editor
	}
	if err := require(ch.caller, role, app.ID); err != nil {
		return err
	}
	ch.recordAs("app.update", "", "", valueEdit("settings", &before, &after))
	return cmp.Or(app.Settings.Validate(), ch.checkDelivery(ctx, *app))
}

// DeleteApp removes the app's draft, servers and nodes. Its releases and audit records stay.
func (c *Center) DeleteApp(ctx context.Context, caller model.Caller, id model.AppID) error {
	return c.writeApp(ctx, request{caller, model.Administrator, id, "app.delete", ""}, func(ch *change, app *model.App) error {
		if err := checkNotFrozen(ch.Tx, *app); err != nil {
			return err
		}
		ch.endRollout(app, model.RolloutAborted, "the app was deleted")
		for _, approval := range pendingApprovals(ch.Tx, id) {
			ch.closeApproval(approval, model.ApprovalWithdrawn, "the app was deleted")
		}
		for _, server := range store.Servers.List(ch.Tx, id) {
			store.Servers.Delete(ch.Tx, id, server.ID)
		}
		ch.record("", ch.replaceDraft(id, itemsOf(model.Content{})))
		ch.dropOverlay(id)
		app.Deleted, app.Live, app.Mirrors = true, 0, nil
		return nil
	})
}
