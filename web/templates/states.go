package templates

import (
	"context"

	"github.com/cfgnode/configcenter/internal/model"
)

// Standing is a server's state as the console tells it: a model.State, or offline.
type Standing model.State

const offline Standing = "offline"

// StandingOf returns the one of model.Counts that a server is counted in.
func StandingOf(server model.ServerStatus) Standing {
	if server.State == model.Unknown && !server.Online {
		return offline
	}
	return Standing(server.State)
}

func (s Standing) text(ctx context.Context) string { return t(ctx, "state_"+string(s)) }

func (s Standing) tone() string {
	switch model.State(s) {
	case model.Current:
		return "good"
	case model.Behind:
		return "warn"
	case model.Rejected:
		return "bad"
	case model.Unknown:
		return "info"
	}
	return "idle"
}

// share is the servers in one state. Start counts those in the shares before it.
type share struct {
	State        Standing
	Count, Start int
}

func shares(counts model.Counts) []share {
	all := []share{
		{State: Standing(model.Current), Count: counts.Current},
		{State: Standing(model.Behind), Count: counts.Behind},
		{State: Standing(model.Rejected), Count: counts.Rejected},
		{State: Standing(model.Unknown), Count: counts.Unknown},
		{State: offline, Count: counts.Offline},
	}
	for i := 1; i < len(all); i++ {
		all[i].Start = all[i-1].Start + all[i-1].Count
	}
	return all
}
