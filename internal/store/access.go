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
}

// SignOut marks a sign-in as ended, until it would have expired anyway.
type SignOut struct {
	ID        string    `json:"id"`
	ExpiresAt time.Time `json:"expires_at"`
}

// The journaled tables of access.
var (
	Users    = newTable("users", func(u User) (model.AppID, string) { return Global, u.Name })
	SignOuts = newTable("sign_outs", func(s SignOut) (model.AppID, string) { return Global, s.ID })
)
