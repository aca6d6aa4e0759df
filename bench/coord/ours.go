package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cfgnode/configcenter/coord"
)

// queueBatch items are put one by one and then as many are taken, as in the peers' programs.
const queueBatch = 25

// step does some operations, and says how many.
type step func(context.Context) (int, error)

func ours(conns []*coord.Conn) library {
	return func(ctx context.Context, w workload, path string, duration time.Duration) (float64, error) {
		group, ctx := errgroup.WithContext(ctx)
		var total atomic.Int64
		started := time.Now()
		for _, conn := range conns[:w.workers] {
			group.Go(func() error {
				step, err := newStep(conn, w.name, path)
				for done := 0; err == nil && time.Since(started) < duration; total.Add(int64(done)) {
					done, err = step(ctx)
				}
				return err
			})
		}
		err := group.Wait()
		return float64(total.Load()) / time.Since(started).Seconds(), err
	}
}

func newStep(conn *coord.Conn, workload, path string) (step, error) {
	switch workload {
	case "lock":
		return func(ctx context.Context) (int, error) {
			return 1, coord.Lock(ctx, conn, path, func(context.Context, coord.Token) error { return nil })
		}, nil
	case "sequence":
		return drawing(1, func(ctx context.Context) (int64, error) { return coord.NextID(ctx, conn, path) }), nil
	case "counter":
		allocator, err := coord.NewAllocator(conn, path, 1)
		return drawing(1, allocator.Next), err
	case "blocks":
		allocator, err := coord.NewAllocator(conn, path, 0)
		return drawing(1000, allocator.Next), err
	default:
		queue, err := coord.NewQueue(conn, path)
		return func(ctx context.Context) (_ int, err error) {
			for range queueBatch {
				err = errors.Join(err, queue.Put(ctx, make([]byte, 100)))
			}
			for i := 0; i < queueBatch && err == nil; i++ {
				err = queue.Take(ctx, func(context.Context, coord.Task) error { return nil })
			}
			return queueBatch, err
		}, err
	}
}

func drawing(count int, next func(context.Context) (int64, error)) step {
	return func(ctx context.Context) (int, error) {
		for range count {
			if _, err := next(ctx); err != nil {
				return 0, err
			}
		}
		return count, nil
	}
}
