package center

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/store"
	"github.com/cfgnode/configcenter/internal/target"
)

const (
	// publishPatience is how long a release request waits for cfg_node before it answers model.Publishing.
	publishPatience = 45 * time.Second
	maxRequestID    = 200
)

// Release releases the draft, or a proposal if there is one. It writes nothing if any server's
// result is bad. Without a rollout or an approval it returns once cfg_node holds the release.
func (c *Center) Release(ctx context.Context, caller model.Caller, id model.AppID,
	proposal *model.Proposal, options model.ReleaseOptions,
) (model.Receipt, error) {
	r := request{caller, model.Releaser, id, "release.create", ""}
	if err := checkOptions(options); err != nil {
		return model.Receipt{}, err
	}
	if options.Digest == "" && caller.Is(r.role, id) {
		c.checkAhead(ctx, r, proposal)
	}
	return c.issue(ctx, r, options.RequestID, []any{proposal, options}, func(ch *change, app *model.App) (model.Receipt, error) {
		candidate, err := ch.candidate(ctx, *app, proposal)
		if err != nil {
			return model.Receipt{}, err
		}
		if options.Digest != "" && options.Digest != candidate.planDigest() {
			return model.Receipt{}, model.Errorf(model.Stale, "this is no longer what was planned: the content, the server list "+
				"or the live release has changed since. Review a new plan")
		}
		if err := ch.admit(ctx, *app, candidate, options); err != nil {
			return model.Receipt{}, err
		}
		if environmentOf(ch.Tx, id.Env()).RequireApproval {
			if options.Emergency == "" {
				return ch.requestApproval(*app, candidate, options)
			}
			ch.recordAs("approval.bypass", strconv.Itoa(app.LastRelease+1), options.Emergency)
		}
		return ch.release(ctx, app, candidate, options, model.Release{Author: caller.Name})
	})
}

// checkAhead does the per-server work of an unplanned release before the journal is held.
// The results are remembered, and the release itself reports any fault.
func (c *Center) checkAhead(ctx context.Context, r request, proposal *model.Proposal) {
	var ahead candidate
	if c.rehearse(ctx, r, func(ch *change, app model.App) (err error) {
		ahead, err = ch.candidate(ctx, app, proposal)
		return err
	}) == nil {
		_ = ahead.verify(ctx)
	}
}

func checkOptions(options model.ReleaseOptions) error {
	err := cmp.Or(model.CheckMessage("message", options.Message), model.CheckMessage("commit", options.Commit))
	if options.Emergency != "" {
		err = cmp.Or(err, checkReason("an emergency release", options.Emergency))
	}
	if options.Strategy != nil {
		err = cmp.Or(err, options.Strategy.Validate())
	}
	if !slices.Contains([]model.DraftPolicy{"", model.KeepDraft, model.OverwriteDraft}, options.Draft) {
		err = cmp.Or(err, error(model.Errorf(model.Invalid, "draft must be %s or %s", model.KeepDraft, model.OverwriteDraft)))
	}
	return err
}

// issue journals a request that makes a release, at most once for each requestID, and waits for cfg_node.
func (c *Center) issue(ctx context.Context, r request, requestID string, asked any,
	decide func(*change, *model.App) (model.Receipt, error),
) (receipt model.Receipt, err error) {
	if len(requestID) > maxRequestID || requestID != shorten(requestID) {
		return receipt, model.Errorf(model.Invalid, "a request id is text of at most %d bytes", maxRequestID)
	}
	// The hash is keyed because a proposal may hold secrets.
	var fingerprint string
	if requestID != "" {
		fingerprint = c.keys.Name(model.Encode([]any{r.action, asked}))
	}
	if err := c.writeApp(ctx, r, func(ch *change, app *model.App) (err error) {
		if earlier, retried := store.Receipts.Get(ch.Tx, app.ID, requestID); retried {
			if receipt = earlier.Receipt; earlier.Request != fingerprint {
				return model.Errorf(model.Conflict, "request id %s was already used for a different request", requestID)
			}
			return nil
		}
		if receipt, err = decide(ch, app); err == nil && requestID != "" {
			store.Receipts.Put(ch.Tx, store.Receipt{App: app.ID, RequestID: requestID, Request: fingerprint, Receipt: receipt})
		}
		return err
	}); err != nil {
		return model.Receipt{}, err
	}
	if receipt.Progress == model.Publishing && c.awaitPublished(ctx, r.on) == nil {
		receipt.Progress = model.Published
	}
	return receipt, nil
}

