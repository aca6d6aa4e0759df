package center

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rollout"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
)

// checkStages refuses a stage that names nobody, as a typing mistake would skip the canary.
func checkStages(strategy model.Strategy, current *target.Target) error {
	for i, stage := range strategy.Stages {
		for _, id := range stage.Servers {
			if current.Server(id) == nil {
				return model.Errorf(model.Invalid, "stage %d names server %s, which %s does not have", i+1, id, current.App.ID)
			}
		}
		if stage.Label != "" && !slices.ContainsFunc(current.Servers, func(a *target.Assignment) bool { return rollout.Selects(stage, a.Server) }) {
			return model.Errorf(model.Invalid, "stage %d asks for the label %s, which no server of %s has", i+1, stage.Label, current.App.ID)
		}
	}
	return nil
}

func (ch *change) startRollout(app *model.App, release int, strategy model.Strategy) {
	strategy = rollout.Normalize(strategy)
	store.Rollouts.Put(ch.Tx, model.Rollout{
		App: app.ID, Release: release, From: app.Live, Strategy: strategy, State: model.RolloutRunning, StartedAt: ch.now,
	})
	app.Rolling = release
	ch.recordAs("rollout.start", strconv.Itoa(release), "", valueEdit("strategy", nil, &strategy))
}

var endingActions = map[model.RolloutState]string{
	model.RolloutCompleted: "rollout.complete", model.RolloutRolledBack: "rollout.rollback",
	model.RolloutAborted: "rollout.abort", model.RolloutSuperseded: "rollout.supersede",
}

// endRollout ends the app's rollout, if it has one. Its members return to the live release.
func (ch *change) endRollout(app *model.App, state model.RolloutState, reason string) {
	current, found := store.Rollouts.Get(ch.Tx, app.ID, store.NumberKey(app.Rolling))
	if !found {
		return
	}
	current.State, current.Reason, current.EndedAt = state, reason, ch.now
	store.Rollouts.Put(ch.Tx, current)
	ch.recordAs(endingActions[state], strconv.Itoa(current.Release), reason)
	app.Rolling = 0
}

func (ch *change) completeRollout(ctx context.Context, app *model.App, reason string) error {
	return ch.withHolds(ctx, app, func(*target.Target) error {
		app.Live = app.Rolling
		ch.endRollout(app, model.RolloutCompleted, reason)
		return nil
	})
}

func (c *Center) assess(ctx context.Context, tx *store.Tx, app model.App, release int) (rollout.Assessment, error) {
	record, found := store.Rollouts.Get(tx, app.ID, store.NumberKey(release))
	if !found {
		return rollout.Assessment{}, model.Errorf(model.NotFound, "release %d of %s has no rollout", release, app.ID)
	}
	view, err := c.fleetView(ctx, tx, app.ID)
	if err != nil {
		return rollout.Assessment{}, err
	}
	assessment := rollout.Assess(record, store.Steps.WithPrefix(tx, app.ID, store.NumberKey(release)), view, time.Now())
	if checkNotFrozen(tx, app) != nil {
		assessment.Freeze()
	}
	return assessment, nil
}

// Rollout returns the progress of one release's rollout.
func (c *Center) Rollout(ctx context.Context, caller model.Caller, id model.AppID, release int) (model.RolloutProgress, error) {
	return readApp(ctx, c, caller, id, func(tx *store.Tx, app model.App) (model.RolloutProgress, error) {
		assessment, err := c.assess(ctx, tx, app, release)
		return assessment.RolloutProgress, err
	})
}

// ControlRollout does an operator's action on the rollout of one release.
func (c *Center) ControlRollout(ctx context.Context, caller model.Caller, id model.AppID, release int,
	action model.RolloutAction, steering model.Steering,
) error {
	if err := model.CheckMessage("reason", steering.Reason); err != nil {
		return err
	}
	r := request{caller, model.Releaser, id, "rollout." + string(action), strconv.Itoa(release)}
	err := c.writeApp(ctx, r, func(ch *change, app *model.App) error {
		assessment, err := c.assess(ctx, ch.Tx, *app, release)
		if err != nil {
			return err
		}
		if assessment.State.Ended() {
			return model.Errorf(model.Conflict, "the rollout of release %d has ended: it is %s", release, assessment.State)
		}
		if err := checkPlace(assessment.Place(), steering); err != nil {
			return err
		}
		return ch.control(ctx, app, assessment, action, steering.Reason)
	})
	if err == nil && (action == model.FinishRollout || action == model.AbortRollout) {
		_ = c.awaitPublished(ctx, id) // the action stands, however long publishing takes
	}
	return err
}

func checkPlace(actual, named model.Steering) error {
	switch named.Reason = ""; {
	case named == actual || named == model.Steering{}:
		return nil
	case named.Step != 0 && named.SkipStage != 0:
		return model.Errorf(model.Invalid, "name a step or a stage to skip, not both")
	case actual.Step != 0:
		return model.Errorf(model.Stale, "the rollout is at step %d now. Look at it again", actual.Step)
	}
	return model.Errorf(model.Stale, "the rollout is at stage %d now, with no step under way. Look at it again", actual.SkipStage)
}

