package fleet

import (
	"slices"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/zksync"
)

// Keys counts the servers behind each of the app's keys.
func (v *View) Keys() model.AppKeys {
	keys := v.Target.App.Keys
	usage := model.AppKeys{Keys: []model.KeyUse{}, Waiting: []string{}}
	for _, key := range keys {
		use := model.KeyUse{ID: key.ID, CreatedAt: key.CreatedAt}
		for _, assignment := range v.Target.Servers {
			if presents(v.byServer[assignment.Server.ID], key) {
				use.Servers++
			}
		}
		usage.Keys = append(usage.Keys, use)
	}
	if len(keys) < model.MaxAppKeys {
		return usage
	}
	for _, assignment := range v.Target.Servers {
		if processes := v.byServer[assignment.Server.ID]; presents(processes, keys[0]) || !presents(processes, keys[1]) {
			usage.Waiting = append(usage.Waiting, assignment.Server.ID)
		}
	}
	return usage
}

// RotationDone reports whether dropping the older key would lock out nobody that the center knows of.
// An app with no servers proves nothing, as its readers may be of a kind that does not register.
func (v *View) RotationDone() bool {
	keys := v.Target.App.Keys
	if len(keys) < model.MaxAppKeys || len(v.Target.Servers) == 0 || v.Presence.Since.IsZero() {
		return false
	}
	for _, processes := range v.byServer { // also those that have yet to be registered
		if presents(processes, keys[0]) {
			return false
		}
	}
	return len(v.Keys().Waiting) == 0
}

// hasKey reports whether a process presents one of the app's keys, or needs none.
func (v *View) hasKey(process *zksync.Process) bool {
	keys := v.Target.App.Keys
	return len(keys) == 0 || slices.ContainsFunc(keys, func(key model.AppKey) bool { return key.ID == process.KeyID })
}

// LockedOut lists the processes that registered with no key, or with one that has been dropped since.
// They can no longer read their config, and must not go on speaking for a server.
func (v *View) LockedOut() (instances []string) {
	for instance, process := range v.Presence.Processes {
		if process.Fault == "" && !v.hasKey(process) {
			instances = append(instances, instance)
		}
	}
	return instances
}

func presents(processes []*zksync.Process, key model.AppKey) bool {
	return slices.ContainsFunc(processes, func(process *zksync.Process) bool { return process.KeyID == key.ID })
}
