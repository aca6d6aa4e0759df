package store

import (
	"time"

	"github.com/cfgnode/configcenter/internal/model"
)

// User is a user with what only the center may see.
type User struct {
	model.User
	PasswordHash string `json:"password_hash,omitempty"`
	// Epoch is random, and is part of each sign-in. Changing it ends them all.
	Epoch string `json:"epoch"`
	// LastReset identifies the last reset from a shell, so that none is applied twice.
	LastReset string `json:"last_reset,omitempty"`
	// Subject is the identity provider and its own id for the user.
	Subject string `json:"subject,omitempty"`
}

// Token is an API token with the SHA-256 of its secret.
type Token struct {
	model.Token
	Hash string `json:"hash"`
}

// SignOut marks a sign-in as ended, until it would have expired anyway.
type SignOut struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expires_at"`
}

// The journaled tables of access.
var (
	Users    = newTable("users", func(u User) (model.AppID, string) { return Global, u.Name })
	Tokens   = newTable("tokens", func(t Token) (model.AppID, string) { return Global, t.ID })
	SignOuts = newTable("sign_outs", func(s SignOut) (model.AppID, string) { return Global, s.ID })
)
