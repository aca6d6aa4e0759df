package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cfgnode/configcenter/internal/wire"
	"github.com/cfgnode/configcenter/internal/zkconn"
)

var (
	errNoApp      = errors.New("the app does not exist in ZooKeeper yet")
	errNoManifest = errors.New("cfg_node does not hold a center's manifest")
	errOvertaken  = errors.New("a node changed while the others were read")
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

// reader finds consistent offers. It watches every node that it reads, and ZooKeeper sends a watch's
// event before any reply that shows a later state. So while no watch has fired, all that it has read
// is of one moment. This ignores the manifest's generation, and makes progress however fast other servers join.
type reader struct {
	app     wire.AppPath
	names   []string // empty for all files
	watcher *zkconn.Watcher

	serverID string
	last     survey
	held     map[string]content // by path, so that unchanged files are not fetched again
	parts    map[string][]byte  // of the last offer, by hash
	// watched is set while all that could change last has a watch, or one that has fired.
	watched bool
	// watchManifest is set only while the manifest and the nodes disagree,
	// because every server that joins changes the manifest.
	watchManifest bool
}

// read returns the current offer, or errOvertaken, and leaves watches on all that could change it.
// changed names the nodes whose watches have fired.
func (r *reader) read(ctx context.Context, session *zkconn.Session, serverID string, changed []string) (offer, error) {
	if serverID != r.serverID {
		r.serverID, r.last, r.watched = serverID, survey{}, false
	}
	// An ordinary edit costs one read for each node that it changed.
	for edit := r.watched && len(changed) > 0 && !slices.Contains(changed, r.app.Config()); ; edit = false {
		var err error
		if edit {
			err = r.readNodes(ctx, session, r.last.versions, changed, nil)
		} else {
			err = r.surveyAll(ctx, session)
		}
		for paths := r.unfetched(); err == nil && len(paths) > 0; paths = r.unfetched() {
			err = r.readNodes(ctx, session, r.last.versions, paths, nil)
		}
		if err == nil && r.watcher.Fired() {
			r.watched = edit
			return offer{}, errOvertaken
		}
		watchedManifest := r.watchManifest
		r.watchManifest = err != nil || !r.manifestMatchesNodes()
		r.watched = !r.watchManifest
		switch {
		case !watchedManifest && r.watchManifest && (err == nil || errors.Is(err, errNoApp) || errors.Is(err, errNoManifest)):
			continue
		case err != nil:
			return offer{}, err
		}
		return r.offer(ctx, session)
	}
}

// surveyAll surveys the files that are wanted, which the survey itself may be the first to name.
func (r *reader) surveyAll(ctx context.Context, session *zkconn.Session) error {
	for {
		names := r.wanted()
		current, err := r.survey(ctx, session, names)
		if err != nil {
			return err
		}
		if r.last = current; slices.Equal(names, r.wanted()) {
			return nil
		}
	}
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
			if !exists {
				continue
			}
			held := r.held[path]
			if held.version != version {
				paths = append(paths, path)
			} else if needed[path] = held; !inherits(held.data) {
				break
			}
		}
	}
	r.held = needed
	return paths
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

// survey sends all its requests at once, so it takes one round trip. Of a file's node that it has
// not seen before it asks for the content too, since most servers need that.
func (r *reader) survey(ctx context.Context, session *zkconn.Session, names []string) (survey, error) {
	var fetch, stat []string
	for _, name := range names {
		for _, path := range r.paths(name) {
			if _, seen := r.last.versions[path]; !seen && path == r.app.File(name) {
				fetch = append(fetch, path)
			} else {
				stat = append(stat, path)
			}
		}
	}
	var (
		requests                 sync.WaitGroup
		manifestErr, childrenErr error
		manifestWatcher          *zkconn.Watcher
	)
	result := survey{versions: map[string]version{}}
	if len(r.names) == 0 {
		requests.Go(func() { result.children, _, childrenErr = session.ChildrenW(ctx, r.app.Config(), r.watcher) })
	}
	if r.watchManifest {
		manifestWatcher = r.watcher
	}
	requests.Go(func() { result.manifest, manifestErr = readManifest(ctx, session, r.app, manifestWatcher) })
	nodeErr := r.readNodes(ctx, session, result.versions, fetch, stat)
	requests.Wait()
	return result, cmp.Or(manifestErr, childrenErr, nodeErr)
}

// readNodes watches nodes and enters their versions, all at once. It also holds the content of those in fetch.
func (r *reader) readNodes(ctx context.Context, session *zkconn.Session, versions map[string]version, fetch, stat []string) error {
	paths := slices.Concat(fetch, stat)
	nodes, errs := make([]content, len(paths)), make([]error, len(paths))
	var requests sync.WaitGroup
	for i, path := range paths {
		if request := func() { nodes[i], errs[i] = r.readNode(ctx, session, path, i < len(fetch)) }; i < len(paths)-1 {
			requests.Go(request)
		} else {
			request()
		}
	}
	requests.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	for i, path := range paths {
		if nodes[i].version == (version{}) {
			delete(versions, path)
		} else if versions[path] = nodes[i].version; i < len(fetch) {
			r.held[path] = nodes[i]
		}
	}
	return nil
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
	case json.Unmarshal(data, &manifest) != nil && !manifest.Newer():
		return manifest, errNoManifest
	case manifest.Newer():
		return manifest, fmt.Errorf("%w: %w", errNoManifest, wire.ErrUnknownControl)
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
