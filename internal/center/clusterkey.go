package center

import (
	"context"
	"fmt"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

// followClusterKey makes this center seal with the secret key that the journal names.
func (c *Center) followClusterKey(ctx context.Context) error {
	return c.store.View(ctx, func(tx *store.Tx) error {
		if id := tx.SecretKey(); tx.Err() == nil && c.keys.Use(id) {
			if _, err := c.keys.Current(); err != nil {
				c.log.Error("this center cannot write", "reason", err)
			}
		}
		return nil
	})
}

// checkClusterKey fails while the key file lacks the secret key that the centers use.
func (c *Center) checkClusterKey() error {
	if _, err := c.keys.Current(); err != nil {
		return model.Errorf(model.Unavailable, "this center cannot write: %v", err)
	}
	return nil
}

// RotateClusterKey seals every secret anew with the newest secret key in this center's key file,
// and makes all centers use that key from then on.
func (c *Center) RotateClusterKey(ctx context.Context, caller model.Caller) (rotation model.KeyRotation, err error) {
	err = c.write(ctx, request{caller, model.Administrator, model.Everything, "clusterkey.rotate", ""}, func(ch *change) error {
		ids, err := c.keys.IDs()
		if err != nil {
			return model.Errorf(model.Conflict, "%v", err)
		}
		secrets := store.Secrets.List(ch.Tx, store.Global)
		rotation = model.KeyRotation{To: ids[len(ids)-1]}
		if rotation.From, err = c.keys.Current(); err != nil || rotation.From == rotation.To {
			return model.Errorf(model.Conflict, "this center's key file has no newer key than the one in use. Run `configcenter cluster-key add` first")
		}
		if err := ch.sealWith(rotation.To, store.KeyMarker, nil); err != nil {
			return err
		}
		for _, secret := range secrets {
			if secret.ID == store.KeyMarker {
				continue
			}
			value, err := c.targets.OpenSecret(ch.Tx, secret.ID)
			if err != nil {
				return err
			}
			if err := ch.sealWith(rotation.To, secret.ID, value); err != nil {
				return err
			}
			rotation.Secrets++
		}
		ch.subject = rotation.To
		ch.record(fmt.Sprintf("secrets sealed anew: %d; the key before was %s", rotation.Secrets, rotation.From))
		return nil
	})
	return rotation, err
}

func (ch *change) sealWith(keyID, secretID string, value []byte) error {
	sealed, err := ch.center.keys.SealWith(keyID, secretID, value)
	if err == nil {
		store.Secrets.Put(ch.Tx, store.Secret{ID: secretID, Sealed: sealed})
	}
	return err
}
