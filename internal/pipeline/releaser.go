package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
	"github.com/cfgnode/configcenter/internal/terminal"
)

// A wait looks often at first, when most releases end.
const (
	firstPoll   = 100 * time.Millisecond
	slowestPoll = 2 * time.Second
)

// Releaser asks for releases and follows them.
type Releaser struct {
	Client *restclient.Client
	// Wait follows each release to its end, for at most Timeout, and tells Progress of each step.
	Wait     bool
	Timeout  time.Duration
	Progress terminal.Printer
}

// Release posts a request that makes a release, and follows it.
func (r Releaser) Release(ctx context.Context, app model.AppID, request restclient.Request) (Outcome, error) {
	outcome, err := r.send(ctx, app, request)
	if err != nil {
		return outcome, err
	}
	return r.follow(ctx, outcome)
}

func (r Releaser) send(ctx context.Context, app model.AppID, request restclient.Request) (Outcome, error) {
	request.Method = http.MethodPost
	began := time.Now()
	receipt, err := restclient.Call[model.Receipt](ctx, r.Client, request)
	// Plain ZooKeeper readers report nothing, so only the receipt says that they can have the release.
	awaitsPublishing := func() bool { return err == nil && r.Wait && request.Key != "" && receipt.Progress == model.Publishing }
	for awaitsPublishing() && time.Since(began) < r.Timeout {
		r.Progress.Linef("%s: release %d is being written to ZooKeeper", app, receipt.Number)
		time.Sleep(slowestPoll)
		receipt, err = restclient.Call[model.Receipt](ctx, r.Client, request)
	}
	if model.CodeOf(err) == model.Unavailable {
		err = fmt.Errorf("%w. The release may have been made: see 'configcenter history %s'", err, app)
	}
	outcome := outcomeOf(app, receipt)
	if awaitsPublishing() {
		outcome.Ending = TimedOut
	}
	return outcome, err
}

func outcomeOf(app model.AppID, receipt model.Receipt) Outcome {
	outcome := Outcome{
		App: app, Release: receipt.Number, Approval: receipt.Approval, HeldBack: receipt.HeldBack,
		Ending: Accepted, Detail: strings.ReplaceAll(string(receipt.Progress), "_", " "),
	}
	if receipt.Progress == model.AwaitingApproval {
		outcome.Ending, outcome.Detail = ApprovalPending, ""
	}
	return outcome
}

