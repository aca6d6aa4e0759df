// Package clienthook lets the agent add to a client's report what only the agent has to say:
// its commands' output, and files changed by hand. It keeps those out of the public API.
package clienthook

import (
	"context"
	"sync/atomic"
)

type outputKey struct{}

// CatchOutput returns the context for one call of Apply, and a function that returns
// the last text that SetOutput was given with it.
func CatchOutput(ctx context.Context) (context.Context, func() string) {
	output := new(atomic.Value)
	return context.WithValue(ctx, outputKey{}, output), func() string {
		text, _ := output.Load().(string)
		return text
	}
}

// SetOutput attaches text, such as what a command printed, to the verdict on the update
// being applied. Call it from Apply, with Apply's ctx; elsewhere it does nothing.
func SetOutput(ctx context.Context, text string) {
	if output, ok := ctx.Value(outputKey{}).(*atomic.Value); ok {
		output.Store(text)
	}
}

// Drift receives the names given to SetDrift. A client.Value embeds it under an unexported alias.
type Drift func(names []string)

func (d Drift) drift() Drift { return d }

// SetDrift tells the console which files of a *client.Value were changed on this server by
// hand. Each call replaces the last.
func SetDrift(value interface{ drift() Drift }, names ...string) { value.drift()(names) }
