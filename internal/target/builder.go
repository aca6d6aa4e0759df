package target

import (
	"context"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cfgnode/configcenter/internal/keyring"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render"
	"github.com/cfgnode/configcenter/internal/store"
)

// Compiled contents are kept, this many in all and of one app. A Set remembers its checks,
// so a release that follows its plan renders nothing again.
const (
	keptSets       = 64
	keptSetsPerApp = 4
)

// inputs are the tables that a Target is made from.
var inputs = []string{store.Apps.Name(), store.Servers.Name(), store.Steps.Name(), store.Overrides.Name(), store.OnlineLists.Name()}

// Builder makes Targets, and keeps each app's latest.
type Builder struct {
	keys *keyring.Keyring
	sets *lru.Cache[string, *render.Set]
	apps sync.Map // model.AppID to *latest
}

type latest struct {
	sync.Mutex
	target *Target
}

// NewBuilder returns a Builder that opens secrets with keys.
func NewBuilder(keys *keyring.Keyring) *Builder {
	sets, _ := lru.New[string, *render.Set](keptSets) // it fails only for a size below 1
	return &Builder{keys: keys, sets: sets}
}

// Revision returns what the app's Target would have as its Revision.
func Revision(tx *store.Tx, app model.AppID) int64 { return tx.Revision(app, inputs...) }

// Target returns what the app's servers should have in the state that tx sees.
func (b *Builder) Target(ctx context.Context, tx *store.Tx, id model.AppID) (*Target, error) {
	entry, _ := b.apps.LoadOrStore(id, &latest{target: &Target{}})
	cached := entry.(*latest)
	cached.Lock()
	defer cached.Unlock()
	if cached.target.Era != tx.Era() {
		cached.target = &Target{}
	}
	revision := Revision(tx, id)
	if revision != 0 && revision == cached.target.Revision {
		return cached.target, nil
	}
	for _, version := range []*Version{cached.target.Live, cached.target.Rolling} {
		if version != nil {
			b.keep(id, version)
		}
	}
	target, err := b.build(ctx, tx, id, cached.target)
	if err != nil {
		return nil, err
	}
	if target.Revision, target.Era = revision, tx.Era(); revision > cached.target.Revision {
		cached.target = target
	}
	return target, nil
}

func (b *Builder) build(ctx context.Context, tx *store.Tx, id model.AppID, last *Target) (*Target, error) {
	app, _ := store.Apps.Get(tx, store.Global, string(id))
	target := &Target{App: app, roster: last.roster, Instances: map[string]bool{}}
	if revision := tx.Revision(id, store.Servers.Name()); revision == 0 || revision != last.roster.revision {
		target.roster = newRoster(revision, store.Servers.List(tx, id))
	}
	assignments := make([]Assignment, len(target.roster.records))
	target.Servers = make([]*Assignment, len(assignments))
	for i, record := range target.roster.records {
		assignments[i] = Assignment{Record: record, Server: target.roster.facts[i]}
		target.Servers[i] = &assignments[i]
	}
	target.Overlay = Overlay{Overrides: store.Overrides.List(tx, id), Online: map[model.AppID][]model.Server{}, servers: target.Servers}
	for _, list := range store.OnlineLists.List(tx, id) {
		target.Overlay.Online[list.Of] = list.Servers
	}
	var err error
	if target.Live, err = b.check(ctx, tx, target, app.Live, func(a *Assignment, result Result, problems []model.Problem) {
		a.Stable, a.Problems = result, problems
	}); err != nil {
		return nil, err
	}
	if target.Rolling, err = b.check(ctx, tx, target, app.Rolling, func(a *Assignment, result Result, _ []model.Problem) {
		a.Next = result
	}); err != nil {
		return nil, err
	}
	for _, step := range store.Steps.WithPrefix(tx, id, store.NumberKey(app.Rolling)) {
		for _, member := range step.Members {
			if assignment := target.Server(member.ID); assignment != nil {
				assignment.Member = true
			}
			for _, instance := range member.Instances {
				target.Instances[instance] = true
			}
		}
	}
	if err := b.applyHolds(tx, target); err != nil {
		return nil, err
	}
	return target, tx.Err()
}