func (ch *change) control(ctx context.Context, app *model.App, assessment rollout.Assessment, action model.RolloutAction, reason string) error {
	by := func(verb string) string { return strings.TrimSuffix(verb+" by "+ch.caller.Name+": "+reason, ": ") }
	switch action {
	case model.PauseRollout, model.ResumeRollout:
		record, _ := store.Rollouts.Get(ch.Tx, app.ID, store.NumberKey(app.Rolling))
		if record.State = model.RolloutRunning; action == model.PauseRollout {
			record.State = model.RolloutPaused
		}
		store.Rollouts.Put(ch.Tx, record)
		ch.record(reason)
		return nil
	case model.AbortRollout:
		ch.reject(app.ID, app.Rolling, by("aborted"))
		ch.endRollout(app, model.RolloutAborted, by("aborted"))
		return nil
	case model.FinishRollout:
		if err := checkNotFrozen(ch.Tx, *app); err != nil {
			return err
		}
		return ch.completeRollout(ctx, app, by("finished"))
	case model.AdvanceRollout:
		if err := checkNotFrozen(ch.Tx, *app); err != nil {
			return err
		}
		if assessment.Move = assessment.Skip; assessment.Move == rollout.Wait {
			return model.Errorf(model.Conflict, "the stage's members have not all reported the release as applied. Wait, or finish the rollout")
		}
		ch.record(reason)
		return ch.move(ctx, app, assessment)
	}
	return model.Errorf(model.Invalid, "the action must be pause, resume, advance, finish or abort")
}

// StepRollout journals the next move of the app's rollout, if the evidence calls for one.
func (p Publishing) StepRollout(ctx context.Context, id model.AppID) error {
	c := p.center
	due := func(tx *store.Tx, app model.App) (assessment rollout.Assessment, err error) {
		if app.Rolling != 0 {
			assessment, err = c.assess(ctx, tx, app, app.Rolling)
		}
		return assessment, err
	}
	caller := model.SystemCaller("rollout")
	if assessment, err := readApp(ctx, c, caller, id, due); err != nil || assessment.Move == rollout.Wait {
		return err
	}
	return c.writeApp(ctx, request{caller, model.Releaser, id, "rollout.step", ""}, func(ch *change, app *model.App) error {
		assessment, err := due(ch.Tx, *app)
		if err != nil || assessment.Move == rollout.Wait {
			return err
		}
		return ch.move(ctx, app, assessment)
	})
}

func (ch *change) move(ctx context.Context, app *model.App, assessment rollout.Assessment) error {
	record, step := assessment.Rollout, assessment.OpenStep()
	stage := fmt.Sprintf("stage %d of %d", record.Stage+1, len(record.Strategy.Stages))
	var message string
	switch assessment.Move {
	case rollout.StartStep:
		record.Steps++
		step = &model.Step{App: app.ID, Release: record.Release, Number: record.Steps, Stage: record.Stage, Members: assessment.Members, StartedAt: ch.now}
		message = stage + " goes to " + memberList(step.Members)
	case rollout.StartBake:
		step.AppliedAt, message = ch.now, stage+" has applied the release"
	case rollout.RepeatStage:
		step.DoneAt, message = ch.now, stage+" goes on with other servers"
	case rollout.NextStage:
		if record.Stage++; step != nil {
			step.DoneAt = ch.now
		}
		message = stage + " is done"
	}
	store.Rollouts.Put(ch.Tx, record)
	switch assessment.Move {
	case rollout.Complete:
		return ch.completeRollout(ctx, app, "")
	case rollout.RollBack:
		reason := failureReason(record.Failures)
		ch.reject(app.ID, record.Release, reason)
		ch.endRollout(app, model.RolloutRolledBack, reason)
		return nil
	}
	if step != nil {
		store.Steps.Put(ch.Tx, *step)
	}
	ch.recordAs("rollout.step", strconv.Itoa(record.Release), message)
	return nil
}

func memberList(members []model.Member) string {
	const named = 10
	var ids []string
	for _, member := range members[:min(named, len(members))] {
		ids = append(ids, member.ID)
	}
	if len(members) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(ids, ", "), len(members)-named)
	}
	return strings.Join(ids, ", ")
}

var verdictPhrases = map[model.Verdict]string{
	model.VerdictRefused: "refused it", model.VerdictSilent: "stayed silent",
	model.VerdictUnhealthy: "became unhealthy", model.VerdictDied: "died",
}

func failureReason(failures []model.Failure) string {
	first := failures[0]
	reason := fmt.Sprintf("server %s %s: %s", first.Server, verdictPhrases[first.Verdict], shorten(first.Detail))
	if len(failures) > 1 {
		reason += fmt.Sprintf(" (%d servers failed in all)", len(failures))
	}
	return reason
}
