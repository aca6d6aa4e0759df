package templates

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
)

// shownMembers bounds the tiles of one stage, and the rows of failures.
const shownMembers = 60

// An ended rollout keeps no verdicts but its failures'. Its other members are told by how it ended.
const (
	verdictKept     model.Verdict = "kept"
	verdictReturned model.Verdict = "returned"
)

// verdictOrder puts first what needs attention.
var verdictOrder = []model.Verdict{
	model.VerdictRefused, model.VerdictDied, model.VerdictUnhealthy, model.VerdictSilent,
	model.VerdictWaiting, model.VerdictLeft, model.VerdictApplied, verdictKept, verdictReturned,
}

var verdictTones = map[model.Verdict]string{
	model.VerdictWaiting: "warn", model.VerdictLeft: "idle", model.VerdictApplied: "good", verdictKept: "good", verdictReturned: "idle",
}

func verdictTone(verdict model.Verdict) string { return cmp.Or(verdictTones[verdict], "bad") }

var rolloutTones = map[model.RolloutState]string{
	model.RolloutRunning: "info", model.RolloutPaused: "warn", model.RolloutCompleted: "good",
	model.RolloutRolledBack: "bad", model.RolloutAborted: "bad", model.RolloutSuperseded: "idle",
}

type judgedMember struct {
	ID      string
	Verdict model.Verdict
}

// stageProgress is one stage with the members of all its steps.
type stageProgress struct {
	model.Stage
	// Status names a message after "stage_is_".
	Status, Tone string
	Members      []judgedMember
}

func stagesOf(progress model.RolloutProgress) []stageProgress {
	stages := make([]stageProgress, len(progress.Strategy.Stages))
	unjudged := verdictReturned
	if progress.State == model.RolloutCompleted || progress.From == 0 {
		unjudged = verdictKept
	}
	for _, step := range progress.History {
		for _, member := range step.Members {
			stages[step.Stage].Members = append(stages[step.Stage].Members, judgedMember{member.ID, cmp.Or(progress.Verdicts[member.ID], unjudged)})
		}
	}
	for i := range stages {
		stage := &stages[i]
		stage.Stage = progress.Strategy.Stages[i]
		stage.Status, stage.Tone = stageStatus(progress.Rollout, i)
		slices.SortStableFunc(stage.Members, func(a, b judgedMember) int {
			return slices.Index(verdictOrder, a.Verdict) - slices.Index(verdictOrder, b.Verdict)
		})
	}
	return stages
}

func stageStatus(rollout model.Rollout, stage int) (status, tone string) {
	switch {
	case stage < rollout.Stage:
		return "done", "good"
	case rollout.State == model.RolloutCompleted:
		return "cut_short", "good"
	case stage == rollout.Stage && rollout.State.Ended():
		return "stopped", rolloutTones[rollout.State]
	case stage == rollout.Stage:
		return "current", rolloutTones[rollout.State]
	case rollout.State.Ended():
		return "unreached", "idle"
	}
	return "next", "idle"
}

// verdictShare is the members with one verdict. Start counts those in the shares before it.
type verdictShare struct {
	Verdict      model.Verdict
	Count, Start int
}

func verdictShares(stages ...stageProgress) (shares []verdictShare, total int) {
	counts := map[model.Verdict]int{}
	for _, stage := range stages {
		for _, member := range stage.Members {
			counts[member.Verdict]++
		}
	}
	for _, verdict := range slices.Backward(verdictOrder) {
		if count := counts[verdict]; count > 0 {
			shares = append(shares, verdictShare{verdict, count, total})
			total += count
		}
	}
	return shares, total
}

func bakeLeft(progress model.RolloutProgress) time.Duration {
	return max(time.Until(progress.BakeEndsAt), 0).Round(time.Second)
}

func advancePath(place model.Steering) string {
	return fmt.Sprintf("/advance?step=%d&skip_stage=%d", place.Step, place.SkipStage)
}

func mayAdvance(progress model.RolloutProgress) bool {
	return slices.Contains([]model.Waiting{model.WaitingForBake, model.WaitingForPerson, model.WaitingForServers}, progress.Waiting)
}

// stageSelector returns the name of the field by which a stage selects, and its value as typed in the editor.
func stageSelector(stage model.Stage) (kind string, value any) {
	switch {
	case len(stage.Servers) > 0:
		return "servers", strings.Join(stage.Servers, ", ")
	case stage.Label != "":
		return "label", stage.Label
	case stage.Percent > 0:
		return "percent", stage.Percent
	case stage.Batch > 0:
		return "batch", stage.Batch
	}
	return "count", stage.Count
}

func stageText(ctx context.Context, stage model.Stage) string {
	kind, value := stageSelector(stage)
	parts := []string{t(ctx, "stage_takes_"+kind, "Value", value, "Count", stage.Count)}
	if stage.Bake > 0 {
		parts = append(parts, t(ctx, "stage_bakes", "Time", stage.Bake))
	}
	if stage.Manual {
		parts = append(parts, t(ctx, "stage_manual"))
	}
	return strings.Join(parts, " · ")
}

func strategyText(ctx context.Context, strategy *model.Strategy) string {
	if strategy == nil || len(strategy.Stages) == 0 {
		return t(ctx, "strategy_at_once")
	}
	var stages []string
	for _, stage := range strategy.Stages {
		stages = append(stages, stageText(ctx, stage))
	}
	return strings.Join(stages, " → ")
}
