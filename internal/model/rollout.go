package model

import (
	"strings"
	"time"
)

// DefaultDeadline is how long a stage's members have to report, unless the strategy says otherwise.
const DefaultDeadline = Duration(2 * time.Minute)

// MaxStages bounds a strategy.
const MaxStages = 50

// Strategy says how a release goes out.
type Strategy struct {
	// Stages run in order. Servers that they leave out follow in one last stage.
	Stages []Stage `json:"stages"`
	// AllowedFailures is how many members may fail before the rollout is taken back.
	AllowedFailures int `json:"allowed_failures,omitempty"`
	// Deadline is how long a member may stay silent. Zero means DefaultDeadline.
	Deadline Duration `json:"deadline,omitempty"`
}

// Stage selects servers in exactly one way, among those that report and whose bytes change.
type Stage struct {
	Servers []string `json:"servers,omitempty"`
	// Label is written KEY=VALUE.
	Label string `json:"label,omitempty"`
	// Count adds this many servers.
	Count int `json:"count,omitempty"`
	// Percent adds servers until this share has the release.
	Percent int `json:"percent,omitempty"`
	// Batch adds this many at a time, each batch with its own bake, until none is left.
	Batch int `json:"batch,omitempty"`
	// Bake is how long the members must stay well after they have applied the release.
	Bake Duration `json:"bake,omitempty"`
	// Manual waits for a person after the bake.
	Manual bool `json:"manual,omitempty"`
}

// Validate checks the strategy's form.
func (s Strategy) Validate() error {
	if len(s.Stages) > MaxStages {
		return Errorf(TooLarge, "%d stages; the limit is %d", len(s.Stages), MaxStages)
	}
	if s.AllowedFailures < 0 || s.Deadline < 0 {
		return Errorf(Invalid, "allowed_failures and deadline cannot be negative")
	}
	for i, stage := range s.Stages {
		if err := stage.validate(); err != nil {
			return Errorf(Invalid, "stage %d: %s", i+1, AsError(err).Message)
		}
	}
	return nil
}

func (s Stage) validate() error {
	selectors := 0
	for _, set := range []bool{len(s.Servers) > 0, s.Label != "", s.Count != 0, s.Percent != 0, s.Batch != 0} {
		if set {
			selectors++
		}
	}
	switch {
	case selectors != 1:
		return Errorf(Invalid, "give exactly one of servers, label, count, percent and batch")
	case s.Count < 0 || s.Batch < 0 || s.Bake < 0:
		return Errorf(Invalid, "count, batch and bake cannot be negative")
	case s.Percent < 0 || s.Percent > 100:
		return Errorf(Invalid, "percent must be from 1 to 100")
	case s.Label != "":
		key, value, ok := strings.Cut(s.Label, "=")
		if !ok {
			return Errorf(Invalid, "write the label as KEY=VALUE")
		}
		return CheckLabel(key, value)
	}
	for _, id := range s.Servers {
		if err := CheckServerID(id); err != nil {
			return err
		}
	}
	return nil
}

// RolloutState is where a rollout stands.
type RolloutState string

// The states. The last four are endings.
const (
	RolloutRunning    RolloutState = "running"
	RolloutPaused     RolloutState = "paused"
	RolloutCompleted  RolloutState = "completed"
	RolloutRolledBack RolloutState = "rolled_back"
	RolloutAborted    RolloutState = "aborted"
	RolloutSuperseded RolloutState = "superseded"
)

// Ended reports whether the state is final.
func (s RolloutState) Ended() bool { return s != RolloutRunning && s != RolloutPaused }

