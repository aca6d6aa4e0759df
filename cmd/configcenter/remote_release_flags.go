package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/pipeline"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
)

const releaseHelp = pipeline.StagesSyntax + "\n\n" + pipeline.ExitCodes

// waitFlags are the flags of every command that makes a release.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (w *waitFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&w.wait, "wait", false, "follow the release until the servers have it, or it ends otherwise")
	flags.DurationVar(&w.timeout, "timeout", 10*time.Minute, "how long --wait follows each release")
}

func (w *waitFlags) releaser(r *remote) pipeline.Releaser {
	return pipeline.Releaser{Client: r.Client, Wait: w.wait, Timeout: w.timeout, Progress: r.progress()}
}

// release posts a request that makes a release, and reports how it ends.
func (w *waitFlags) release(ctx context.Context, r *remote, app model.AppID, request restclient.Request) error {
	outcome, err := w.releaser(r).Release(ctx, app, request)
	if err != nil {
		return err
	}
	return r.conclude(outcome)
}

// conclude prints the outcomes, and exits with the code of the worst.
func (r *remote) conclude(outcomes ...pipeline.Outcome) error {
	r.print(map[string]any{"outcomes": append([]pipeline.Outcome{}, outcomes...)}, func() {
		for _, outcome := range outcomes {
			outcome.Print(r.Printer)
		}
	})
	if code := pipeline.ExitCodeOf(outcomes); code != 0 {
		return exitError{code: code}
	}
	return nil
}

// releaseFlags say how to release.
type releaseFlags struct {
	waitFlags
	request rest.ReleaseRequest
}

func (f *releaseFlags) register(flags *pflag.FlagSet) {
	f.waitFlags.register(flags)
	request := &f.request
	flags.StringVarP(&request.Message, "message", "m", "", "the release's `MESSAGE`")
	flags.Func("stages", "roll out in these `STAGES` in place of the app's strategy", func(text string) (err error) {
		request.Stages, err = pipeline.ParseStages(text)
		return err
	})
	flags.IntVar(&request.AllowedFailures, "allowed-failures", 0, "with --stages, roll back only when more than `N` servers fail")
	flags.Func("deadline", "with --stages, a server that is silent for this `DURATION` has failed (default 2m)", func(text string) error {
		return request.Deadline.UnmarshalText([]byte(text))
	})
	flags.BoolVar(&request.Supersede, "supersede", false, "end a rollout that is under way")
	flags.BoolVar(&request.Force, "force", false, "release content that was rolled back before")
	flags.StringVar(&request.Emergency, "emergency", "", "go ahead without a required approval, for this `REASON`")
}

// registerProposal adds the flags of a release that does not come from the draft.
func (f *releaseFlags) registerProposal(flags *pflag.FlagSet) {
	flags.StringVar((*string)(&f.request.Draft), "draft", "", "`keep|overwrite` the draft's unreleased edits of what this release changes")
	flags.StringVar(&f.request.Commit, "commit", "", "the `COMMIT` to record; apply takes the folder's from git")
}
