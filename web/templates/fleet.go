package templates

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
)

const (
	maxTroubles = 10
	heatColumns = 250
)

// Fleet is an app's servers, and the page of them that the filters select.
type Fleet struct {
	model.Fleet
	Query  string
	State  Standing
	Shown  []model.ServerStatus
	Paging Paging
	// Follows are the other apps' live servers that the templates list.
	Follows []model.OnlineList
}

// trouble is one thing that is wrong, and the servers that have it. Label is a message's id.
type trouble struct {
	Tone, Label, Reason string
}

func troublesOf(server model.ServerStatus) (found []trouble) {
	if server.State == model.Rejected {
		found = append(found, trouble{"bad", "state_rejected", server.Error})
	}
	if server.Duplicate {
		found = append(found, trouble{"bad", "duplicate_id", ""})
	}
	if server.Unhealthy != "" {
		found = append(found, trouble{"warn", "unhealthy", server.Unhealthy})
	}
	if server.Drift {
		found = append(found, trouble{"warn", "drifted", ""})
	}
	return found
}

type sharedTrouble struct {
	trouble
	Servers []string
}

// troubles groups the servers by what is wrong with them, the largest group first.
func (f Fleet) troubles() []*sharedTrouble {
	var groups []*sharedTrouble
	known := map[trouble]*sharedTrouble{}
	for _, server := range f.Servers {
		for _, found := range troublesOf(server) {
			if known[found] == nil {
				known[found] = &sharedTrouble{trouble: found}
				groups = append(groups, known[found])
			}
			known[found].Servers = append(known[found].Servers, server.ID)
		}
	}
	slices.SortStableFunc(groups, func(a, b *sharedTrouble) int { return cmp.Compare(len(b.Servers), len(a.Servers)) })
	return groups
}

// heat draws a square for each server in one state, as a single SVG path.
func (f Fleet) heat(state Standing) string {
	var path strings.Builder
	for start, end := 0, 1; start < len(f.Servers); start, end = end, end+1 {
		if StandingOf(f.Servers[start]) != state {
			continue
		}
		for end < len(f.Servers) && end%heatColumns != 0 && StandingOf(f.Servers[end]) == state {
			end++
		}
		fmt.Fprintf(&path, "M%d %dh%dv1h-%[3]dz", start%heatColumns, start/heatColumns, end-start)
	}
	return path.String()
}

func first[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

func shortHash(hash string) string { return hash[:min(len(hash), 10)] }