// Follow follows the releases that one request made in several apps, one after another.
func (r Releaser) Follow(ctx context.Context, apps []model.AppReceipt) (outcomes []Outcome, _ error) {
	for _, app := range apps {
		if app.Receipt == nil {
			outcomes = append(outcomes, Outcome{App: app.App, Ending: NotReleased, Detail: app.Error})
			continue
		}
		outcome := outcomeOf(app.App, *app.Receipt)
		if r.Wait && app.Receipt.Progress == model.Publishing {
			outcome.Ending = TimedOut // the center's own wait has run out, and plain readers report nothing
		}
		outcome, err := r.follow(ctx, outcome)
		if err != nil {
			return outcomes, fmt.Errorf("%s: %w", app.App, err)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

// follow returns how a release ends. Without Wait it looks once, as a repeated request may have ended long ago.
func (r Releaser) follow(ctx context.Context, outcome Outcome) (Outcome, error) {
	switch {
	case outcome.Ending == TimedOut, outcome.Ending == Unchanged && (!r.Wait || outcome.Release == 0):
		return outcome, nil
	case r.Wait:
		return r.await(ctx, outcome)
	}
	if seen, ended, err := r.look(ctx, outcome); err == nil && ended && seen.Ending != Completed && seen.Ending != Refused {
		return seen, nil
	} else if err == nil && outcome.Ending == ApprovalPending && seen.Release != 0 {
		outcome.Release, outcome.Ending = seen.Release, Accepted
	}
	return outcome, nil
}

func (r Releaser) await(parent context.Context, start Outcome) (Outcome, error) {
	ctx, cancel := context.WithTimeout(parent, r.Timeout)
	defer cancel()
	latest, said := start, ""
	if start.Ending != ApprovalPending {
		latest.Ending = TimedOut
	}
	for pause := firstPoll; ; pause = min(pause*5/4, slowestPoll) {
		seen, ended, err := r.look(ctx, latest)
		news := seen.Detail
		switch {
		case err == nil && ended:
			if seen.Ending == Completed && start.Ending == Unchanged {
				seen.Ending = Unchanged
			}
			return seen, nil
		case err == nil:
			latest = seen
		case model.CodeOf(err) == model.Unavailable: // a restart of the center does not end a rollout
			news = err.Error()
		default:
			return latest, err
		}
		if news != said && ctx.Err() == nil {
			r.Progress.Linef("%s: %s", start.App, news)
			said = news
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if parent.Err() != nil {
				return latest, errors.New("interrupted; the release goes on")
			}
			return latest, nil
		}
	}
}

// look says where a release stands. Until it has ended, the Ending is the one that holds if the wait stops now.
func (r Releaser) look(ctx context.Context, o Outcome) (_ Outcome, ended bool, _ error) {
	if o.Release == 0 {
		approval, err := restclient.Get[model.Approval](ctx, r.Client, restclient.Path(o.App, "approvals", o.Approval))
		switch {
		case err != nil || approval.State == model.ApprovalPending:
			o.Detail = fmt.Sprintf("a second person must run 'configcenter approvals approve %s %d'", o.App, o.Approval)
			return o, false, err
		case approval.State != model.ApprovalApproved:
			o.Ending = ApprovalRejected
			o.Detail = strings.TrimSuffix(fmt.Sprintf("%s by %s: %s", approval.State, approval.DecidedBy, approval.Comment), ": ")
			return o, true, nil
		}
		o.Release = approval.Release
	}
	query := restclient.Query("before", strconv.Itoa(o.Release+1), "limit", "1")
	list, err := restclient.Get[rest.ReleaseList](ctx, r.Client, restclient.Path(o.App, "releases")+query)
	if err != nil {
		return o, false, err
	}
	o.Ending, o.Failures = TimedOut, nil
	if len(list.Releases) == 0 || list.Releases[0].Number != o.Release {
		o.Detail = "this center does not have the release yet"
		return o, false, nil
	}
	if release := list.Releases[0]; release.Status != model.StatusLive {
		return r.lookAtHistory(ctx, o, release)
	}
	return r.lookAtFleet(ctx, o)
}

var endingOf = map[model.ReleaseStatus]Ending{
	model.StatusRolledBack: RolledBack, model.StatusAborted: Aborted, model.StatusSuperseded: Superseded, model.StatusPast: Superseded,
}

func (r Releaser) lookAtHistory(ctx context.Context, o Outcome, release model.ReleaseSummary) (_ Outcome, ended bool, _ error) {
	if release.Staged {
		rollout, err := restclient.Get[model.RolloutProgress](ctx, r.Client, restclient.Path(o.App, "releases", o.Release, "rollout"))
		if err != nil || release.Status == model.StatusRolling {
			o.Detail = terminal.RolloutState(rollout)
			return o, false, err
		}
		o.Failures = rollout.Failures
	}
	o.Ending, o.Detail = endingOf[release.Status], cmp.Or(release.Reason, "a later release is live")
	return o, true, nil
}

func (r Releaser) lookAtFleet(ctx context.Context, o Outcome) (_ Outcome, ended bool, _ error) {
	fleet, err := restclient.Get[model.Fleet](ctx, r.Client, restclient.Path(o.App, "servers"))
	if err != nil || fleet.Stale {
		o.Detail = "the center cannot reach ZooKeeper"
		return o, false, err
	}
	o.Detail, ended = terminal.Counts(fleet.Counts), fleet.Counts.Behind == 0
	for _, server := range fleet.Servers {
		if server.Release > o.Release {
			o.Ending, o.Detail, o.Failures = Superseded, fmt.Sprintf("release %d is reaching the servers", server.Release), nil
			return o, true, nil
		}
		if server.State == model.Rejected {
			o.Failures = append(o.Failures, model.Failure{Server: server.ID, Verdict: model.VerdictRefused, Detail: server.Error})
		}
	}
	if len(o.Failures) > 0 {
		o.Ending = Refused
	} else if ended {
		o.Ending = Completed
	}
	return o, ended, nil
}
