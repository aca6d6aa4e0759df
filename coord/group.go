package coord

import "github.com/cfgnode/configcenter/internal/wire"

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
