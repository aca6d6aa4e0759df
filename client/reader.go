package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cfgnode/configcenter/internal/wire"
	"github.com/cfgnode/configcenter/internal/zkconn"
)

var (
	errNoApp      = errors.New("the app does not exist in ZooKeeper yet")
	errNoManifest = errors.New("cfg_node does not hold a center's manifest")
)

// offer is what the live release holds for one subscription on this server.
type offer struct {
	names   []string // the files asked for, or all that the release lists
	files   fileSet
	deleted []string
	// incomplete says why the offer cannot be used yet.
	incomplete error
}

// version tells one write of a node from any other, also across a wiped ZooKeeper.
// It is zero for a missing node.
type version struct{ zxid, time int64 }

type content struct {
	version version
	data    []byte
	// children is the node's count of them, which for a file that differs per server is the fleet's size.
	children int
}

// survey is one concurrent look at the manifest and at a subscription's nodes.
type survey struct {
	manifest wire.Manifest
	children []string
	versions map[string]version // of the nodes that exist, by path
}

// reader finds consistent offers. When two surveys in a row agree, there was a moment between
// them at which the nodes were all like that. This ignores the manifest's generation,
// so it makes progress however fast other servers join.
type reader struct {
	app     wire.AppPath
	names   []string // empty for all files
	watcher *zkconn.Watcher

	serverID string
	last     survey
	held     map[string]content // by path, so that unchanged files are not fetched again
	parts    map[string][]byte  // of the last offer, by hash
	// watched is set while last is a consistent view, with a watch on all that could change it.
	watched bool
	// watchManifest is set only while the manifest and the nodes disagree,
	// because every server that joins changes the manifest.
	watchManifest bool
}

// read returns the current offer and leaves watches on all that could change it.
// changed names the nodes whose content is likely to be needed.
func (r *reader) read(ctx context.Context, session *zkconn.Session, serverID string, changed []string) (offer, error) {
	if serverID != r.serverID {
		r.serverID, r.last, r.watched = serverID, survey{}, false
	}
	if r.followEdit(ctx, session, changed) {
		return r.offer(ctx, session)
	}
	r.watched = false
	for fetch := changed; ; {
		names := r.wanted()
		previous := r.last
		current, err := r.survey(ctx, session, names, fetch)
		if err == nil {
			r.last = current
			fetch = r.unfetched()
			if len(fetch) > 0 || !slices.Equal(names, r.wanted()) || !r.agreesWith(previous) && !r.isOneNode() {
				continue
			}
		}
		watched := r.watchManifest
		r.watchManifest = err != nil || !r.manifestMatchesNodes()
		switch {
		case !watched && r.watchManifest && (err == nil || errors.Is(err, errNoApp) || errors.Is(err, errNoManifest)):
			continue
		case err != nil:
			return offer{}, err
		}
		r.watched = !r.watchManifest
		return r.offer(ctx, session)
	}
}

// followEdit is the short way for an ordinary edit: it reads only the nodes that changed, and reports
// whether that gave a consistent view. ZooKeeper sends a watch's event before any reply that shows
// a later state, so if no other watch has fired by then, all else is as it was.
func (r *reader) followEdit(ctx context.Context, session *zkconn.Session, changed []string) bool {
	if !r.watched || len(changed) == 0 {
		return false
	}
	for _, path := range changed {
		if _, held := r.held[path]; !held {
			return false
		}
		node, err := r.readNode(ctx, session, path, true)
		if err != nil || node.version == (version{}) {
			return false
		}
		r.held[path], r.last.versions[path] = node, node.version
	}
	return !r.watcher.Fired() && len(r.unfetched()) == 0
}

// fleetSize is about how many servers the app has.
func (r *reader) fleetSize() int {
	size := r.last.manifest.Servers
	for _, node := range r.held {
		size = max(size, node.children)
	}
	return size
}

func (r *reader) wanted() []string {
	if len(r.names) > 0 {
		return r.names
	}
	return r.last.manifest.Files
}

// paths returns the nodes that can hold a file. The first that exists counts.
func (r *reader) paths(name string) []string {
	if r.serverID == "" {
		return []string{r.app.File(name)}
	}
	return []string{r.app.ServerFile(name, r.serverID), r.app.File(name)}
}

// source returns the node that holds a file for this server, or "".
func (r *reader) source(name string) string {
	for _, path := range r.paths(name) {
		if _, exists := r.last.versions[path]; exists {
			return path
		}
	}
	return ""
}

func (r *reader) listed(name string) bool { return slices.Contains(r.last.manifest.Files, name) }

// unfetched returns the nodes whose content is needed and not held, and lets go of all other content.
func (r *reader) unfetched() (paths []string) {
	needed := map[string]content{}
	for _, name := range r.wanted() {
		for _, path := range r.paths(name) {
			version, exists := r.last.versions[path]
			if held := r.held[path]; exists && held.version == version {
				needed[path] = held
			} else if exists {
				paths = append(paths, path)
			}
			if exists && !inherits(r.held[path].data) {
				break
			}
		}
	}
	r.held = needed
	return paths
}

