package agent

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cfgnode/configcenter/client"
)

// plan is the difference between a release and the disk.
type plan struct {
	// candidates holds the app's files as they will be, by name.
	candidates map[string]snapshot
	installed  map[string]installed
	// writes holds the paths that differ, and undo all that the transaction must be able to put back.
	writes, undo []snapshot
	// changed names the files whose content changes.
	changed []string
}

func (a *Agent) plan(release client.Files) (plan, error) {
	p := plan{candidates: map[string]snapshot{}, installed: map[string]installed{}, undo: slices.Clone(a.state.Undo)}
	claimed := map[string]string{} // names by resolved path
	for _, name := range slices.Sorted(maps.Keys(release)) {
		destination, err := a.config.destination(name)
		if err != nil {
			return p, err
		}
		found, err := inspect(destination.Path)
		if err != nil {
			return p, err
		}
		if other, taken := claimed[found.Path]; taken {
			return p, fmt.Errorf("%s and %s both lead to %s", other, name, found.Path)
		}
		claimed[found.Path] = name
		p.installed[name] = installed{destination.Path, hashOf(release[name])}
		found.InPlace = destination.InPlace
		wanted := p.before(found)
		// Where drift is only reported, a hand edit stays until a release changes that file.
		if a.config.Drift == DriftRepair || p.installed[name] != a.state.Installed[name] {
			if wanted, err = destination.shape(wanted); err != nil {
				return p, err
			}
			wanted.Data, wanted.InPlace = release[name], destination.InPlace
		}
		if wanted.Exists {
			p.candidates[name] = wanted
		}
		p.add(name, found, wanted)
	}
	return p, a.planRemovals(&p, claimed)
}

// planRemovals takes away the files that the agent wrote and the release no longer has,
// and what an interrupted transaction did to any other path.
func (a *Agent) planRemovals(p *plan, claimed map[string]string) error {
	for name, old := range a.state.Installed {
		destination, err := a.config.destination(name)
		if _, kept := p.installed[name]; kept || a.config.Dir == "" || err != nil || destination.Path != old.Path {
			continue // a file that was only taken out of the agent's config stays
		}
		found, err := inspect(old.Path)
		if err != nil {
			return err
		}
		if _, taken := claimed[found.Path]; !taken {
			claimed[found.Path] = name
			p.add(name, found, snapshot{Path: found.Path})
		}
	}
	for _, old := range a.state.Undo {
		if _, taken := claimed[old.Path]; !taken {
			found, err := inspect(old.Path)
			if err != nil {
				return err
			}
			if !found.equal(old) {
				p.writes = append(p.writes, old)
			}
		}
	}
	return nil
}

// before returns a path as it was before the open transaction, if that touched it.
func (p *plan) before(found snapshot) snapshot {
	if i := slices.IndexFunc(p.undo, found.samePath); i >= 0 {
		return p.undo[i]
	}
	return found
}

func (s snapshot) samePath(other snapshot) bool { return s.Path == other.Path }

func (p *plan) add(name string, found, wanted snapshot) {
	if !found.sameContent(wanted) || !p.before(found).sameContent(wanted) {
		p.changed = append(p.changed, name)
	}
	if found.equal(wanted) {
		return
	}
	p.writes = append(p.writes, wanted)
	if !slices.ContainsFunc(p.undo, found.samePath) {
		p.undo = append(p.undo, found)
	}
}
