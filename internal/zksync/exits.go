package zksync

import (
	"context"

	"github.com/cfgnode/configcenter/internal/zkconn"
)

// ExitedServers returns the server ids that the instances' exit marks hold. Clients wrote them,
// so they may be anything; one that cannot be read is empty.
func (t *Tree) ExitedServers(ctx context.Context, instances []string) ([]string, error) {
	session, err := t.fence.Conn().Session(ctx)
	if err != nil {
		return nil, err
	}
	const longestID = 253
	servers := make([]string, len(instances))
	return servers, pipeline(instances, func(i int, instance string) error {
		data, _, err := session.Get(ctx, t.paths.Exit(instance))
		if len(data) <= longestID {
			servers[i] = string(data)
		}
		return ignore(err, zkconn.ErrNoNode, zkconn.ErrNoAuth)
	})
}
