// Package agent keeps an app's files current on disk, for programs that know nothing of ZooKeeper.
//
// A release is a transaction: stage, check, swap, reload, probe, and on any failure
// put the old files back.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cfgnode/configcenter/client"
	"github.com/cfgnode/configcenter/internal/clienthook"
)

// ErrKeptOld is wrapped by the error of Once when the live release was refused,
// but the last good one is in place.
var ErrKeptOld = errors.New("the last good release is in place, as the live one was refused")

// Agent owns one set of destinations. Only one process at a time can.
type Agent struct {
	config   Config
	log      *slog.Logger
	client   *client.Client
	store    *store
	commands *runner

	mu      sync.Mutex // held for a whole transaction
	state   state
	current client.Files // the release in use
	drifted []string
	// unrepairable is the drift whose repair failed, which is not tried again in a loop.
	unrepairable map[string]string
}

// Open checks config and connects in the background. It changes no destination.
func Open(config Config) (*Agent, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	store, state, err := openStore(config)
	if err != nil {
		return nil, err
	}
	c, err := client.Open(config.Client)
	if err != nil {
		return nil, errors.Join(err, store.close())
	}
	return &Agent{config: config, log: config.Client.Logger, client: c, store: store, state: state, commands: new(runner)}, nil
}

// Close leaves the files as they are. Call it after Run or Once has returned.
func (a *Agent) Close() error {
	a.client.Close()
	a.commands.close()
	return a.store.close()
}

// Run follows releases and looks for drift until ctx ends.
// A transaction that has begun to swap files is finished first.
func (a *Agent) Run(ctx context.Context) error {
	files, err := a.watch(ctx, true)
	if err != nil {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // being told to stop is no failure
		}
		return err
	}
	for {
		clienthook.SetDrift(files, a.handleDrift(ctx, files)...)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(a.config.DriftInterval):
		}
	}
}

// Once puts the live release in place, or the cached one if the live one cannot be read.
// ctx bounds the wait for either.
func (a *Agent) Once(ctx context.Context) error {
	files, err := a.watch(ctx, false)
	if err != nil {
		return err
	}
	state := files.State()
	if state.Refused != nil {
		return fmt.Errorf("%w: %w", ErrKeptOld, state.Refused)
	}
	return nil
}

func (a *Agent) watch(ctx context.Context, waitIfRefused bool) (*client.Value[client.Files], error) {
	var names []string
	if a.config.Dir == "" {
		names = slices.Collect(maps.Keys(a.config.Files))
	}
	return client.WatchFiles(ctx, a.client, names, client.FilesOptions[client.Files]{
		WaitIfRefused: waitIfRefused,
		Spread:        a.config.ReloadWindow,
		Apply: func(ctx context.Context, release client.Files) error {
			a.mu.Lock()
			defer a.mu.Unlock()
			output, err := a.install(ctx, release)
			clienthook.SetOutput(ctx, output)
			return err
		},
	})
}

// handleDrift returns the files that still differ from the release after any repair.
func (a *Agent) handleDrift(ctx context.Context, files *client.Value[client.Files]) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	drift := a.findDrift()
	names := slices.Sorted(maps.Keys(drift))
	if len(names) > 0 && !slices.Equal(names, a.drifted) {
		a.log.Warn("files were changed on disk", "files", names)
	}
	a.drifted = names
	if len(names) == 0 {
		a.unrepairable = nil
	}
	if len(names) == 0 || a.config.Drift == DriftReport || maps.Equal(drift, a.unrepairable) {
		return names
	}
	clienthook.SetDrift(files, names...)
	if _, err := a.install(ctx, a.current); err != nil {
		a.log.Error("cannot repair the files", "reason", err)
		if !errors.Is(err, client.ErrTryAgain) {
			a.unrepairable = drift
		}
		return names
	}
	a.drifted = nil
	a.client.SetStatus("drift repaired", time.Now().UTC().Format(time.RFC3339)+" "+strings.Join(names, ", "))
	return nil
}

// findDrift returns the hash, or the trouble, of each file that differs from the release in use.
func (a *Agent) findDrift() map[string]string {
	drift := map[string]string{}
	for name, data := range a.current {
		destination, err := a.config.destination(name)
		var found snapshot
		if err == nil {
			found, err = inspect(destination.Path)
		}
		switch {
		case err != nil:
			drift[name] = err.Error()
		case !found.holds(data):
			drift[name] = cmp.Or(found.hash(), "missing")
		}
	}
	return drift
}
