package render

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cfgnode/configcenter/internal/model"
)

// CheckUntilRunaway works in waves, which double from firstWave servers up to largestWave.
const (
	firstWave   = 2
	largestWave = 32
)

// Outcome is what one server would get. Outcomes are remembered, so callers must not change their slices.
type Outcome struct {
	// Files is in the order of Set.Files.
	Files            []Result
	Errors, Warnings []model.Problem

	runaway bool // a file passed a limit on work or size
}

// Result describes one file of one server. SHA256 is empty when the file has an error.
type Result struct {
	Name, SHA256 string
	Size         int
	// ValuesSHA256 and ValuesSize describe the wire.Values that make the file in its Frame, if it has one.
	ValuesSHA256 string
	ValuesSize   int
	// Secret is set when the template read a secret.
	Secret bool
	// RuleValues holds the value, or its hash, of each key in Unique and then in Same.
	RuleValues []string
}

type serverKey [sha256.Size]byte

func keyOf(server model.Server) serverKey {
	encoded, _ := json.Marshal(server) // strings always encode, and map keys are sorted
	return sha256.Sum256(encoded)
}

// Check renders and checks every file for one server. The outcome depends on nothing
// but the Input and that server, and is remembered.
func (s *Set) Check(server model.Server) Outcome {
	key := keyOf(server)
	if known, ok := s.outcomes.Get(key); ok {
		return known
	}
	outcome := Outcome{Files: make([]Result, len(s.files))}
	for i, f := range s.files {
		verdict := s.verdict(f, server)
		outcome.Files[i], outcome.runaway = verdict.Result, outcome.runaway || verdict.runaway
		outcome.Errors = append(outcome.Errors, verdict.errors...)
		outcome.Warnings = append(outcome.Warnings, verdict.warnings...)
	}
	s.outcomes.Add(key, outcome)
	return outcome
}

// CheckAll is Check for each server, in the same order and on all cores. Its only error is ctx's.
func (s *Set) CheckAll(ctx context.Context, servers []model.Server) ([]Outcome, error) {
	if outcomes, known := s.recall(servers); known {
		return outcomes, nil
	}
	outcomes, err := s.checkEach(ctx, servers)
	if err == nil {
		s.lastFleet.Store(&checkedFleet{slices.Clone(servers), outcomes})
	}
	return outcomes, err
}

func (s *Set) checkEach(ctx context.Context, servers []model.Server) ([]Outcome, error) {
	outcomes := make([]Outcome, len(servers))
	if err := Each(ctx, len(servers), func(i int) { outcomes[i] = s.Check(servers[i]) }); err != nil {
		return nil, err
	}
	return outcomes, nil
}

// checkedFleet is the last whole list that was checked. A release asks for its plan's again.
type checkedFleet struct {
	servers  []model.Server
	outcomes []Outcome
}

func (s *Set) recall(servers []model.Server) ([]Outcome, bool) {
	if last := s.lastFleet.Load(); last != nil && slices.EqualFunc(last.servers, servers, model.Server.Equal) {
		return last.outcomes, true
	}
	return nil, false
}

// CheckUntilRunaway is CheckAll for a caller to whom one error is enough. Soon after a server
// passes a limit on work or size, which is slow to find out, it returns the outcomes so far.
// Where it stops depends only on the Input and the list.
func (s *Set) CheckUntilRunaway(ctx context.Context, servers []model.Server) ([]Outcome, error) {
	isRunaway := func(o Outcome) bool { return o.runaway }
	if outcomes, known := s.recall(servers); known && !slices.ContainsFunc(outcomes, isRunaway) {
		return outcomes, nil
	}
	outcomes := make([]Outcome, 0, len(servers))
	for size := firstWave; len(outcomes) < len(servers); size = min(2*size, largestWave) {
		rest := servers[len(outcomes):]
		wave, err := s.checkEach(ctx, rest[:min(size, len(rest))])
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, wave...)
		if slices.ContainsFunc(wave, isRunaway) {
			return outcomes, nil
		}
	}
	s.lastFleet.Store(&checkedFleet{slices.Clone(servers), outcomes})
	return outcomes, nil
}

// Each calls work with 0 to count-1 on all cores, until ctx ends.
func Each(ctx context.Context, count int, work func(i int)) error {
	var group errgroup.Group
	var taken atomic.Int64
	for range max(1, min(count, runtime.GOMAXPROCS(0))) {
		group.Go(func() error {
			for ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= count {
					return nil
				}
				work(i)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
