package model

import "time"

// User is a person who can sign in.
type User struct {
	Name      string    `json:"name"`
	Grants    []Grant   `json:"grants"`
	Disabled  bool      `json:"disabled,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}
