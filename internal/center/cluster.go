package center

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cfgnode/configcenter/coord"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/replica"
	"github.com/cfgnode/configcenter/internal/store"
)

// statusPatience bounds the questions to ZooKeeper, so that the status page answers while it is down.
const statusPatience = 3 * time.Second

// Advertise tells the peers at which URL they can copy this center's database.
func (c *Center) Advertise(url string) { c.replica.Advertise(url) }

// Cluster shows the centers and the ensemble. With ZooKeeper out of reach it has no centers.
func (c *Center) Cluster(ctx context.Context, caller model.Caller) (model.Cluster, error) {
	cluster, err := read(ctx, c, request{caller, model.Viewer, model.Everything, "cluster.read", ""}, func(tx *store.Tx) (model.Cluster, error) {
		return model.Cluster{Health: c.Health(), Position: tx.Cursor().Position, Centers: []model.CenterStatus{}}, nil
	})
	if err != nil {
		return cluster, err
	}
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	if cluster.Health.Connected {
		c.addCenters(ctx, &cluster)
	}
	for _, server := range c.conn.Probe(ctx) {
		cluster.Ensemble = append(cluster.Ensemble, model.ZooKeeperServer(server))
	}
	return cluster, nil
}

// addCenters adds what can be read. Health already says why something cannot.
func (c *Center) addCenters(ctx context.Context, cluster *model.Cluster) {
	members, _ := c.replica.Members(ctx)
	cluster.NeedsRecovery = errors.Is(c.replica.Err(), replica.ErrHalted)
	publisher, _ := coord.CurrentMaster(ctx, c.conn, c.layout.Election())
	for _, member := range members {
		cluster.Position = max(cluster.Position, member.Position)
		cluster.NeedsRecovery = cluster.NeedsRecovery || member.Astray && replica.Online(member)
	}
	for _, member := range members {
		cluster.Centers = append(cluster.Centers, model.CenterStatus{
			ID: member.ID, URL: member.URL, Position: member.Position, Lag: cluster.Position - member.Position, Trouble: member.Trouble,
			SeenAt: member.SeenAt.UTC(), Online: replica.Online(member), Publisher: member.ID == publisher.ID, Self: member.ID == c.id,
		})
	}
}

// Recover makes a wiped, rewound or forked journal go on from one center's history, and says what that sets aside.
func (c *Center) Recover(ctx context.Context, caller model.Caller, options model.RecoveryOptions) (model.Recovery, error) {
	r := request{caller, model.Administrator, model.Everything, "cluster.recover", ""}
	if err := c.authorize(ctx, r); err != nil {
		return model.Recovery{}, err
	}
	recovery, err := c.replica.Recover(ctx, options)
	if err != nil {
		return model.Recovery{}, err
	}
	event := r.event()
	event.Subject, event.Message = recovery.From, recovery.String()
	return recovery, c.note(ctx, event)
}

func noteSetAside(tx *store.Tx, surplus model.Surplus, backup string) {
	event := request{caller: model.SystemCaller("recovery"), action: "cluster.set_aside", subject: surplus.Center}.event()
	event.Message = fmt.Sprintf("%s in its data folder keeps %s", backup, surplus)
	putNote(tx, event)
}

// Backup returns a function that writes a backup, encrypted with the cluster key. Taking one is audited.
func (c *Center) Backup(ctx context.Context, caller model.Caller) (func(io.Writer) error, error) {
	r := request{caller, model.Administrator, model.Everything, "backup.create", ""}
	if err := c.authorize(ctx, r); err != nil {
		return nil, err
	}
	c.replica.Refresh(ctx)
	return func(w io.Writer) error { return c.replica.WriteSnapshot(ctx, w, c.addToBackup) }, c.note(ctx, r.event())
}

// Snapshot is Backup for a peer, which proves itself with a pass.
func (c *Center) Snapshot(ctx context.Context, pass, address string) (func(io.Writer) error, error) {
	if err := c.replica.CheckPass(pass); err != nil {
		return nil, c.Refuse(ctx, model.Caller{Address: address}, "cluster.copy", err)
	}
	r := request{caller: model.SystemCaller("peer"), action: "cluster.copy"}
	r.caller.Address = address
	return func(w io.Writer) error { return c.replica.WriteSnapshot(ctx, w, nil) }, c.note(ctx, r.event())
}

// AnswerRollCall tells a peer that is recovering, and proves itself with a pass, how this center stands.
func (c *Center) AnswerRollCall(ctx context.Context, pass, address string) (string, error) {
	if err := c.replica.CheckPass(pass); err != nil {
		return "", c.Refuse(ctx, model.Caller{Address: address}, "cluster.roll_call", err)
	}
	return c.replica.AnswerRollCall(ctx, pass)
}