// Rollout is one release on its way through a strategy.
type Rollout struct {
	App     AppID `json:"app"`
	Release int   `json:"release"`
	// From is the release that servers outside the stages keep, and that members return to.
	From     int          `json:"from"`
	Strategy Strategy     `json:"strategy"`
	State    RolloutState `json:"state"`
	// Stage indexes the stage that is under way or next to start.
	Stage int `json:"stage"`
	// Steps counts the steps started so far.
	Steps     int       `json:"steps"`
	Reason    string    `json:"reason,omitempty"`
	Failures  []Failure `json:"failures,omitempty"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// Step is one set of servers that got the release together. A batch stage has several.
type Step struct {
	App       AppID     `json:"app"`
	Release   int       `json:"release"`
	Number    int       `json:"number"`
	Stage     int       `json:"stage"`
	Members   []Member  `json:"members"`
	StartedAt time.Time `json:"started_at"`
	// AppliedAt is when the members had reported the release as applied, and the bake began.
	AppliedAt time.Time `json:"applied_at,omitzero"`
	// DoneAt is when the rollout moved past the step.
	DoneAt time.Time `json:"done_at,omitzero"`
}

// Member is a server in a step, as it was when the step started.
type Member struct {
	ID        string   `json:"id"`
	Instances []string `json:"instances"`
	Unhealthy bool     `json:"unhealthy,omitempty"`
}

// Verdict is what a member has shown so far.
type Verdict string

// The verdicts. The last four are failures.
const (
	VerdictWaiting   Verdict = "waiting"
	VerdictApplied   Verdict = "applied"
	VerdictLeft      Verdict = "left" // it shut down cleanly, or was retired
	VerdictRefused   Verdict = "refused"
	VerdictSilent    Verdict = "silent"
	VerdictUnhealthy Verdict = "unhealthy"
	VerdictDied      Verdict = "died"
)

// Failure is a member that counts against a rollout.
type Failure struct {
	Server  string  `json:"server"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail,omitempty"`
}

// Waiting is what a running rollout waits for.
type Waiting string

// What a rollout can wait for.
const (
	WaitingForServers Waiting = "servers"  // no reporting server fits the stage
	WaitingForReports Waiting = "reports"  // members have yet to apply the release
	WaitingForBake    Waiting = "bake"     // until BakeEndsAt
	WaitingForPerson  Waiting = "operator" // the stage is manual
	WaitingForThaw    Waiting = "freeze"   // a freeze holds the rollout like a pause
)

// RolloutProgress is a rollout with its steps and what its members show now.
type RolloutProgress struct {
	Rollout
	History []Step `json:"history"`
	// Verdicts has each member's, by server id. An ended rollout has only its failures'.
	Verdicts map[string]Verdict `json:"verdicts"`
	// Remaining counts the servers whose bytes change and that are in no step yet.
	Remaining  int       `json:"remaining"`
	Waiting    Waiting   `json:"waiting,omitempty"`
	BakeEndsAt time.Time `json:"bake_ends_at,omitzero"`
}

// RolloutAction is something an operator does to a rollout.
type RolloutAction string

// The actions.
const (
	PauseRollout   RolloutAction = "pause"   // start no further step; failures still take it back
	ResumeRollout  RolloutAction = "resume"  // undo a pause
	AdvanceRollout RolloutAction = "advance" // end the bake, or skip a stage that no server fits
	FinishRollout  RolloutAction = "finish"  // give the release to every server now
	AbortRollout   RolloutAction = "abort"   // return every server to the live release
)

// Steering goes with a RolloutAction. An advance that names its Step or SkipStage is refused once the
// rollout is elsewhere, so that a retry or an old page cannot end the next bake.
type Steering struct {
	Reason string `json:"reason,omitempty"`
	// Step is the number of the step that is under way.
	Step int `json:"step,omitempty" minimum:"1"`
	// SkipStage counts from 1, and is a stage that has no step under way.
	SkipStage int `json:"skip_stage,omitempty" minimum:"1"`
}

// OpenStep returns the step that is under way, or nil.
func (p *RolloutProgress) OpenStep() *Step {
	if last := len(p.History) - 1; last >= 0 && p.History[last].DoneAt.IsZero() {
		return &p.History[last]
	}
	return nil
}

// Place returns the Steering that names where the rollout is.
func (p *RolloutProgress) Place() Steering {
	if open := p.OpenStep(); open != nil {
		return Steering{Step: open.Number}
	}
	return Steering{SkipStage: p.Stage + 1}
}
