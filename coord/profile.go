package coord

import (
	"cmp"
	"time"

	"github.com/cfgnode/configcenter/internal/wire"
)

const (
	defaultStatusInterval = 5 * time.Second
	maxStatus             = 16 << 10
)

// Profile is how a candidate or a member describes itself. The zero value is usable.
type Profile struct {
	// ID should differ between processes. The default is "hostname:pid".
	ID string
	// Name is for people.
	Name string
	// Status, when set, is called for each write of the node, from another goroutine.
	// Its result is cut off at 16 KiB.
	Status func() string
	// StatusInterval is the time between those writes. The default is 5 seconds.
	StatusInterval time.Duration
}

func (p Profile) withDefaults() Profile {
	p.ID = cmp.Or(p.ID, processID())
	if p.StatusInterval <= 0 {
		p.StatusInterval = defaultStatusInterval
	}
	return p
}

func (p Profile) participant() wire.Participant {
	participant := wire.Participant{ID: p.ID, Name: p.Name}
	if p.Status != nil {
		status := p.Status()
		participant.Status = status[:min(len(status), maxStatus)]
	}
	return participant
}

// Member is a process as it last described itself.
type Member struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitempty"`
	Status string `json:"status,omitempty"`
}

func memberOf(data []byte) Member {
	p := wire.ParticipantOf(data)
	return Member{ID: p.ID, Name: p.Name, Status: p.Status}
}
