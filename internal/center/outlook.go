package center

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/plan"
)

// overrideProblems are the faults of a candidate that works by itself, but not under the overrides in force.
func (c candidate) overrideProblems(ctx context.Context) ([]model.Problem, error) {
	if c.overridden == nil {
		return nil, nil
	}
	problems, err := plan.Verify(ctx, c.overridden, c.current.Facts())
	for i := range problems {
		problems[i].Hint = "This comes from a temporary override; end it first."
	}
	return problems, err
}

// addOutlook adds to a plan what it means for servers and overrides that come and go.
func (c candidate) addOutlook(ctx context.Context, planned *model.Plan) error {
	for _, file := range c.Content.Files {
		if !c.Set.Shared(file.Name) {
			planned.NeedCenter = append(planned.NeedCenter, file.Name)
		}
	}
	planned.StartsWithoutCenter = len(planned.NeedCenter) == 0
	if c.current.App.Settings.Ephemeral && c.Content.Servers != nil {
		planned.Warnings = append(planned.Warnings, model.Problem{
			Message: ".Servers is fixed by each release, and this app's servers come and go",
			Hint:    fmt.Sprintf("Use online %q to follow them.", c.current.App.ID),
		})
	}
	for _, override := range c.current.Overlay.Overrides {
		if slices.ContainsFunc(planned.Changes.Variables, func(v model.VariableChange) bool { return v.Name == override.Name }) {
			planned.Warnings = append(planned.Warnings, model.Problem{Message: fmt.Sprintf(
				"%s is overridden for %s until %s, so its new value arrives there only then, outside any rollout",
				override.Name, override.Scope, override.ExpiresAt.Format(time.RFC3339))})
		}
	}
	if len(planned.Errors) > 0 {
		return nil
	}
	problems, err := c.overrideProblems(ctx)
	planned.Errors = append(planned.Errors, problems...)
	return err
}
