package zksync

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/notify"
	"github.com/cfgnode/configcenter/internal/wire"
	"github.com/cfgnode/configcenter/internal/zkconn"
)

const (
	// maxProcesses bounds the status nodes of one app that are read.
	maxProcesses = 2 * model.MaxServersPerApp
	// vanishedMemory is how long the time of a status node's removal is remembered.
	vanishedMemory = time.Minute
	// Reports pile up between rounds, the longer the more processes there are, as a round copies an app's picture.
	observerPause   = 10 * time.Millisecond
	pausePerProcess = 20 * time.Microsecond
)

// Process is one status node.
type Process struct {
	Instance string
	wire.Report
	// Fault is why the node could not be read as a report.
	Fault string
	// Order rises with the time of registration.
	Order int64
	// Seen is when the node began to be observed without a break.
	Seen time.Time
}

// Removal is the end of a status node.
type Removal struct {
	ServerID string
	At       time.Time // when it was missed
}

// Presence is what one app's status nodes said at one moment. It is never changed.
type Presence struct {
	Processes map[string]*Process
	// Exits has the instances that left an exit mark.
	Exits map[string]bool
	// Vanished has the recently removed status nodes, by instance.
	Vanished map[string]Removal
	// Since is when the app began to be observed without a break. It is zero while the picture is stale.
	Since time.Time
}

// Observer follows the status nodes of the apps that it is told to track.
type Observer struct {
	layout  Layout
	conn    *zkconn.Conn
	changed *notify.Hub
	log     *slog.Logger
	retrack chan struct{}

	mu       sync.Mutex
	tracked  []model.AppID
	presence map[model.AppID]Presence
}

// NewObserver returns an Observer that publishes an app's id on changed when its picture changes.
func NewObserver(layout Layout, conn *zkconn.Conn, changed *notify.Hub, log *slog.Logger) *Observer {
	return &Observer{
		layout: layout, conn: conn, changed: changed, log: log,
		retrack: make(chan struct{}, 1), presence: map[model.AppID]Presence{},
	}
}

// Track replaces the list of apps to follow.
func (o *Observer) Track(apps []model.AppID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tracked = apps
	maps.DeleteFunc(o.presence, func(app model.AppID, _ Presence) bool { return !slices.Contains(apps, app) })
	select {
	case o.retrack <- struct{}{}:
	default:
	}
}

// Presence returns the app's latest picture.
func (o *Observer) Presence(app model.AppID) Presence {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.presence[app]
}

