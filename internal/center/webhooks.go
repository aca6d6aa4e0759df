package center

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/cfgnode/configcenter/internal/audit"
	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
)

const maxWebhooks = 50

// Webhooks lists the webhooks by name.
func (c *Center) Webhooks(ctx context.Context, caller model.Caller) ([]model.Webhook, error) {
	return read(ctx, c, request{caller, model.Administrator, model.Everything, "webhook.read", ""}, func(tx *store.Tx) ([]model.Webhook, error) {
		webhooks := []model.Webhook{}
		for _, row := range store.Webhooks.List(tx, store.Global) {
			webhooks = append(webhooks, row.Webhook)
		}
		return webhooks, nil
	})
}

// PutWebhook creates or changes a webhook. For a new one it returns the signing secret, which is shown only then.
func (c *Center) PutWebhook(ctx context.Context, caller model.Caller, name string, spec model.WebhookSpec) (secret string, err error) {
	err = c.write(ctx, request{caller, model.Administrator, model.Everything, "webhook.set", name}, func(ch *change) error {
		if err := cmp.Or(model.CheckName("webhook name", name), spec.Validate()); err != nil {
			return err
		}
		row, exists := store.Webhooks.Get(ch.Tx, store.Global, name)
		if secret = ""; !exists {
			if store.Webhooks.Count(ch.Tx, store.Global) >= maxWebhooks {
				return model.Errorf(model.TooLarge, "there can be at most %d webhooks", maxWebhooks)
			}
			key := []byte(rand.Text())
			row.SecretID, secret = rand.Text(), "whsec_"+base64.StdEncoding.EncodeToString(key)
			store.Secrets.Put(ch.Tx, store.Secret{ID: row.SecretID, Sealed: c.keys.Seal(row.SecretID, key)})
			if row.After, err = audit.LastID(ctx, ch.SQL()); err != nil {
				return err
			}
		}
		row.Name, row.WebhookSpec, row.Error = name, spec, ""
		store.Webhooks.Put(ch.Tx, row)
		// The rest of the URL often is a token.
		address, _ := url.Parse(spec.URL)
		ch.record("", valueEdit("webhook", nil, &model.WebhookSpec{URL: address.Scheme + "://" + address.Host, Pattern: spec.Pattern, Topics: spec.Topics}))
		return nil
	})
	return secret, err
}

// DeleteWebhook removes a webhook, and drops what it had yet to deliver.
func (c *Center) DeleteWebhook(ctx context.Context, caller model.Caller, name string) error {
	return c.write(ctx, request{caller, model.Administrator, model.Everything, "webhook.delete", name}, func(ch *change) error {
		row, exists := store.Webhooks.Get(ch.Tx, store.Global, name)
		if !exists {
			return model.Errorf(model.NotFound, "there is no webhook %.80s", name)
		}
		store.Webhooks.Delete(ch.Tx, store.Global, name)
		store.Secrets.Delete(ch.Tx, store.Global, row.SecretID)
		ch.record("")
		return nil
	})
}

// WebhookCall is the next event that one webhook is owed.
type WebhookCall struct {
	model.Webhook
	Key   []byte
	Event model.Event
}

// WebhookCalls returns what each webhook is owed next. The audit log is their queue, so a
// new publisher goes on where the last one stopped. skip has, for each webhook, a record up
// to which it is known to want nothing; WebhookCalls moves it forward.
func (p Publishing) WebhookCalls(ctx context.Context, skip map[string]int64) (calls []WebhookCall, err error) {
	err = p.center.store.View(ctx, func(tx *store.Tx) error {
		for _, row := range store.Webhooks.List(tx, store.Global) {
			event, err := nextNews(ctx, tx, row, skip)
			if err != nil {
				return err
			}
			if event.ID == 0 {
				continue
			}
			key, err := p.center.targets.OpenSecret(tx, row.SecretID)
			if err != nil {
				return err
			}
			calls = append(calls, WebhookCall{row.Webhook, key, event})
		}
		return nil
	})
	return calls, err
}

func nextNews(ctx context.Context, tx *store.Tx, row store.Webhook, skip map[string]int64) (model.Event, error) {
	for {
		events, err := audit.After(ctx, tx.SQL(), max(row.After, skip[row.Name]), slices.Collect(maps.Keys(model.TopicOf)))
		if len(events) == 0 {
			return model.Event{}, err
		}
		for _, event := range events {
			if row.Wants(event) {
				return event, nil
			}
			skip[row.Name] = event.ID
		}
	}
}

// NoteWebhookCall journals how a call went. With a failure and no giveUp it stays owed.
func (p Publishing) NoteWebhookCall(ctx context.Context, call WebhookCall, failure error, giveUp bool) error {
	return p.center.replica.Commit(ctx, func(tx *store.Tx) error {
		row, exists := store.Webhooks.Get(tx, store.Global, call.Name)
		if !exists || row.After >= call.Event.ID {
			return nil
		}
		if failure == nil {
			row.After, row.Error, row.DeliveredAt = call.Event.ID, "", now()
		} else if row.Error = shorten(failure.Error()); giveUp {
			row.After = call.Event.ID
			event := request{model.SystemCaller("webhook"), "", model.Everything, "webhook.fail", row.Name}.event()
			event.Message = "gave up on audit record " + strconv.FormatInt(row.After, 10) + ": " + row.Error
			tx.Audit(event)
		}
		store.Webhooks.Put(tx, row)
		return nil
	})
}

// NoteFailure audits, once for each live release, that a server refuses it. A rollout has its own record.
func (p Publishing) NoteFailure(ctx context.Context, view *fleet.View) error {
	live := view.Target.App.Live
	if view.Target.App.FailedRelease == live {
		return nil
	}
	refusing, found := view.FirstRefusal()
	if !found {
		return nil
	}
	r := request{model.SystemCaller("fleet"), model.Releaser, view.Target.App.ID, "release.fail", strconv.Itoa(live)}
	return p.center.writeApp(ctx, r, func(ch *change, app *model.App) error {
		if app.Live == live && app.FailedRelease != live {
			app.FailedRelease = live
			ch.record(failureReason([]model.Failure{{Server: refusing.ID, Verdict: model.VerdictRefused, Detail: refusing.Error}}))
		}
		return nil
	})
}
