package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
)

// Apply carries out a plan app by app. It stops at the first app that ends badly, so that
// the apps after it, such as production after staging, stay as they are.
func (r Releaser) Apply(ctx context.Context, plan Plan, request rest.ReleaseRequest) (outcomes []Outcome, _ error) {
	if err := plan.Err(); err != nil {
		return nil, err
	}
	for _, app := range plan.Apps {
		outcome, err := r.applyApp(ctx, app, request, plan.Key)
		if err != nil {
			return outcomes, fmt.Errorf("%s: %w", app.App, err)
		}
		outcomes = append(outcomes, outcome)
		if outcome.Ending.ExitCode() != 0 && (r.Wait || outcome.Ending != ApprovalPending) {
			break
		}
	}
	return outcomes, nil
}

func (r Releaser) applyApp(ctx context.Context, app AppPlan, request rest.ReleaseRequest, key string) (Outcome, error) {
	if app.New {
		if err := r.putSettings(ctx, app); err != nil {
			return Outcome{}, err
		}
	}
	outcome := Outcome{App: app.App, Release: app.Live, Ending: Unchanged}
	if app.releases() {
		request.Proposal, request.Digest = app.source.Proposal(), app.Digest
		if settings := app.source.Settings; settings != nil && request.Stages == nil {
			request.SetStrategy(*cmp.Or(settings.Strategy, &model.Strategy{}))
		}
		var err error
		if outcome, err = r.send(ctx, app.App, restclient.Request{Path: restclient.Path(app.App, "releases"), Body: request, Key: key}); err != nil {
			return outcome, err
		}
	}
	// The settings follow the release, so that a refused one changes nothing.
	if !app.New && app.Settings != nil {
		if err := r.putSettings(ctx, app); err != nil {
			return outcome, fmt.Errorf("the settings were not changed (%s): %w", outcome, err)
		}
	}
	return r.follow(ctx, outcome)
}

func (r Releaser) putSettings(ctx context.Context, app AppPlan) error {
	change := cmp.Or(app.Settings, &SettingsChange{})
	return r.Client.Do(ctx, http.MethodPut, restclient.Path(app.App), rest.PatchBetween(change.Before, change.After))
}

// Describe fills in what the request leaves empty of the commit and the message, if dir is in
// a git repository. The commit ends in "-dirty" if dir differs from it.
func Describe(ctx context.Context, request *rest.ReleaseRequest, dir string) {
	git := func(args ...string) string {
		output, _ := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output() // no git, no commit
		return strings.ToValidUTF8(strings.TrimSpace(string(output)), "?")
	}
	commit, subject, _ := strings.Cut(git("log", "-1", "--no-show-signature", "--format=%H %s"), " ")
	if commit != "" && git("status", "--porcelain", "--", ".") != "" {
		commit += "-dirty"
	}
	request.Commit, request.Message = cmp.Or(request.Commit, commit), cmp.Or(request.Message, fmt.Sprintf("%.500s", subject))
}
