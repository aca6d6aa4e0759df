// Package target works out what every server should have. That is a function of the
// journaled state alone, so all centers agree on it.
package target

import (
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render"
	"github.com/cfgnode/configcenter/internal/wire"
)

// Target is what one app's servers should have. It holds hashes, not bytes, and is never changed.
type Target struct {
	App model.App
	// Revision is the position of the last journal entry that mattered. It compares only within one Era.
	Revision, Era int64
	// Live is nil before the first release, and Rolling is nil outside a rollout.
	Live, Rolling *Version
	// Servers is in natural id order.
	Servers []*Assignment
	roster  roster
	Overlay Overlay
	// Instances has the processes whose end the rollout under way would judge.
	Instances map[string]bool
}

// Server returns the assignment of one server, or nil.
func (t *Target) Server(id string) *Assignment {
	if i, found := t.roster.index[id]; found {
		return t.Servers[i]
	}
	return nil
}

// Facts returns the servers as templates see them. The caller must not change the list.
func (t *Target) Facts() []model.Server { return t.roster.facts }

// roster is an app's servers in natural id order. Targets share it for as long as no server changes.
type roster struct {
	revision int64
	records  []model.ServerRecord
	facts    []model.Server
	index    map[string]int
}

func newRoster(revision int64, records []model.ServerRecord) roster {
	slices.SortFunc(records, func(a, b model.ServerRecord) int { return model.CompareNatural(a.ID, b.ID) })
	r := roster{revision, records, make([]model.Server, len(records)), make(map[string]int, len(records))}
	for i, record := range records {
		r.facts[i], r.index[record.ID] = record.Server(), i
	}
	return r
}

// Version is a release, ready to render.
type Version struct {
	Release int
	// Content is as it was released, and Digest is its digest.
	Content model.Content
	Digest  string
	// Rendered is Content under an Overlay. Set is compiled from it.
	Rendered model.Content
	Set      *render.Set
	key      string // of Set in the Builder
}

// Assignment is what one server should have.
type Assignment struct {
	Record model.ServerRecord
	Server model.Server
	// Stable is its result outside any rollout: the live release's, or else its held one.
	Stable Result
	// Problems are why the live release fails for it.
	Problems []model.Problem
	// Next is its result from the release that is being rolled out, if that works for it.
	Next   Result
	Member bool
}

// Wanted returns what the server should have now.
func (a *Assignment) Wanted() Result {
	if a.onNext() {
		return a.Next
	}
	return a.Stable
}

func (a *Assignment) onNext() bool { return a.Member && a.Next.Exists() }

// Fault returns why the server does not get the release meant for it, or nil.
func (a *Assignment) Fault() []model.Problem {
	if a.onNext() {
		return nil
	}
	return a.Problems
}

// Changes returns the files in which the rolling release differs for this server.
func (a *Assignment) Changes() []string {
	if !a.Next.Exists() {
		return nil
	}
	var names []string
	for _, file := range a.Next.Files {
		if old, _ := a.Stable.File(file.Name); old.SHA256 != file.SHA256 {
			names = append(names, file.Name)
		}
	}
	for _, file := range a.Stable.Files {
		if _, kept := a.Next.File(file.Name); !kept {
			names = append(names, file.Name)
		}
	}
	return names
}

// Result is one server's checked files. The zero Result means that the server gets nothing.
type Result struct {
	Version *Version
	Server  model.Server
	Files   []render.Result
}

// Exists reports whether the server gets anything.
func (r Result) Exists() bool { return r.Version != nil }

// Release returns the release that the files come from, or 0.
func (r Result) Release() int {
	if !r.Exists() {
		return 0
	}
	return r.Version.Release
}

// File returns one of the files.
func (r Result) File(name string) (render.Result, bool) {
	if i := slices.IndexFunc(r.Files, func(file render.Result) bool { return file.Name == name }); i >= 0 {
		return r.Files[i], true
	}
	return render.Result{}, false
}

// Bytes renders one of the files again, and confirms that these are the bytes that were checked.
func (r Result) Bytes(name string) ([]byte, error) {
	file, _ := r.File(name)
	content, err := r.Version.Set.Render(name, r.Server)
	if err == nil && model.Hash(content) != file.SHA256 {
		return nil, r.unrepeatable(name)
	}
	return content, err
}

// Values renders the server's own part of a packed file again, and confirms that it is what was checked.
func (r Result) Values(name string) ([][]byte, error) {
	file, _ := r.File(name)
	values, err := r.Version.Set.Values(name, r.Server)
	if err == nil && model.Hash(wire.OwnValues{Values: values}.Encode()) != file.ValuesSHA256 {
		return nil, r.unrepeatable(name)
	}
	return values, err
}

func (r Result) unrepeatable(name string) error {
	return model.Errorf(model.Internal, "%s rendered differently for server %s than when it was checked", name, r.Server.ID)
}

// Shared returns the checked files that are the same for every server, known or not.
func (v *Version) Shared() Result {
	if v == nil {
		return Result{}
	}
	shared := Result{Version: v, Server: model.ExampleServer()}
	outcome := v.Set.Check(shared.Server)
	for _, file := range outcome.Files {
		failed := slices.ContainsFunc(outcome.Errors, func(p model.Problem) bool { return p.File == file.Name })
		if v.Set.Shared(file.Name) && !failed && file.SHA256 != "" {
			shared.Files = append(shared.Files, file)
		}
	}
	return shared
}
