package main

import (
	"context"
	"log"

	"github.com/cfgnode/configcenter/coord"
)

// lock lets one host at a time settle the accounts.
func lock(ctx context.Context, conn coord.Connection, out *log.Logger) error {
	return fleet(ctx, func(ctx context.Context, host string) error {
		return coord.Lock(ctx, conn, "billing", func(_ context.Context, token coord.Token) error {
			// Real work passes the context on, and has its database refuse tokens older than the last.
			out.Printf("%s holds the lock with token %d", host, token)
			return nil
		}, coord.Holder(host))
	})
}