// check checks one release for every server, and hands each outcome to assign.
func (b *Builder) check(ctx context.Context, tx *store.Tx, target *Target, release int,
	assign func(*Assignment, Result, []model.Problem),
) (*Version, error) {
	if release == 0 {
		return nil, nil
	}
	version, err := b.Version(tx, target.App.ID, release, tx.ReleaseContent(target.App.ID, release), target.Overlay)
	if err != nil {
		return nil, err
	}
	outcomes, err := version.Set.CheckAll(ctx, target.Facts())
	for i, outcome := range outcomes {
		assignment := target.Servers[i]
		assign(assignment, version.result(assignment.Server, outcome), outcome.Errors)
	}
	return version, err
}

func (v *Version) result(server model.Server, outcome render.Outcome) Result {
	if len(outcome.Errors) > 0 {
		return Result{}
	}
	return Result{Version: v, Server: server, Files: outcome.Files}
}

// applyHolds gives each server for which the live release fails its last good result.
func (b *Builder) applyHolds(tx *store.Tx, target *Target) error {
	versions := map[string]*Version{}
	for _, assignment := range target.Servers {
		hold := assignment.Record.Held
		if hold == nil || assignment.Problems == nil {
			continue
		}
		if versions[hold.Content] == nil {
			version, err := b.Version(tx, target.App.ID, hold.Release, tx.Content(hold.Content), Overlay{})
			if err != nil {
				return err
			}
			versions[hold.Content] = version
		}
		version := versions[hold.Content]
		assignment.Stable = version.result(hold.Server, version.Set.Check(hold.Server))
	}
	return nil
}

// Version compiles content under overlay, or finds it compiled. release only labels the result.
func (b *Builder) Version(tx *store.Tx, app model.AppID, release int, content model.Content, overlay Overlay) (*Version, error) {
	version := &Version{Release: release, Content: content, Digest: store.Digest(content)}
	rendered, differs := overlay.over(content)
	digest := version.Digest
	if differs {
		digest = store.Digest(rendered)
	}
	version.Rendered, version.key = rendered, string(app)+" "+string(deliveryOf(tx, app))+" "+digest
	if set, found := b.sets.Get(version.key); found {
		version.Set = set
		return version, tx.Err()
	}
	input, err := b.Input(tx, app, version.Rendered)
	if err != nil {
		return nil, err
	}
	version.Set = render.Compile(input)
	b.keep(app, version)
	return version, nil
}

func (b *Builder) keep(app model.AppID, version *Version) {
	b.sets.Add(version.key, version.Set)
	oldestFirst := slices.DeleteFunc(b.sets.Keys(), func(key string) bool { return !strings.HasPrefix(key, string(app)+" ") })
	for _, key := range oldestFirst[:max(0, len(oldestFirst)-keptSetsPerApp)] {
		b.sets.Remove(key)
	}
}

func deliveryOf(tx *store.Tx, id model.AppID) model.Delivery {
	app, _ := store.Apps.Get(tx, store.Global, string(id))
	return app.Settings.Delivery
}

// Input loads content's files and opens its secrets.
func (b *Builder) Input(tx *store.Tx, app model.AppID, content model.Content) (render.Input, error) {
	input := render.Input{
		App: app, Delivery: deliveryOf(tx, app), Files: tx.Sources(content.Files), Snippets: tx.Sources(content.Snippets),
		Variables: slices.Clone(content.Variables), Servers: content.Servers, Peers: content.Peers, Online: content.Online,
	}
	for i, variable := range input.Variables {
		if variable.Secret {
			value, err := b.OpenSecret(tx, variable.SecretID)
			if err != nil {
				return input, err
			}
			input.Variables[i].Value = value
		}
	}
	return input, tx.Err()
}

// OpenSecret returns a secret's value.
func (b *Builder) OpenSecret(tx *store.Tx, id string) (model.Value, error) {
	secret, _ := store.Secrets.Get(tx, store.Global, id)
	value, err := b.keys.Open(id, secret.Sealed)
	if err != nil {
		return nil, model.Errorf(model.Unavailable, "a secret cannot be decrypted: check this center's --key-file").Because(err)
	}
	return value, nil
}
