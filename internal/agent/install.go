package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/cfgnode/configcenter/client"
)

const probePause = 250 * time.Millisecond

// transaction is one attempt to put a release in place.
type transaction struct {
	*Agent
	plan   plan
	output strings.Builder
}

// install makes the disk hold release, or leaves it as it was. It returns what the commands
// printed. a.mu is held.
func (a *Agent) install(ctx context.Context, release client.Files) (output string, err error) {
	t := &transaction{Agent: a}
	if t.plan, err = a.plan(release); err != nil {
		return "", passing(err)
	}
	if err = t.run(ctx); err == nil {
		a.current = release
	}
	return t.output.String(), err
}

// passing marks trouble, such as a full disk, that can end with no new release.
func passing(err error) error { return fmt.Errorf("%w; %w", err, client.ErrTryAgain) }

func (t *transaction) run(ctx context.Context) error {
	owed := len(t.state.Undo) > 0
	reload := owed || len(t.plan.changed) > 0
	if reload {
		if err := t.check(ctx); err != nil {
			return err
		}
		// From here on a crash leaves a record of the old files, and of the reload that is owed.
		open := state{Installed: t.state.Installed, Undo: t.plan.undo}
		if err := t.store.save(open); err != nil {
			return passing(err)
		}
		t.state = open
	}
	ctx = context.WithoutCancel(ctx) // the commands' timeouts bound the rest
	if err := put(t.plan.writes...); err != nil {
		return t.rollBack(ctx, passing(err), owed)
	}
	if reload {
		err := t.command(ctx, "reload", t.config.Reload, t.config.CommandTimeout)
		if err == nil {
			err = t.probe(ctx)
		}
		if err != nil {
			return t.rollBack(ctx, err, true)
		}
		t.log.Info("installed", "files", t.plan.changed)
	}
	if reload || !maps.Equal(t.plan.installed, t.state.Installed) {
		t.finish(t.plan.installed)
	}
	return nil
}

func (t *transaction) check(ctx context.Context) error {
	if t.config.Check == "" {
		return nil
	}
	defer os.RemoveAll(t.store.stagedDir())
	if err := t.store.stage(t.plan.candidates); err != nil {
		return passing(err)
	}
	return t.command(ctx, "check", t.config.Check, t.config.CommandTimeout, "CONFIGCENTER_STAGED="+t.store.stagedDir())
}

// probe repeats the probe until it passes, and keeps the output of its last whole run only.
func (t *transaction) probe(ctx context.Context) error {
	if t.config.Probe == "" {
		return nil
	}
	deadline := time.Now().Add(t.config.ProbeTimeout)
	output, err := t.commands.run(ctx, t.config.Probe, t.config.ProbeTimeout, t.changedVariable())
	for err != nil && time.Until(deadline) > probePause {
		time.Sleep(probePause)
		again, againErr := t.commands.run(ctx, t.config.Probe, time.Until(deadline), t.changedVariable())
		if !errors.Is(againErr, errTimedOut) {
			output, err = again, againErr
		}
	}
	return t.record("probe", output, err)
}

func (t *transaction) changedVariable() string {
	return "CONFIGCENTER_CHANGED=" + strings.Join(t.plan.changed, " ")
}

func (t *transaction) command(ctx context.Context, role, command string, timeout time.Duration, variables ...string) error {
	if command == "" {
		return nil
	}
	output, err := t.commands.run(ctx, command, timeout, append(variables, t.changedVariable())...)
	return t.record(role, output, err)
}

// record keeps a command's output, and puts its end into the error.
func (t *transaction) record(role, output string, err error) error {
	t.output.WriteString(output)
	if err == nil {
		return nil
	}
	const quoted = 1000
	if output = strings.TrimSpace(output); output == "" {
		return fmt.Errorf("the %s command failed: %w", role, err)
	}
	return fmt.Errorf("the %s command failed: %w: %s", role, err, output[max(len(output)-quoted, 0):])
}

// rollBack puts the old files back and returns cause with what became of that.
// If they cannot be put back the transaction stays open, and the next one settles it.
func (t *transaction) rollBack(ctx context.Context, cause error, reload bool) error {
	if err := restore(t.plan.undo); err != nil {
		return passing(fmt.Errorf("%w; and the old files could not be put back: %w", cause, err))
	}
	var err error
	if reload {
		err = t.command(ctx, "reload", t.config.Reload, t.config.CommandTimeout)
	}
	t.finish(t.state.Installed)
	if err != nil {
		return fmt.Errorf("%w; the old files are back, but then %w", cause, err)
	}
	return fmt.Errorf("%w; the old files are in place", cause)
}

func (t *transaction) finish(files map[string]installed) {
	t.state = state{Installed: files}
	if err := t.store.save(t.state); err != nil {
		t.log.Warn("cannot save the agent's state, so its next start may reload once more", "error", err)
	}
}
