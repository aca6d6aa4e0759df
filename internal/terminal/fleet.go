package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
)

// Counts sums up a fleet in a few words.
func Counts(counts model.Counts) string {
	part := func(n int, state string) string { return when(n > 0, fmt.Sprintf("%d %s", n, state)) }
	return cmp.Or(words(", ", part(counts.Current, "current"), part(counts.Behind, "behind"), part(counts.Rejected, "rejected"),
		part(counts.Offline, "offline"), part(counts.Unknown, "unknown")), "no servers")
}

// Apps prints apps at a glance.
func (p Printer) Apps(apps []model.AppSummary) {
	Table(p, "APP LIVE SERVERS NOTES", apps, func(app model.AppSummary) []any {
		return []any{app.ID, releaseNumber(app.Live), Counts(app.Counts), words("; ",
			when(app.Rolling > 0, fmt.Sprintf("release %d is rolling out", app.Rolling)),
			frozen(cmp.Or(app.Freeze, app.Environment.Freeze)), when(app.Unreleased, "unreleased edits"),
			when(len(app.Overrides) > 0, Count(len(app.Overrides), "temporary override")),
			when(app.PendingApprovals > 0, Count(app.PendingApprovals, "pending approval")))}
	})
}

func releaseNumber(n int) string { return cmp.Or(when(n > 0, strconv.Itoa(n)), "-") }

func frozen(freeze *model.Freeze) string {
	if freeze == nil {
		return ""
	}
	return "frozen by " + freeze.By + ": " + freeze.Reason
}

// Environments prints environments and their rules.
func (p Printer) Environments(environments []model.Environment) {
	Table(p, "ENVIRONMENT RULES", environments, func(env model.Environment) []any {
		return []any{env.Name, words("; ", when(env.RequireApproval, "needs approval"), frozen(env.Freeze))}
	})
}

// Fleet prints each server's state.
func (p Printer) Fleet(fleet model.Fleet) {
	if fleet.Stale {
		p.Linef("ZooKeeper is out of reach: these are the last reports seen")
	}
	Table(p, "ID IP HOSTNAME LABELS RELEASE STATE NOTES", fleet.Servers, func(s model.ServerStatus) []any {
		return []any{s.ID, s.IP, s.Hostname, labels(s.Labels), releaseNumber(s.Release), s.State, words("; ",
			when(!s.Online, "offline"), when(s.Held, "held back"), when(s.Duplicate, "id claimed twice"), when(s.Drift, "edited on disk"),
			when(s.Unhealthy != "", "unhealthy: "+s.Unhealthy), s.Error)}
	})
	for _, process := range fleet.Unadmitted {
		p.Linef("not admitted: %s: %s", cmp.Or(process.ServerID, process.Instance), process.Reason)
	}
}

func labels(all map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		pairs = append(pairs, key+"="+all[key])
	}
	return strings.Join(pairs, ",")
}

// Server prints what one server has and says.
func (p Printer) Server(server model.ServerDetail) {
	p.Fleet(model.Fleet{Servers: []model.ServerStatus{server.ServerStatus}})
	p.Problems("error", server.Problems)
	for _, process := range server.Processes {
		p.Linef("process %s", words(" ", process.Instance, process.Program, labels(process.Status)))
		for _, file := range process.Files {
			p.Linef("  %s", words(": ", file.Name, string(file.State), file.Error))
			p.Block("    ", file.Output)
		}
	}
	if len(server.Variables) > 0 {
		p.Variables(server.Variables)
	}
}

// Import prints what an import does to each server.
func (p Printer) Import(changes []model.ImportChange) {
	Table(p, "ID CHANGE IP HOSTNAME LABELS VARIABLES", changes, func(c model.ImportChange) []any {
		return []any{c.ID, cmp.Or(c.Kind, "unchanged"), c.IP, c.Hostname, labels(c.Labels), some(slices.Sorted(maps.Keys(c.Variables)))}
	})
}
