package model

import (
	"slices"
	"time"
)

// The limits on overrides.
const (
	DefaultOverrideTime = time.Hour
	MaxOverrideTime     = 7 * 24 * time.Hour
	MaxOverridesPerApp  = 100
)

// Override replaces a variable for a while, with no release. For the servers in its scope it beats
// every released value, however narrow.
type Override struct {
	App AppID `json:"app"`
	Variable
	Reason    string    `json:"reason"`
	By        string    `json:"by"`
	At        time.Time `json:"at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Selects reports whether the override applies to server. A reported label selects no secret.
func (o Override) Selects(server Server) bool {
	if key, value, ok := o.Scope.Label(); ok {
		carried, has := server.Labels[key]
		return has && carried == value && (!o.Secret || !slices.Contains(server.ReportedLabels, key))
	}
	id, ok := o.Scope.Server()
	return !ok || id == server.ID
}

// OverrideRequest asks for an override.
type OverrideRequest struct {
	Value  Value  `json:"value"`
	Reason string `json:"reason"`
	// For is how long it lasts; DefaultOverrideTime if zero.
	For Duration `json:"for,omitempty"`
}
