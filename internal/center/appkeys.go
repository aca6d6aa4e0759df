package center

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
	"github.com/cfgnode/configcenter/internal/wire"
	"github.com/cfgnode/configcenter/internal/zkconn"
)

// AppKeys lists the app's keys with the number of servers that present each.
func (c *Center) AppKeys(ctx context.Context, caller model.Caller, id model.AppID) (model.AppKeys, error) {
	return readApp(ctx, c, caller, id, func(tx *store.Tx, _ model.App) (model.AppKeys, error) {
		view, err := c.fleetView(ctx, tx, id)
		if err != nil {
			return model.AppKeys{}, err
		}
		return view.Keys(), nil
	})
}

// AddAppKey makes a key, which is shown only now, and waits for the ACLs to follow. The first key
// locks out whoever lacks it. A second starts a rotation, in which both work.
func (c *Center) AddAppKey(ctx context.Context, caller model.Caller, id model.AppID) (model.NewAppKey, error) {
	key := "cck_" + strings.ToLower(rand.Text())
	made := model.NewAppKey{ID: wire.KeyID(key), Key: key}
	if err := c.writeApp(ctx, request{caller, model.Administrator, id, "key.add", made.ID}, func(ch *change, app *model.App) error {
		if len(app.Keys) >= model.MaxAppKeys {
			return model.Errorf(model.Conflict, "%s is still rotating from key %s to %s. Wait for its servers, or remove one of the two",
				id, app.Keys[0].ID, app.Keys[1].ID)
		}
		if len(app.Mirrors) > 0 {
			return model.Errorf(model.Conflict, "anyone can read the mirror at %s, so a key would not protect %s. Remove the mirror first", app.Mirrors[0].Path, id)
		}
		// Whoever holds a key reads the finished files.
		if app.Confidential || draftHasSecrets(ch.Tx, id) {
			if err := requireSecrets(caller, id); err != nil {
				return err
			}
		}
		app.Keys = append(app.Keys, model.AppKey{ID: made.ID, Identity: zkconn.Identity(wire.KeyCredential(key)), CreatedAt: ch.now})
		ch.record("")
		return nil
	}); err != nil {
		return model.NewAppKey{}, err
	}
	made.InForce = c.awaitPublished(ctx, id) == nil
	return made, nil
}

// RemoveAppKey locks out the servers that present a key, and waits for the ACLs to follow.
// Removing the last key opens the app to all, and is refused while the app has secrets.
func (c *Center) RemoveAppKey(ctx context.Context, caller model.Caller, id model.AppID, keyID string) error {
	err := c.writeApp(ctx, request{caller, model.Administrator, id, "key.remove", keyID}, func(ch *change, app *model.App) error {
		i := slices.IndexFunc(app.Keys, func(key model.AppKey) bool { return key.ID == keyID })
		if i < 0 {
			return model.Errorf(model.NotFound, "%s has no key with that id", id)
		}
		if app.Keys = slices.Delete(app.Keys, i, i+1); len(app.Keys) == 0 {
			if err := ch.checkOpenable(ctx, *app); err != nil {
				return err
			}
			app.Confidential = false
		}
		ch.record("")
		return nil
	})
	if err != nil {
		return err
	}
	if err := c.awaitPublished(ctx, id); err != nil {
		return model.Errorf(model.Unavailable, "the key is removed, but works until a center has written that to ZooKeeper").Because(err)
	}
	return nil
}

func draftHasSecrets(tx *store.Tx, app model.AppID) bool {
	return slices.ContainsFunc(draftItems(tx, app).content().Variables, isSecret)
}

// checkOpenable fails while the app has a secret in its draft, in force, or still in its nodes.
func (ch *change) checkOpenable(ctx context.Context, app model.App) error {
	current, err := ch.center.targets.Target(ctx, ch.Tx, app.ID)
	if err != nil {
		return err
	}
	inForce := []*target.Version{current.Live, current.Rolling}
	for _, assignment := range current.Servers {
		inForce = append(inForce, assignment.Stable.Version)
	}
	if draftHasSecrets(ch.Tx, app.ID) || slices.ContainsFunc(slices.Compact(inForce), func(version *target.Version) bool {
		return version != nil && slices.ContainsFunc(version.Rendered.Variables, isSecret)
	}) {
		return model.Errorf(model.Conflict, "%s has secrets, so it must keep a key. Add a new key first, or delete the secrets and release that", app.ID)
	}
	if !app.Confidential {
		return nil
	}
	// The publisher changes ACLs before data, so it must have written the release that took the secrets away.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if err := ch.center.layout.AwaitPublished(ctx, ch.center.conn, app.ID, current.Revision); err != nil {
		return model.Errorf(model.Unavailable, "the nodes of %s may still hold secrets; try again once its last change is published", app.ID).Because(err)
	}
	return nil
}

// FinishRotation drops the app's older key once every server presents the newer.
func (p Publishing) FinishRotation(ctx context.Context, seen *fleet.View) error {
	if !seen.RotationDone() {
		return nil
	}
	r := request{model.SystemCaller("rotation"), model.Releaser, seen.Target.App.ID, "key.remove", ""}
	return p.center.writeApp(ctx, r, func(ch *change, app *model.App) error {
		latest, err := p.center.fleetView(ctx, ch.Tx, app.ID)
		if err == nil && latest.RotationDone() {
			ch.subject, app.Keys = app.Keys[0].ID, app.Keys[1:]
			ch.record("every server presents key " + app.Keys[0].ID)
		}
		return err
	})
}
