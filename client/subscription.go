package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cfgnode/configcenter/internal/clienthook"
	"github.com/cfgnode/configcenter/internal/zkconn"
)

// subscription keeps one set of files current. It has a goroutine of its own,
// so a slow Apply holds up no other.
type subscription struct {
	client        *Client
	names         []string // sorted; empty for all files
	use           func(context.Context, Files) error
	waitIfRefused bool
	spread        time.Duration

	log      *slog.Logger
	newID    signal
	cancel   context.CancelFunc
	started  chan struct{} // closed when there is a value
	finished chan struct{}

	// Used by the goroutine alone.
	reader     reader
	synced     bool
	cacheTried bool
	holdUntil  time.Time // when the update that is being spread is due

	mu      sync.Mutex // the goroutine reads without it, being the only writer of all but drift
	verdict verdict
	drift   []string
}

// cached is a subscription's entry in the cache.
type cached struct {
	ServerID string `json:"id"`
	Files    Files  `json:"files"`
}

// start runs the subscription and waits for its first value.
func (s *subscription) start(ctx context.Context) error {
	c := s.client
	what := cmp.Or(strings.Join(s.names, ", "), "all files")
	s.log = c.log.With("watch", what)
	s.newID, s.started, s.finished = newSignal(), make(chan struct{}), make(chan struct{})
	s.verdict = verdict{names: s.names, stale: true}
	if err := c.add(s); err != nil {
		return err
	}
	select {
	case <-s.started:
		return nil
	case <-s.finished:
		if c.life.Err() != nil {
			return ErrClosed
		}
		// It stays in the report, so that the console shows why this process has no value.
		return fmt.Errorf("%s: %w: %w", what, ErrRefused, s.verdict.refusal.err)
	case <-ctx.Done():
	}
	s.stop()
	if s.verdict.inUse != nil {
		return fmt.Errorf("%s: %w", what, ctx.Err())
	}
	reason := s.verdict.trouble
	if _, err := c.conn.Session(ctx); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	} else if s.verdict.refusal != nil {
		reason = s.verdict.refusal.err
	} else if reason == nil {
		return fmt.Errorf("%s: %w", what, ctx.Err())
	}
	return fmt.Errorf("%s: %w: %w", what, reason, ctx.Err())
}

func (c *Client) add(s *subscription) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return ErrClosed
	}
	c.subscriptions = append(slices.DeleteFunc(c.subscriptions, s.replaces), s)
	var life context.Context
	life, s.cancel = context.WithCancel(c.life)
	c.tasks.Go(func() { s.run(life) })
	c.reporter.soon.notify()
	return nil
}

// replaces reports whether other is an earlier attempt at the same files that gave up.
func (s *subscription) replaces(other *subscription) bool {
	select {
	case <-other.finished:
		return slices.Equal(s.names, other.names)
	default:
		return false
	}
}

func (s *subscription) stop() {
	s.cancel()
	<-s.finished
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscriptions = slices.DeleteFunc(c.subscriptions, func(other *subscription) bool { return other == s })
	c.reporter.soon.notify()
}

func (s *subscription) run(ctx context.Context) {
	defer close(s.finished)
	defer s.cancel()
	defer s.update(func(v *verdict) { v.stale = true })
	watcher := s.client.conn.NewWatcher()
	defer watcher.Close()
	s.reader = reader{app: s.client.app, names: s.names, watcher: watcher, held: map[string]content{}}
	pacer := s.client.newPacer(s.log, "waiting for configuration")
	cacheDue := time.Now().Add(s.client.config.CacheAfter)
	rest := time.NewTimer(0)
	defer rest.Stop()
	for {
		pause := pacer.rest(s.pass(ctx, cacheDue))
		if s.verdict.inUse == nil && ctx.Err() == nil {
			if s.verdict.refusal != nil || !s.verdict.stale || !time.Now().Before(cacheDue) {
				s.startFromCache(ctx)
			}
			if s.verdict.inUse == nil && s.verdict.refusal.isFinal() && !s.waitIfRefused {
				return
			}
		}
		if s.mayUseCache() {
			pause = min(pause, time.Until(cacheDue))
		}
		if !s.holdUntil.IsZero() {
			pause = min(pause, time.Until(s.holdUntil))
		}
		rest.Reset(pause)
		select {
		case <-ctx.Done():
			return
		case <-watcher.Wake():
		case <-s.newID:
		case <-rest.C:
		}
	}
}

func (s *subscription) mayUseCache() bool { return s.verdict.inUse == nil && !s.cacheTried }

// pass reads the offer and acts on it. An error means that it should soon be repeated.
func (s *subscription) pass(ctx context.Context, cacheDue time.Time) error {
	readCtx := ctx
	if s.mayUseCache() {
		var cancel context.CancelFunc
		readCtx, cancel = context.WithDeadline(ctx, cacheDue)
		defer cancel()
	}
	offer, err := s.read(readCtx)
	for errors.Is(err, errOvertaken) {
		offer, err = s.read(readCtx)
	}
	if err = s.client.explain(err); err != nil {
		s.holdUntil = time.Time{}
		if readCtx.Err() == nil {
			s.update(func(v *verdict) { v.stale, v.trouble = true, err })
		}
		return err
	}
	s.consider(ctx, offer)
	if s.verdict.refusal != nil && !s.verdict.refusal.isFinal() {
		return s.verdict.refusal.err
	}
	return nil
}

