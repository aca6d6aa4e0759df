package main

import (
	"context"
	"log"

	"github.com/cfgnode/configcenter/coord"
)

// barrier starts the hosts together, once all three are ready.
func barrier(ctx context.Context, conn coord.Connection, out *log.Logger) error {
	return fleet(ctx, func(ctx context.Context, host string) error {
		out.Printf("%s is ready", host)
		if err := coord.Barrier(ctx, conn, "start", 3); err != nil {
			return err
		}
		out.Printf("%s starts", host)
		return nil
	})
}
