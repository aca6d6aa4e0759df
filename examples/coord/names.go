package main

import (
	"context"
	"log"

	"github.com/cfgnode/configcenter/coord"
)

// names registers an address of a service, and looks the service up.
func names(ctx context.Context, conn coord.Connection, out *log.Logger) error {
	presence, err := coord.Register(ctx, conn, "shop", coord.Instance{Address: "192.0.2.7:8080"})
	if err != nil {
		return err
	}
	defer presence.Close()

	instances, err := coord.Resolve(ctx, conn, "shop")
	for _, instance := range instances {
		out.Printf("shop is at %s", instance.Address)
	}
	return err
}
