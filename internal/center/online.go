package center

import (
	"context"
	"fmt"
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
)

// OnlineLists returns the lists that the app's releases in force get from online.
func (c *Center) OnlineLists(ctx context.Context, caller model.Caller, id model.AppID) ([]model.OnlineList, error) {
	return readApp(ctx, c, caller, id, func(tx *store.Tx, _ model.App) ([]model.OnlineList, error) {
		current, err := c.targets.Target(ctx, tx, id)
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(store.OnlineLists.List(tx, id), func(list model.OnlineList) bool {
			return !follows(current, list.Of) || !caller.Is(model.Viewer, list.Of)
		}), nil
	})
}

func follows(current *target.Target, app model.AppID) bool {
	return slices.ContainsFunc([]*target.Version{current.Live, current.Rolling}, func(version *target.Version) (found bool) {
		if version != nil {
			_, found = version.Content.Online[app]
		}
		return found
	})
}

// startFollowing stores the first lists that a candidate was checked with.
func (ch *change) startFollowing(candidate candidate) {
	for other, servers := range candidate.overlay.Online {
		if _, followed := candidate.current.Overlay.Online[other]; !followed {
			store.OnlineLists.Put(ch.Tx, model.OnlineList{App: ch.on, Of: other, Servers: append([]model.Server{}, servers...), ChangedAt: ch.now})
		}
	}
}

// dropOverlay removes an app's overrides and online lists.
func (ch *change) dropOverlay(app model.AppID) {
	for _, override := range store.Overrides.List(ch.Tx, app) {
		store.Overrides.Delete(ch.Tx, app, override.Key())
	}
	for _, list := range store.OnlineLists.List(ch.Tx, app) {
		store.OnlineLists.Delete(ch.Tx, app, string(list.Of))
	}
}

// Followers returns the online lists that follow an app.
func (p Publishing) Followers(ctx context.Context, of model.AppID) ([]model.OnlineList, error) {
	return peek(ctx, p.center, func(tx *store.Tx) ([]model.OnlineList, error) { return tx.Followers(of), nil })
}

// SettleOnline moves one follower's list on to the settled servers of the app that has the given
// settings, unless the last list has to stay. It reports whether it journaled anything.
func (p Publishing) SettleOnline(ctx context.Context, last model.OnlineList, of model.Settings, servers []model.Server) (bool, error) {
	if last.Kept == "" && slices.EqualFunc(servers, last.Servers, model.Server.Equal) {
		return false, nil
	}
	c := p.center
	next, err := peek(ctx, c, func(tx *store.Tx) (*model.OnlineList, error) { return c.nextList(ctx, tx, last, of, servers) })
	if err != nil || next != nil && next.Kept != "" && next.Kept == last.Kept {
		return false, err
	}
	r := request{model.SystemCaller("online"), model.Releaser, last.App, "online.update", string(last.Of)}
	return true, c.writeApp(ctx, r, func(ch *change, app *model.App) error {
		return ch.withHolds(ctx, app, func(before *target.Target) error {
			if !follows(before, last.Of) {
				store.OnlineLists.Delete(ch.Tx, last.App, string(last.Of))
				ch.recordAs("online.end", ch.subject, "no release in force follows it")
				return nil
			}
			if next == nil {
				return nil
			}
			store.OnlineLists.Put(ch.Tx, *next)
			if next.Kept != "" {
				ch.action = "online.keep"
			}
			ch.recordChurn(of, next.Kept, listEdit(last.Servers, next.Servers))
			return nil
		})
	})
}

// nextList returns what follows last, or nil if nothing needs the list any more.
func (c *Center) nextList(ctx context.Context, tx *store.Tx, last model.OnlineList, of model.Settings, servers []model.Server) (*model.OnlineList, error) {
	current, err := c.targets.Target(ctx, tx, last.App)
	if err != nil || !follows(current, last.Of) {
		return nil, err
	}
	if len(servers) < min(of.LeastOnline(), len(last.Servers)) {
		last.Kept = fmt.Sprintf("%s has fewer servers online than its minimum of %d", last.Of, of.LeastOnline())
		return &last, nil
	}
	// Holds cover only the live release: a member for which the new one failed would fall back to it.
	if rolling := current.Rolling; rolling != nil {
		version, err := c.targets.Version(tx, last.App, rolling.Release, rolling.Content, current.Overlay.Following(last.Of, servers))
		if err != nil {
			return nil, err
		}
		for _, assignment := range current.Servers {
			if !assignment.Member || !assignment.Next.Exists() {
				continue
			}
			if problems := version.Set.Check(assignment.Server).Errors; len(problems) > 0 {
				last.Kept = fmt.Sprintf("release %d, which is rolling out, fails with the new list: %s", rolling.Release, problems[0])
				return &last, nil
			}
		}
	}
	return &model.OnlineList{App: last.App, Of: last.Of, Servers: servers, ChangedAt: now()}, nil
}

// listEdit names the servers that left a list and those that joined it.
func listEdit(before, after []model.Server) model.Edit {
	describe := func(list, other []model.Server) string {
		known := make(map[string]model.Server, len(other))
		for _, server := range other {
			known[server.ID] = server
		}
		var only []model.Member
		for _, server := range list {
			if !server.Equal(known[server.ID]) {
				only = append(only, model.Member{ID: server.ID})
			}
		}
		if len(only) == 0 {
			return fmt.Sprint(len(list))
		}
		return fmt.Sprintf("%d, with %s", len(list), memberList(only))
	}
	return model.Edit{Kind: model.ValueEdit, Name: "servers", Before: describe(before, after), After: describe(after, before)}
}