// Run observes until ctx ends.
func (o *Observer) Run(ctx context.Context) {
	watcher := o.conn.NewWatcher()
	defer watcher.Close()
	for ctx.Err() == nil {
		copied, err := o.round(ctx, watcher)
		pause, wake := observerPause+time.Duration(copied)*pausePerProcess, watcher.Wake()
		if err != nil {
			o.log.Debug("could not read the status nodes", "error", err)
			o.markStale()
			pause, wake = 200*time.Millisecond, nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		if wake != nil {
			select {
			case <-ctx.Done():
			case <-wake:
			case <-o.retrack:
			}
		}
	}
}

func (o *Observer) markStale() {
	o.mu.Lock()
	for app, presence := range o.presence {
		presence.Since = time.Time{}
		o.presence[app] = presence
	}
	o.mu.Unlock()
	o.changed.Publish(notify.All)
}

// round reads again whatever has fired, and everything of the apps whose picture is stale.
// It returns the number of processes in the pictures that it replaced.
func (o *Observer) round(ctx context.Context, watcher *zkconn.Watcher) (copied int, err error) {
	paths, everything := watcher.Take()
	if everything {
		o.markStale()
	}
	session, err := o.conn.Session(ctx)
	if err != nil {
		return 0, err
	}
	fired := map[model.AppID][]string{}
	for _, node := range paths {
		parts := strings.SplitN(strings.TrimPrefix(node, wire.AppsPath(o.layout.Root)+"/"), "/", 3)
		app := model.NewAppID(parts[0], parts[1])
		fired[app] = append(fired[app], node)
	}
	o.mu.Lock()
	tracked := o.tracked
	o.mu.Unlock()
	for _, app := range tracked {
		old := o.Presence(app)
		if !old.Since.IsZero() && fired[app] == nil {
			continue
		}
		reader := statusReader{session, watcher, wire.App(o.layout.Root, string(app))}
		presence, err := reader.update(ctx, old, fired[app])
		if err != nil {
			return 0, err
		}
		o.mu.Lock()
		o.presence[app] = presence
		o.mu.Unlock()
		o.changed.Publish(string(app))
		copied += len(presence.Processes)
	}
	return copied, nil
}

type statusReader struct {
	session *zkconn.Session
	watcher *zkconn.Watcher
	app     wire.AppPath
}

func (r statusReader) update(ctx context.Context, old Presence, fired []string) (Presence, error) {
	now := time.Now()
	next := Presence{Processes: map[string]*Process{}, Exits: old.Exits, Vanished: map[string]Removal{}, Since: old.Since}
	if old.Since.IsZero() {
		next.Since, fired = now, []string{r.app.Servers(), r.app.Exits()}
	} else {
		next.Processes = maps.Clone(old.Processes)
	}
	unread, err := r.unread(ctx, next.Processes, fired)
	if err != nil {
		return old, err
	}
	read := make([]*Process, len(unread))
	if err := pipeline(unread, func(i int, instance string) (err error) {
		read[i], err = r.read(ctx, instance)
		return err
	}); err != nil {
		return old, err
	}
	for i, instance := range unread {
		if read[i] == nil {
			delete(next.Processes, instance)
			continue
		}
		read[i].Seen = now
		if known := next.Processes[instance]; known != nil {
			read[i].Seen = known.Seen
		}
		next.Processes[instance] = read[i]
	}

	for instance, removal := range old.Vanished {
		if now.Sub(removal.At) < vanishedMemory {
			next.Vanished[instance] = removal
		}
	}
	// An exit mark is made before its status node goes, so the marks are read after the nodes.
	readExits := slices.Contains(fired, r.app.Exits())
	for instance, process := range old.Processes {
		if next.Processes[instance] == nil {
			next.Vanished[instance], readExits = Removal{process.ServerID, now}, true
		}
	}
	if !readExits {
		return next, nil
	}
	exits, _, err := r.session.ChildrenOrWatch(ctx, r.app.Exits(), r.watcher)
	next.Exits = make(map[string]bool, len(exits))
	for _, instance := range exits {
		next.Exits[instance] = true
	}
	return next, ignore(err, zkconn.ErrNoNode)
}

// unread returns the instances that have changed or appeared. It drops from known those that are no longer listed.
func (r statusReader) unread(ctx context.Context, known map[string]*Process, fired []string) ([]string, error) {
	unread := map[string]bool{}
	for _, node := range fired {
		if path.Dir(node) == r.app.Servers() {
			unread[path.Base(node)] = true
		}
	}
	if slices.Contains(fired, r.app.Servers()) {
		instances, _, err := r.session.ChildrenOrWatch(ctx, r.app.Servers(), r.watcher)
		if ignore(err, zkconn.ErrNoNode) != nil {
			return nil, err
		}
		listed := make(map[string]bool, len(instances))
		for _, instance := range instances {
			listed[instance] = true
			if known[instance] == nil && len(known)+len(unread) < maxProcesses {
				unread[instance] = true
			}
		}
		maps.DeleteFunc(known, func(instance string, _ *Process) bool { return !listed[instance] })
	}
	return slices.Collect(maps.Keys(unread)), nil
}

// read returns nil for a node that is gone or is not ephemeral.
func (r statusReader) read(ctx context.Context, instance string) (*Process, error) {
	data, stat, err := r.session.GetW(ctx, r.app.Status(instance), r.watcher)
	process := &Process{Instance: instance, Order: stat.Czxid}
	switch {
	case errors.Is(err, zkconn.ErrNoAuth):
		process.Fault = "its status node's ACL does not let the center read it"
	case err != nil || stat.EphemeralOwner == 0:
		return nil, ignore(err, zkconn.ErrNoNode)
	case len(data) > wire.MaxReportSize:
		process.Fault = "its report is larger than the limit"
	case json.Unmarshal(data, &process.Report) != nil && !process.Newer():
		process.Report, process.Fault = wire.Report{}, "its status node does not hold a report in JSON"
	case process.Newer():
		process.Report, process.Fault = wire.Report{}, "its report comes from a newer client; upgrade the center"
	}
	return process, nil
}
