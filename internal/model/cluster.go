package model

import "time"

// Cluster is the centers that share one journal, and their ZooKeeper servers.
type Cluster struct {
	Health Health `json:"health"`
	// Position is the furthest journal entry that any center has applied.
	Position int64             `json:"position"`
	Centers  []CenterStatus    `json:"centers"`
	Ensemble []ZooKeeperServer `json:"ensemble"`
}

// CenterStatus is what one center last announced.
type CenterStatus struct {
	ID  string `json:"id"`
	URL string `json:"url"`
	// Position is the last journal entry that it has applied, and Lag how many more there are.
	Position int64 `json:"position"`
	Lag      int64 `json:"lag"`
	// Trouble is why it cannot write.
	Trouble   string    `json:"trouble,omitempty"`
	SeenAt    time.Time `json:"seen_at"`
	Online    bool      `json:"online"`
	Publisher bool      `json:"publisher"`
	// Self marks the center that answered.
	Self bool `json:"self"`
}

// ZooKeeperServer is one server of the ensemble, as the center that answered sees it.
type ZooKeeperServer struct {
	Address string `json:"address"`
	// Mode is "leader", "follower", "observer" or "standalone". It is empty when Error is set.
	Mode        string `json:"mode,omitempty"`
	Connections int    `json:"connections,omitempty"`
	Nodes       int    `json:"nodes,omitempty"`
	Error       string `json:"error,omitempty"`
}