func (s *subscription) read(ctx context.Context) (offer, error) {
	markStale := func() { s.update(func(v *verdict) { v.stale = true }) }
	if !s.client.conn.Connected() {
		markStale()
	}
	session, err := s.client.conn.Session(ctx)
	changed, reconnected := s.reader.watcher.Take() // only now, as the session's arrival is news too
	if reconnected {
		s.synced, s.reader.watched = false, false
		markStale()
	}
	if err == nil && !s.synced {
		err = session.Sync(ctx, s.client.app.Config()) // this server of the ensemble may lag
		s.synced = err == nil
	}
	if err != nil {
		s.reader.watched = false
		return offer{}, err
	}
	result, err := s.reader.read(ctx, session, s.client.ServerID(), changed)
	if zkconn.Interrupted(err) {
		s.synced = false
	}
	if err != nil && !errors.Is(err, errOvertaken) {
		s.reader.watched = false
	}
	s.client.fleetSize.Store(int64(s.reader.fleetSize()))
	return result, err
}

func (s *subscription) consider(ctx context.Context, offer offer) {
	holdUntil := s.holdUntil
	s.holdUntil = time.Time{}
	next := s.verdict
	next.names, next.stale, next.trouble = offer.names, offer.incomplete != nil, offer.incomplete
	if !next.stale {
		next.deleted = offer.deleted
	}
	refusedBefore := next.refusal != nil && offer.files.equal(next.refusal.files)
	switch {
	case next.stale:
	case len(s.names) > 0 && len(offer.deleted) > 0:
		next.refusal, next.trouble = nil, fmt.Errorf("the release has no file %s", offer.deleted[0])
	case next.inUse != nil && offer.files.equal(next.inUse):
		next.refusal = nil
	case refusedBefore && next.refusal.isFinal():
	default:
		if holdUntil.IsZero() && s.spread > 0 && next.inUse != nil && !refusedBefore {
			holdUntil = time.Now().Add(rand.N(s.spread))
		}
		if time.Now().Before(holdUntil) {
			s.holdUntil = holdUntil
			return
		}
		if next = s.try(ctx, next, offer.files); next.refusal == nil && ctx.Err() == nil {
			s.log.Info("applied new configuration")
		} else if next.refusal != nil && !refusedBefore {
			s.log.Error("refused new configuration", "reason", next.refusal.err)
		}
		if s.client.cache != nil && next.inUse != nil && next.inUse.equal(offer.files) {
			s.client.cache.keep(s.cacheEntry(), cached{s.reader.serverID, next.inUse.files()})
		}
	}
	if next.trouble != nil && fmt.Sprint(s.verdict.trouble) != next.trouble.Error() {
		s.log.Info("waiting for configuration", "reason", next.trouble)
	}
	s.update(func(v *verdict) { *v = next })
}

// try hands files to the application, and returns v with the outcome.
func (s *subscription) try(ctx context.Context, v verdict, offered fileSet) verdict {
	applying, attached := clienthook.CatchOutput(ctx)
	err := s.use(applying, offered.files())
	output := redact(attached(), offered)
	switch {
	case err == nil:
		v.outputs = map[string]string{}
		for name := range offered {
			if offered.differsAt(v.inUse, name) {
				v.outputs[name] = output
			}
		}
		v.inUse, v.refusal = offered, nil
	case ctx.Err() == nil: // being stopped says nothing about the content
		reason := cmp.Or(redact(err.Error(), offered), "refused")
		v.refusal = &refusal{files: offered, err: redactedError{reason, err}, output: output}
	}
	return v
}

func (s *subscription) cacheEntry() string { return "files-" + shortHash(s.names...) }

func (s *subscription) startFromCache(ctx context.Context) {
	if s.cacheTried {
		return
	}
	s.cacheTried = true
	var entry cached
	if !s.client.cache.load(s.cacheEntry(), &entry) || entry.ServerID != "" && entry.ServerID != s.client.ServerID() {
		return
	}
	held := fileSet{}
	for name, data := range entry.Files {
		held.add(name, data)
	}
	refused := s.verdict.refusal
	if refused != nil && held.equal(refused.files) {
		return
	}
	next := s.try(ctx, s.verdict, held)
	if next.inUse == nil {
		if next.refusal != refused {
			s.log.Error("refused the cached configuration", "reason", next.refusal.err)
		}
		return
	}
	s.log.Warn("started from the cached configuration")
	next.refusal = refused
	s.update(func(v *verdict) { *v = next })
}

// update changes the verdict, and tells the reporter and a waiting start.
func (s *subscription) update(change func(*verdict)) {
	before := s.verdict
	s.mu.Lock()
	change(&s.verdict)
	s.mu.Unlock()
	if before.inUse == nil && s.verdict.inUse != nil {
		close(s.started)
	}
	if s.verdict.refusal != before.refusal {
		s.client.reporter.now.notify()
	} else {
		s.client.reporter.soon.notify()
	}
}

func (s *subscription) state() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := State{
		Stale:   s.verdict.stale || !s.client.conn.Connected(),
		Deleted: len(s.names) > 0 && len(s.verdict.deleted) > 0,
	}
	if s.verdict.refusal != nil {
		state.Refused = s.verdict.refusal.err
	}
	return state
}

func (s *subscription) setDrift(names []string) {
	s.mu.Lock()
	s.drift = slices.Clone(names)
	s.mu.Unlock()
	s.client.reporter.soon.notify()
}
