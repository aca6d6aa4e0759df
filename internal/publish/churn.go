package publish

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
)

const (
	// exitsEvery is how long exit marks pile up, so that one journal entry retires many servers.
	exitsEvery = time.Second
	// tallyEvery is how often an ephemeral app's churn is summed up in the audit log.
	tallyEvery = time.Hour
)

// churn is what an appLoop remembers of servers that come and go.
type churn struct {
	settler fleet.Settler
	// nextLists is the earliest time at which the followers' lists may change again.
	nextLists time.Time
	// exits has the marks whose process was gone at the last look, and whether their server has been dealt with.
	exits     map[string]bool
	nextExits time.Time
}

// followOnline moves the lists of the apps that follow this one.
func (l *appLoop) followOnline(ctx context.Context, view *fleet.View) (busy bool, err error) {
	followers, err := l.door.Followers(ctx, l.app)
	if err != nil || len(followers) == 0 {
		l.settler = fleet.Settler{}
		return false, err
	}
	now, settings := time.Now(), view.Target.App.Settings
	ready, unsettled := l.settler.Observe(view, now)
	if !ready || now.Before(l.nextLists) {
		return true, nil
	}
	var faults []error
	for _, last := range followers {
		wrote, err := l.door.SettleOnline(ctx, last, settings, l.settler.List(last.Servers))
		if faults = append(faults, err); wrote {
			l.nextLists = now.Add(settings.SettlingTime())
		}
	}
	return unsettled, errors.Join(faults...)
}

// takeExits retires the servers of an ephemeral app that exited cleanly, and removes the marks that nothing
// needs any more. A mark waits one round, in which a pod's sidecar can take over from its init container.
func (l *appLoop) takeExits(ctx context.Context, view *fleet.View) (busy bool, err error) {
	if time.Now().Before(l.nextExits) || view.Presence.Since.IsZero() {
		return len(view.Presence.Exits) > 0, nil
	}
	var ripe, spent []string
	exits := map[string]bool{}
	for instance := range view.Presence.Exits {
		if view.Presence.Processes[instance] != nil {
			continue
		}
		done, seen := l.exits[instance]
		if exits[instance] = seen; seen && !done {
			ripe = append(ripe, instance)
		}
		if seen && !view.Target.Instances[instance] {
			spent = append(spent, instance)
		}
	}
	if view.Target.App.Settings.Ephemeral && len(ripe) > 0 {
		servers, err := l.tree.ExitedServers(ctx, ripe)
		if err == nil {
			err = l.door.RetireExited(ctx, view, servers)
		}
		if err != nil {
			return false, err
		}
	}
	if l.exits = exits; len(exits) > 0 {
		l.nextExits = time.Now().Add(exitsEvery)
	}
	return slices.Contains(slices.Collect(maps.Values(exits)), false), l.tree.RemoveClientNodes(ctx, nil, spent)
}

// expireOverrides ends the overrides whose time is up, and notes when the next one's is.
func (l *appLoop) expireOverrides(ctx context.Context, view *fleet.View) error {
	l.nextExpiry = time.Time{}
	if overrides := view.Target.Overlay.Overrides; len(overrides) > 0 {
		l.nextExpiry = slices.MinFunc(overrides, func(a, b model.Override) int { return a.ExpiresAt.Compare(b.ExpiresAt) }).ExpiresAt
	}
	if l.nextExpiry.IsZero() || time.Now().Before(l.nextExpiry) {
		return nil
	}
	return l.door.ExpireOverrides(ctx, l.app)
}
