package main

import (
	"context"
	"log"

	"github.com/cfgnode/configcenter/coord"
)

// queue puts three tasks, and lets each host do one.
func queue(ctx context.Context, conn coord.Connection, out *log.Logger) error {
	thumbnails, err := coord.NewQueue(conn, "thumbnails")
	if err != nil {
		return err
	}
	defer thumbnails.Close()
	if err := thumbnails.Put(ctx, []byte("a.png"), []byte("b.png"), []byte("c.png")); err != nil {
		return err
	}
	return fleet(ctx, func(ctx context.Context, host string) error {
		return thumbnails.Take(ctx, func(_ context.Context, task coord.Task) error {
			out.Printf("%s resizes %s", host, task.Data)
			return nil // an error, or a crash, would leave the task to another host
		})
	})
}
