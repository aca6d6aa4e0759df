package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/zksync"
)

const (
	// returnGrace lets a process whose session expired register again before it counts as dead.
	returnGrace = 2 * time.Second
	// outageGrace is the same for all processes, after the center itself has been out of touch.
	outageGrace = 10 * time.Second
)

// judgeMembers gives a verdict on every member so far. A journaled failure stands.
func (a *Assessment) judgeMembers(view *fleet.View, now time.Time) {
	vanished := map[string][]string{}
	for instance, removal := range view.Presence.Vanished {
		vanished[removal.ServerID] = append(vanished[removal.ServerID], instance)
	}
	for _, step := range a.History {
		for _, member := range step.Members {
			if a.Verdicts[member.ID] != "" {
				continue
			}
			// A process that started after the step did can die of the release too.
			for _, instance := range vanished[member.ID] {
				if view.Presence.Vanished[instance].At.After(step.StartedAt) {
					member.Instances = append(slices.Clip(member.Instances), instance)
				}
			}
			// Time in which the member was away, or the center could not see its reports, does not count against it.
			waited := min(now.Sub(step.StartedAt), watchedFor(view, member, now))
			overdue := !view.Presence.Since.IsZero() && waited > time.Duration(a.Strategy.Deadline)
			verdict, detail := judge(view, step, member, now)
			if verdict == model.VerdictWaiting && overdue && step.AppliedAt.IsZero() {
				verdict, detail = model.VerdictSilent, fmt.Sprintf("it did not report the release as applied and healthy within %s", a.Strategy.Deadline)
			}
			a.Verdicts[member.ID] = verdict
			if detail != "" {
				a.Failures = append(a.Failures, model.Failure{Server: member.ID, Verdict: verdict, Detail: detail})
			}
		}
	}
}

// watchedFor returns how long the center has seen one process of the member without a break.
func watchedFor(view *fleet.View, member model.Member, now time.Time) (longest time.Duration) {
	for _, process := range view.Processes(member.ID) {
		longest = max(longest, now.Sub(process.Seen))
	}
	return longest
}

// judge returns a member's verdict, and for a failure what happened.
func judge(view *fleet.View, step model.Step, member model.Member, now time.Time) (model.Verdict, string) {
	assignment := view.Target.Server(member.ID)
	if assignment == nil || !assignment.Next.Exists() {
		return model.VerdictLeft, ""
	}
	status := view.Status(assignment)
	missing, dead := absence(view.Presence, member, now)
	proved := !step.AppliedAt.IsZero()
	switch {
	case status.State == model.Rejected:
		return model.VerdictRefused, status.Error
	case dead:
		return model.VerdictDied, "its process ended without a clean shutdown"
	case missing:
		return model.VerdictWaiting, ""
	case !reports(view, assignment):
		return model.VerdictLeft, ""
	case status.Unhealthy != "" && (proved || status.State == model.Current && !member.Unhealthy):
		return model.VerdictUnhealthy, status.Unhealthy
	case proved || status.State == model.Current && status.Unhealthy == "":
		return model.VerdictApplied, ""
	}
	return model.VerdictWaiting, ""
}

// absence reports whether one of the member's processes is gone with no exit mark, and whether for good.
func absence(presence zksync.Presence, member model.Member, now time.Time) (missing, dead bool) {
	for _, instance := range member.Instances {
		if presence.Processes[instance] == nil && !presence.Exits[instance] {
			missing = true
			settled := !presence.Since.IsZero() && now.Sub(presence.Since) > outageGrace
			dead = dead || settled && now.Sub(presence.Vanished[instance].At) > returnGrace
		}
	}
	return missing, dead
}
