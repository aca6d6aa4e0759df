package main

import (
	"context"
	"log"

	"github.com/cfgnode/configcenter/coord"
)

// ids draws from both kinds of source on each host.
func ids(ctx context.Context, conn coord.Connection, out *log.Logger) error {
	return fleet(ctx, func(ctx context.Context, host string) error {
		invoice, err := coord.NextID(ctx, conn, "invoices")
		if err != nil {
			return err
		}
		events, err := coord.NewAllocator(conn, "events", 10_000)
		if err != nil {
			return err
		}
		event, err := events.Next(ctx)
		if err != nil {
			return err
		}
		out.Printf("%s drew invoice %d and event %d", host, invoice, event)
		return nil
	})
}
