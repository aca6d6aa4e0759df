package timeline

import (
	"maps"
	"slices"

	"github.com/cfgnode/configcenter/internal/fleet"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/target"
)

// markLength is how much of a keyed hash tells one version of a file from another.
const markLength = 16

// running reads from a server's reports what it has in use. earlier is what it ran before, which
// still names the release of bytes that the server should no longer have.
func (r *Recorder) running(view *fleet.View, assignment *target.Assignment, earlier func() model.Running) model.Running {
	running := model.Running{State: view.Status(assignment).State, IP: assignment.Server.IP, Files: []model.RunningFile{}}
	for _, process := range view.Processes(assignment.Server.ID) {
		for _, name := range slices.Sorted(maps.Keys(process.Files)) {
			hash := process.Files[name].SHA256
			if hash == "" || len(running.Files) == model.MaxFilesPerApp || model.CheckFileName(name) != nil {
				continue
			}
			// A server chooses the hash. Were a mark the same in every app, an open one could test guesses at another's secret.
			mark := r.Keys.Name(model.Encode([]any{view.Target.App.ID, name, hash}))
			file := model.RunningFile{Name: name, Mark: mark[:markLength]}
			if slices.ContainsFunc(running.Files, sameBytes(file)) {
				continue
			}
			if !identify(&file, hash, assignment.Wanted(), assignment.Stable, assignment.Next) {
				before := earlier()
				if i := slices.IndexFunc(before.Files, sameBytes(file)); i >= 0 {
					file, running.Overrides = before.Files[i], before.Overrides
				}
			}
			running.Files = append(running.Files, file)
		}
	}
	running.Release = releaseOf(running, earlier)
	if running.State == model.Current {
		running.Overrides = overridden(view.Target.Overlay.Overrides, assignment.Server)
	}
	return running
}

func sameBytes(file model.RunningFile) func(model.RunningFile) bool {
	return func(other model.RunningFile) bool { return other.Name == file.Name && other.Mark == file.Mark }
}

// identify fills in the first of the results that has these bytes, and reports whether there is one.
func identify(file *model.RunningFile, hash string, results ...target.Result) bool {
	for _, result := range results {
		if wanted, found := result.File(file.Name); found && wanted.SHA256 == hash {
			if file.Release = result.Release(); !wanted.Secret {
				file.SHA256 = hash
			}
			return true
		}
	}
	return false
}

// releaseOf returns the release that all the files come from, or 0. A server that lags has files which
// the new release left alone beside ones that it changed, and still runs what it ran before.
func releaseOf(running model.Running, earlier func() model.Running) int {
	if len(running.Files) == 0 {
		return 0
	}
	first := running.Files[0].Release
	if !slices.ContainsFunc(running.Files, func(file model.RunningFile) bool { return file.Release != first }) {
		return first
	}
	if before := earlier(); slices.EqualFunc(running.Files, before.Files, func(a, b model.RunningFile) bool { return sameBytes(a)(b) }) {
		copy(running.Files, before.Files)
		return before.Release
	}
	return 0
}

func overridden(overrides []model.Override, server model.Server) (names []string) {
	for _, override := range overrides {
		if override.Selects(server) {
			names = append(names, override.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
