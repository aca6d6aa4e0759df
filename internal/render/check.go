package render

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render/eval"
)

const (
	// runawaysTolerated is for how many servers a file may pass a limit before CheckAll cuts its budget.
	runawaysTolerated = 4
	leastBudget       = 2000
	largestWave       = 256
)

// Outcome is what one server would get. Outcomes are remembered, so callers must not change their slices.
type Outcome struct {
	// Files is in the order of Set.Files.
	Files            []Result
	Errors, Warnings []model.Problem
}

// Result describes one file of one server. SHA256 is empty when the file has an error.
type Result struct {
	Name, SHA256 string
	Size         int
	// Secret is set when the template read a secret.
	Secret bool
	// RuleValues holds the value, or its hash, of each key in Unique and then in Same.
	RuleValues []string
}

// checked is an outcome with the cost of each file.
type checked struct {
	Outcome
	costs []cost
}

type cost struct {
	steps   int
	runaway bool
}

type serverKey [sha256.Size]byte

func keyOf(server model.Server) serverKey {
	encoded, _ := json.Marshal(server) // strings always encode, and map keys are sorted
	return sha256.Sum256(encoded)
}

// Check renders and checks every file for one server. The outcome is remembered.
func (s *Set) Check(server model.Server) Outcome { return s.check(server, nil).Outcome }

// check gives a file the budget that cuts holds for it, if any.
func (s *Set) check(server model.Server, cuts map[*file]int) checked {
	key := keyOf(server)
	if known, ok := s.outcomes.Get(key); ok {
		return known
	}
	result := checked{Outcome{Files: make([]Result, len(s.files))}, make([]cost, len(s.files))}
	conclusive := true
	for i, f := range s.files {
		budget, isCut := cuts[f]
		if !isCut {
			budget = eval.MaxSteps
		}
		verdict := s.verdict(f, server, budget)
		if isCut && verdict.runaway {
			conclusive = false
			verdict.errors = []model.Problem{{
				File: f.Name, Server: server.ID,
				Message: "rendering was stopped early, as the template passed a limit for other servers",
				Hint:    "Mend that first.",
			}}
		}
		result.Files[i], result.costs[i] = verdict.Result, verdict.cost
		result.Errors = append(result.Errors, verdict.errors...)
		result.Warnings = append(result.Warnings, verdict.warnings...)
	}
	if conclusive {
		s.outcomes.Add(key, result)
	}
	return result
}

// CheckAll is Check for each server, in the same order and on all cores. Its only error is ctx's.
//
// Once a file has passed a limit for a few servers, the later ones get twice the steps
// that any success took. One that needs more is reported as failed, and not remembered.
func (s *Set) CheckAll(ctx context.Context, servers []model.Server) ([]Outcome, error) {
	outcomes := make([]Outcome, 0, len(servers))
	runaways, mostSteps, cuts := make([]int, len(s.files)), make([]int, len(s.files)), map[*file]int{}
	for size := runawaysTolerated; len(outcomes) < len(servers); size = min(2*size, largestWave) {
		wave := servers[len(outcomes):min(len(outcomes)+size, len(servers))]
		results := make([]checked, len(wave))
		if err := Each(ctx, len(wave), func(i int) { results[i] = s.check(wave[i], cuts) }); err != nil {
			return nil, err
		}
		for _, result := range results {
			outcomes = append(outcomes, result.Outcome)
			for i, cost := range result.costs {
				if cost.runaway {
					runaways[i]++
				} else {
					mostSteps[i] = max(mostSteps[i], cost.steps)
				}
			}
		}
		for i, f := range s.files {
			if runaways[i] >= runawaysTolerated && f.shared == nil {
				cuts[f] = min(eval.MaxSteps, leastBudget+2*mostSteps[i])
			}
		}
	}
	return outcomes, ctx.Err()
}

// Each calls work with 0 to count-1 on all cores, until ctx ends.
func Each(ctx context.Context, count int, work func(i int)) error {
	var group errgroup.Group
	workers := min(count, runtime.GOMAXPROCS(0))
	for first := range workers {
		group.Go(func() error {
			for i := first; i < count && ctx.Err() == nil; i += workers {
				work(i)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