// awaitPublished waits until cfg_node reflects the app's present state.
func (c *Center) awaitPublished(ctx context.Context, app model.AppID) error {
	ctx, cancel := context.WithTimeout(ctx, publishPatience)
	defer cancel()
	var revision int64
	if err := c.store.View(ctx, func(tx *store.Tx) error {
		revision = target.Revision(tx, app)
		return nil
	}); err != nil {
		return err
	}
	return c.layout.AwaitPublished(ctx, c.conn, app, revision)
}

// admit holds a candidate against everything that can stop a release.
func (ch *change) admit(ctx context.Context, app model.App, candidate candidate, options model.ReleaseOptions) error {
	if err := checkNotFrozen(ch.Tx, app); err != nil {
		return err
	}
	if app.Rolling != 0 && !options.Supersede {
		return model.Errorf(model.Conflict, "release %d of %s is still rolling out. Finish or abort it, or say that this release supersedes it",
			app.Rolling, app.ID)
	}
	if len(candidate.Content.Files) == 0 && app.Live == 0 {
		return model.Errorf(model.Invalid, "%s has no files to release; add one first", app.ID)
	}
	if rejections := rejectionsOf(ch.Tx, app.ID, candidate.Content); len(rejections) > 0 && !options.Force {
		return model.Errorf(model.RolledBack, "this is the content of release %d, which was rolled back: %s. Change it, or insist with force",
			rejections[0].Release, rejections[0].Reason)
	}
	return cmp.Or(checkStages(strategyFor(app, options), candidate.current), candidate.verify(ctx))
}

func strategyFor(app model.App, options model.ReleaseOptions) model.Strategy {
	return *cmp.Or(options.Strategy, app.Settings.Strategy, &model.Strategy{})
}

// release records an admitted candidate, and makes it live or starts its rollout. release holds who made it.
func (ch *change) release(ctx context.Context, app *model.App, candidate candidate,
	options model.ReleaseOptions, release model.Release,
) (model.Receipt, error) {
	if err := ch.followRelease(app, candidate.Content, candidate.origin, options.Draft); err != nil {
		return model.Receipt{}, err
	}
	ch.endRollout(app, model.RolloutSuperseded, "superseded by release "+strconv.Itoa(app.LastRelease+1))
	release.Message, release.Commit = options.Message, options.Commit
	number := ch.addRelease(app, candidate, release, "release.create")
	if strategy := strategyFor(*app, options); len(strategy.Stages) > 0 {
		ch.startRollout(app, number, strategy)
		return model.Receipt{Number: number, Progress: model.RollingOut}, nil
	}
	app.Live = number
	if !slices.ContainsFunc(candidate.current.Servers, func(a *target.Assignment) bool { return a.Record.Held != nil }) {
		return model.Receipt{Number: number, Progress: model.Publishing}, nil
	}
	_, err := ch.reviseHolds(ctx, *app, candidate.current)
	return model.Receipt{Number: number, Progress: model.Publishing}, err
}

// addRelease gives the candidate the app's next number, and returns it.
func (ch *change) addRelease(app *model.App, candidate candidate, release model.Release, action string) int {
	app.LastRelease++
	app.Confidential = app.Confidential || slices.ContainsFunc(candidate.Content.Variables, isSecret)
	release.App, release.Number, release.Previous, release.CreatedAt = app.ID, app.LastRelease, app.Live, ch.now
	release.Origin, release.Content = candidate.origin, ch.PutContent(candidate.Content)
	store.Releases.Put(ch.Tx, release)
	ch.startFollowing(candidate)
	for _, rejection := range rejectionsOf(ch.Tx, app.ID, candidate.Content) {
		rejection.Lifted = true
		store.Rejections.Put(ch.Tx, rejection)
	}
	live, _ := store.Releases.Get(ch.Tx, app.ID, store.NumberKey(app.Live))
	ch.recordAs(action, strconv.Itoa(release.Number), release.Message,
		model.Edit{Kind: model.ContentEdit, Name: "release", Before: live.Content, After: release.Content})
	return release.Number
}

// rejectionsOf returns the rollbacks that still stand against content.
func rejectionsOf(tx *store.Tx, app model.AppID, content model.Content) []model.Rejection {
	standing := slices.DeleteFunc(store.Rejections.List(tx, app), func(r model.Rejection) bool { return r.Lifted })
	if len(standing) == 0 {
		return nil
	}
	fingerprint := content.Fingerprint()
	return slices.DeleteFunc(standing, func(r model.Rejection) bool { return r.Fingerprint != fingerprint })
}

// reject marks a release as rolled back.
func (ch *change) reject(app model.AppID, release int, reason string) {
	fingerprint := ch.ReleaseContent(app, release).Fingerprint()
	store.Rejections.Put(ch.Tx, model.Rejection{App: app, Fingerprint: fingerprint, Release: release, Reason: reason})
}
