package model

import (
	"cmp"
	"time"
)

// The defaults of the settings for fleets that change.
const (
	DefaultOnlineSettle = 3 * time.Second
	MinOnlineSettle     = 100 * time.Millisecond
	// DefaultPodRetirement is how long an ephemeral app keeps a server that went away with no clean exit.
	DefaultPodRetirement = 10 * time.Minute
)

// OnlineList is the settled answer that one app's templates get from online.
type OnlineList struct {
	App AppID `json:"app"`
	// Of is the app whose servers these are.
	Of        AppID     `json:"of"`
	Servers   []Server  `json:"servers"`
	ChangedAt time.Time `json:"changed_at"`
	// Kept says why the list has stopped following the servers, if it has.
	Kept string `json:"kept,omitempty"`
}

// SettlingTime is how long a server must have come or gone before the app's online list follows.
func (s Settings) SettlingTime() time.Duration {
	return cmp.Or(time.Duration(s.OnlineSettle), DefaultOnlineSettle)
}

// LeastOnline is the size below which the app's online list does not shrink.
func (s Settings) LeastOnline() int {
	if s.OnlineMinimum == nil {
		return 1
	}
	return *s.OnlineMinimum
}

// Retirement is how long the server may stay offline before it is retired; zero for ever.
func (s Settings) Retirement(server ServerRecord) time.Duration {
	switch {
	case server.Reported == nil:
		return 0
	case s.RetireAfter == 0 && s.Ephemeral && server.Declared == nil:
		return DefaultPodRetirement
	}
	return time.Duration(s.RetireAfter)
}

func (s Settings) validateOnline() error {
	switch {
	case s.LeastOnline() < 0:
		return Errorf(Invalid, "online_minimum cannot be negative")
	case s.SettlingTime() < MinOnlineSettle:
		return Errorf(Invalid, "online_settle must be at least %s", MinOnlineSettle)
	}
	return nil
}