func (r *reader) agreesWith(previous survey) bool {
	return maps.Equal(r.last.versions, previous.versions) &&
		r.last.manifest.Released == previous.manifest.Released &&
		slices.Equal(r.last.manifest.Files, previous.manifest.Files)
}

// isOneNode reports whether the whole offer came from one read, which needs no second survey.
func (r *reader) isOneNode() bool {
	return len(r.names) == 1 && len(r.held) == 1 && r.listed(r.names[0]) && r.source(r.names[0]) == r.paths(r.names[0])[0]
}

func (r *reader) manifestMatchesNodes() bool {
	for _, name := range r.wanted() {
		if r.listed(name) != (r.source(name) != "") {
			return false
		}
	}
	manifest := r.last.manifest
	return manifest.Released && (len(r.names) > 0 || len(r.last.children) == len(manifest.Files))
}

// survey sends all its requests at once, so it takes one round trip.
func (r *reader) survey(ctx context.Context, session *zkconn.Session, names, fetch []string) (survey, error) {
	var (
		requests                 sync.WaitGroup
		mu                       sync.Mutex
		manifestErr, childrenErr error
		nodeErr                  error
	)
	result := survey{versions: map[string]version{}}
	if r.held == nil {
		r.held = map[string]content{}
	}
	for _, name := range names {
		for _, path := range r.paths(name) {
			requests.Go(func() {
				withData := slices.Contains(fetch, path)
				node, err := r.readNode(ctx, session, path, withData)
				mu.Lock()
				defer mu.Unlock()
				nodeErr = cmp.Or(nodeErr, err)
				if node.version != (version{}) {
					result.versions[path] = node.version
				}
				if withData && node.version != (version{}) {
					r.held[path] = node
				}
			})
		}
	}
	if len(r.names) == 0 {
		requests.Go(func() { result.children, _, childrenErr = session.ChildrenW(ctx, r.app.Config(), r.watcher) })
	}
	var watcher *zkconn.Watcher
	if r.watchManifest {
		watcher = r.watcher
	}
	result.manifest, manifestErr = readManifest(ctx, session, r.app, watcher)
	requests.Wait()
	return result, cmp.Or(manifestErr, childrenErr, nodeErr)
}

func (r *reader) readNode(ctx context.Context, session *zkconn.Session, path string, withData bool) (content, error) {
	if !withData {
		_, stat, err := session.ExistsW(ctx, path, r.watcher)
		return content{version: version{stat.Mzxid, stat.Mtime}}, err
	}
	data, stat, err := session.GetOrWatch(ctx, path, r.watcher)
	if errors.Is(err, zkconn.ErrNoNode) {
		return content{}, nil
	} else if err != nil {
		return content{}, err
	}
	return content{version{stat.Mzxid, stat.Mtime}, data, int(stat.NumChildren)}, nil
}

// readManifest also sets a watch, if watcher is not nil.
func readManifest(ctx context.Context, session *zkconn.Session, app wire.AppPath, watcher *zkconn.Watcher) (wire.Manifest, error) {
	var manifest wire.Manifest
	data, _, err := session.GetOrWatch(ctx, app.Config(), watcher)
	switch {
	case errors.Is(err, zkconn.ErrNoNode):
		return manifest, errNoApp
	case err != nil:
		return manifest, err
	case json.Unmarshal(data, &manifest) != nil:
		return manifest, errNoManifest
	}
	for _, name := range manifest.Files {
		if err := checkNodeName("file name", name); err != nil {
			return manifest, fmt.Errorf("%w: %w", errNoManifest, err)
		}
	}
	return manifest, nil
}

func (r *reader) offer(ctx context.Context, session *zkconn.Session) (offer, error) {
	result := offer{names: r.wanted(), files: fileSet{}}
	unpacker := unpacker{app: r.app, session: session, known: r.parts, used: map[string][]byte{}}
	if !r.last.manifest.Released {
		result.incomplete = errors.New("the app has no release in ZooKeeper yet")
		return result, nil
	}
	for _, name := range result.names {
		node, exists := r.held[r.source(name)]
		pieces, control, err := unpacker.unpack(ctx, node.data, r.held[r.app.File(name)].data)
		switch {
		case !r.listed(name) || control == wire.Absent:
			result.deleted = append(result.deleted, name)
		case err != nil:
			return offer{}, fmt.Errorf("%s: %w", name, err)
		case !exists || control == wire.Pending:
			result.incomplete = fmt.Errorf("the center has not made %s for this server; if that lasts, the console says why", name)
		default:
			result.files.add(name, pieces...)
		}
	}
	r.parts = unpacker.used
	return result, nil
}
