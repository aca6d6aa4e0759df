package publish

import (
	"sync"

	"github.com/cfgnode/configcenter/internal/target"
	"github.com/cfgnode/configcenter/internal/zksync"
)

// wantedNodes lays a target out as nodes. A file's node holds what a server that the center does
// not know may read, and a server has a child wherever its own result differs from that.
func wantedNodes(storeID string, t *target.Target) zksync.Wanted {
	wanted := zksync.Wanted{
		Store: storeID, Revision: t.Revision, Deleted: t.App.Deleted, Released: t.Live != nil || t.Rolling != nil,
		Files: fileNodes(t), Own: map[string]map[string]zksync.Payload{}, IDs: map[string]string{}, Mirrors: map[string]zksync.Payload{},
	}
	for _, key := range t.App.Keys {
		wanted.Keys = append(wanted.Keys, key.Identity)
	}
	for _, assignment := range t.Servers {
		if token := assignment.Record.Token; token != "" && wanted.IDs[token] == "" {
			wanted.IDs[token] = assignment.Server.ID
		}
		if result := assignment.Wanted(); result.Exists() {
			wanted.Own[assignment.Server.ID] = ownNodes(result, wanted.Files)
		}
	}
	shared := t.Live.Shared()
	for _, mirror := range t.App.Mirrors {
		if file, found := shared.File(mirror.File); found && !file.Secret {
			wanted.Mirrors[mirror.Path] = wanted.Files[mirror.File]
		}
	}
	return wanted
}

// fileNodes has a node for every file that any server may get.
func fileNodes(t *target.Target) map[string]zksync.Payload {
	nodes := map[string]zksync.Payload{}
	add := func(version *target.Version, payload zksync.Payload) {
		if version != nil {
			for _, file := range version.Content.Files {
				nodes[file.Name] = payload
			}
		}
	}
	if t.Live == nil {
		add(t.Rolling, zksync.Pending)
		return nodes
	}
	add(t.Rolling, zksync.Absent)
	for _, assignment := range t.Servers {
		if assignment.Stable.Version != t.Live {
			add(assignment.Stable.Version, zksync.Absent)
		}
	}
	add(t.Live, zksync.Pending)
	shared := t.Live.Shared()
	for _, file := range shared.Files {
		payload := payloadOf(shared, file.Name)
		payload.Bytes = sync.OnceValues(payload.Bytes) // it may go out as many temporary children
		nodes[file.Name] = payload
	}
	return nodes
}

func ownNodes(result target.Result, files map[string]zksync.Payload) map[string]zksync.Payload {
	own := map[string]zksync.Payload{}
	for name, inherited := range files {
		if payload := payloadOf(result, name); payload.Hash != inherited.Hash {
			own[name] = payload
		}
	}
	return own
}

func payloadOf(result target.Result, name string) zksync.Payload {
	file, found := result.File(name)
	if !found {
		return zksync.Absent
	}
	return zksync.Payload{Hash: file.SHA256, Size: file.Size, Bytes: func() ([]byte, error) { return result.Bytes(name) }}
}
