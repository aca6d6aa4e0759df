// Package pipeline pulls, plans and applies folders, and follows a release to its end, over REST.
package pipeline

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/cfgnode/configcenter/internal/folder"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
	"github.com/cfgnode/configcenter/internal/terminal"
)

// Plan is what applying some folders would do. It holds none of their content but diffs, and no secret.
type Plan struct {
	// Key is the Idempotency-Key of the plan's releases, so that applying it twice releases once.
	Key  string    `json:"key"`
	Apps []AppPlan `json:"apps"`
}

// AppPlan is what applying one folder would do.
type AppPlan struct {
	model.Plan
	// New is set when the app does not exist yet.
	New bool `json:"new,omitempty"`
	// Rolling is the release whose rollout the folder would have to supersede.
	Rolling  int             `json:"rolling,omitempty"`
	Settings *SettingsChange `json:"settings,omitempty"`

	source folder.App
}

// SettingsChange is the center's settings beside the folder's, where they differ.
type SettingsChange struct {
	Before model.Settings `json:"before"`
	After  model.Settings `json:"after"`
}

// releases is also true of a folder that equals the live release while another is on its way to replace it.
func (p AppPlan) releases() bool { return p.Changed || p.Rolling != 0 }

// Changes reports whether applying the plan would do anything.
func (p Plan) Changes() bool {
	return slices.ContainsFunc(p.Apps, func(app AppPlan) bool { return app.releases() || app.New || app.Settings != nil })
}

// Err fails if any server's result is bad.
func (p Plan) Err() error {
	for _, app := range p.Apps {
		if len(app.Errors) > 0 {
			return fmt.Errorf("nothing can be released: %s: %s", app.App, app.Errors[0])
		}
	}
	return nil
}

// MakePlan compares folders with what is live. It changes nothing.
func MakePlan(ctx context.Context, client *restclient.Client, apps []folder.App) (Plan, error) {
	plan := Plan{Key: rand.Text()}
	for _, app := range apps {
		planned, err := planApp(ctx, client, app, plan.Key)
		if err != nil {
			return plan, fmt.Errorf("%s: %w", app.ID, err)
		}
		plan.Apps = append(plan.Apps, planned)
	}
	return plan, nil
}

func planApp(ctx context.Context, client *restclient.Client, source folder.App, key string) (AppPlan, error) {
	app, err := restclient.Get[model.AppSummary](ctx, client, restclient.Path(source.ID))
	plan := AppPlan{source: source, New: model.CodeOf(err) == model.NotFound, Rolling: app.Rolling}
	if err != nil && !plan.New {
		return plan, err
	}
	if source.Settings != nil && len(rest.PatchBetween(app.Settings, *source.Settings)) > 0 {
		plan.Settings = &SettingsChange{app.Settings, *source.Settings}
	}
	plan.Plan, err = restclient.Call[model.Plan](ctx, client, restclient.Request{
		Method: http.MethodPost, Path: restclient.Path(source.ID, "plan"), Body: source.Proposal(), Key: key,
	})
	if plan.Live >= plan.Rolling {
		plan.Rolling = 0 // it ended between the two calls
	}
	return plan, err
}

// Print prints the plan for people. Of one that fails it prints only the errors, which diffs would bury.
func (p Plan) Print(out terminal.Printer) {
	if p.Err() != nil {
		p.printErrors(out)
		return
	}
	for _, app := range p.Apps {
		out.Plan(app.Plan)
		if app.New {
			out.Linef("  the app will be created")
		}
		if app.Settings != nil {
			out.Linef("  settings: %s -> %s", model.Encode(app.Settings.Before), model.Encode(app.Settings.After))
		}
		if app.Rolling != 0 {
			out.Linef("  release %d is rolling out; to replace it with this folder, apply needs --supersede", app.Rolling)
		}
	}
}

func (p Plan) printErrors(out terminal.Printer) {
	for _, app := range p.Apps {
		if len(app.Errors) == 0 {
			continue
		}
		out.Linef("%s: %s", app.App, terminal.Count(len(app.Errors), "error"))
		out.Problems("error", app.Errors)
		if app.New {
			out.Linef("  the app does not exist yet: to give it servers or secrets first, run 'configcenter apps create %s'", app.App)
		}
	}
	out.Linef("Variables go in an app's %s, as do a file's options: files: {NAME: {template_off: true, format: text}}", folder.ManifestName)
}

// Save writes the plan for a later job.
func (p Plan) Save(file string) error {
	return os.WriteFile(file, append(model.Encode(p), '\n'), 0o666)
}

// Load reads a saved plan.
func Load(file string) (plan Plan, _ error) {
	data, err := os.ReadFile(file)
	if err == nil && (json.Unmarshal(data, &plan) != nil || plan.Key == "" || len(plan.Apps) == 0) {
		err = fmt.Errorf("%s is not a plan; save one with 'configcenter plan --out'", file)
	}
	return plan, err
}

// Names returns the ids of the plan's apps.
func (p Plan) Names() []string {
	names := make([]string, len(p.Apps))
	for i, app := range p.Apps {
		names[i] = string(app.App)
	}
	return names
}

// Confirm makes a fresh plan the continuation of a saved one, or fails if it would do anything
// that the saved one did not show. What is already done is no obstacle, so a job can run again.
func (p *Plan) Confirm(saved Plan, supersede bool) error {
	p.Key = saved.Key
	for _, now := range p.Apps {
		i := slices.IndexFunc(saved.Apps, func(app AppPlan) bool { return app.App == now.App })
		if i < 0 {
			return fmt.Errorf("the saved plan does not cover %s", now.App)
		}
		if cause := now.departure(saved.Apps[i], supersede); cause != "" {
			return fmt.Errorf("nothing was released: %s: %s since the plan was made. Make and review a new plan", now.App, cause)
		}
	}
	return nil
}

func (p AppPlan) departure(then AppPlan, supersede bool) string {
	switch {
	case p.Settings != nil && !bytes.Equal(model.Encode(p.Settings), model.Encode(then.Settings)):
		return "the settings have changed"
	case !p.releases():
		return ""
	case p.Live != then.Live:
		return fmt.Sprintf("release %d has gone live", p.Live)
	case p.Digest != then.Digest:
		return "the folder, a secret or the server list has changed"
	case p.Rolling != 0 && p.Rolling != then.Rolling && (supersede || !then.releases()):
		// Otherwise the center decides: it knows the plan's own rollout by the key, and refuses another's.
		return fmt.Sprintf("release %d has started to roll out", p.Rolling)
	}
	return ""
}
