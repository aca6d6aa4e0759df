package store

import "github.com/cfgnode/configcenter/internal/model"

// Webhook is a webhook with what only the center needs.
type Webhook struct {
	model.Webhook
	// SecretID names the signing secret in Secrets.
	SecretID string `json:"secret_id"`
	// After is the last audit record that was delivered or given up.
	After int64 `json:"after"`
}

// Webhooks is the journaled table of webhooks.
var Webhooks = newTable("webhooks", func(w Webhook) (model.AppID, string) { return Global, w.Name })
