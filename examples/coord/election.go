package main

import (
	"context"
	"log"
	"time"

	"github.com/cfgnode/configcenter/coord"
)

// election lets each host lead for a moment and resign.
func election(ctx context.Context, conn coord.Connection, out *log.Logger) error {
	return fleet(ctx, func(ctx context.Context, host string) error {
		candidate := coord.Candidate{Profile: coord.Profile{ID: host}}
		return coord.Lead(ctx, conn, "scheduler", candidate, func(ctx context.Context, term *coord.Term) error {
			out.Printf("%s leads with token %d", host, term.Token)
			select {
			case <-ctx.Done(): // the term was lost: stop at once, and Lead stands again
				return ctx.Err()
			case <-time.After(300 * time.Millisecond):
				return nil // resign
			}
		})
	})
}
