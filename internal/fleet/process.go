package fleet

import (
	"maps"
	"slices"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/target"
	"github.com/cfgnode/configcenter/internal/wire"
	"github.com/cfgnode/configcenter/internal/zksync"
)

// maxText bounds each text of a report that is shown.
const maxText = 4000

// withheld stands in for a message that may quote a secret.
const withheld = "(withheld, as it may quote a secret; the server's own log has it)"

// Process judges one process's report.
func (v *View) Process(assignment *target.Assignment, reported *zksync.Process) model.Process {
	process := model.Process{
		Instance: reported.Instance, Program: clip(reported.Program), PID: reported.PID, StartedAt: reported.StartedAt,
		Facts: factsOf(reported), KeyID: clip(reported.KeyID), State: model.Unknown,
		Unhealthy: clip(reported.Unhealthy), Status: reported.Status,
	}
	wanted := assignment.Wanted()
	names := slices.Collect(maps.Keys(reported.Files))
	if reported.AllFiles {
		for _, file := range wanted.Files {
			names = append(names, file.Name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	outdated := slices.ContainsFunc(names, func(name string) bool { return refusedOtherSet(wanted, reported, name) })
	for _, name := range names {
		report := reported.Files[name]
		if outdated && report.Together {
			report.Error = "" // it has yet to try this set
		}
		file := judge(wanted, name, report)
		process.State = worse(process.State, file.State)
		process.Files = append(process.Files, file)
	}
	if v.Target.App.Confidential && !v.ShowSecrets {
		withhold(&process)
	}
	return process
}

// refusedOtherSet reports whether the named file shows that the set which the process refused is not the wanted one.
func refusedOtherSet(wanted target.Result, process *zksync.Process, name string) bool {
	report, reported := process.Files[name]
	tried := report.SHA256
	if report.Error != "" {
		tried = report.Refused
	}
	want, _ := wanted.File(name)
	return (report.Together || !reported) && tried != want.SHA256
}

// withhold takes out whatever may quote a secret. That is every text, whichever file it is about:
// one command may see several files, and a process remembers releases that are no longer in force.
func withhold(process *model.Process) {
	hide := func(text string) string {
		if text == "" {
			return ""
		}
		return withheld
	}
	process.Unhealthy, process.Status = hide(process.Unhealthy), maps.Clone(process.Status)
	for name, text := range process.Status {
		process.Status[name] = hide(text)
	}
	for i := range process.Files {
		file := &process.Files[i]
		file.SHA256, file.Output, file.Error = "", "", hide(file.Error)
	}
}

func judge(wanted target.Result, name string, report wire.FileReport) model.ProcessFile {
	file := model.ProcessFile{
		Name: clip(name), State: model.Behind, SHA256: clip(report.SHA256), Deleted: report.Deleted,
		Output: clip(report.Output), Drift: report.Drift,
	}
	want, released := wanted.File(name)
	switch {
	case !wanted.Exists():
		file.State = model.Unknown
	case report.Error != "" && report.Refused == want.SHA256:
		file.State, file.Error = model.Rejected, clip(report.Error)
	case released && report.SHA256 == want.SHA256 && !report.Deleted, !released && report.Deleted:
		file.State = model.Current
	case !released && report.SHA256 == "":
		file.State = model.Unknown // it waits for a file that no release has
	}
	return file
}

func factsOf(process *zksync.Process) model.Facts {
	return model.Facts{IP: process.IP, Hostname: process.Hostname, Labels: process.Labels}
}

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}
