package model

import "time"

// State compares what a server has with what it should have.
type State string

// The states.
const (
	Current  State = "current"
	Behind   State = "behind"
	Rejected State = "rejected" // it refused its files, or they could not be rendered for it
	Unknown  State = "unknown"  // it is offline, or reports on no file
)

// ServerStatus is a server's facts and what it last said.
type ServerStatus struct {
	Server
	Declared bool  `json:"declared"`
	Online   bool  `json:"online"`
	State    State `json:"state"`
	// Error is why the server is rejected.
	Error string `json:"error"`
	// Release is the release that the server should have; 0 when it gets nothing.
	Release int `json:"release"`
	// Held is set while the server keeps an older result because its present one fails.
	Held         bool `json:"held,omitempty"`
	ProcessCount int  `json:"process_count"`
	// Duplicate is set when processes on different machines claim this id.
	Duplicate bool   `json:"duplicate,omitempty"`
	Drift     bool   `json:"drift,omitempty"`
	Unhealthy string `json:"unhealthy,omitempty"`
}

// Counts sums up a fleet. Each server is in one count besides Total.
type Counts struct {
	Total    int `json:"total"`
	Current  int `json:"current"`
	Behind   int `json:"behind"`
	Rejected int `json:"rejected"`
	Offline  int `json:"offline"`
	// Unknown counts servers that are online but report on no file.
	Unknown int `json:"unknown"`
}

// Add counts one server.
func (c *Counts) Add(server ServerStatus) {
	c.Total++
	switch {
	case server.State == Current:
		c.Current++
	case server.State == Behind:
		c.Behind++
	case server.State == Rejected:
		c.Rejected++
	case server.Online:
		c.Unknown++
	default:
		c.Offline++
	}
}

// Fleet is an app's servers, in natural id order.
type Fleet struct {
	Servers []ServerStatus `json:"servers"`
	Counts  Counts         `json:"counts"`
	// Unadmitted lists running processes that could not register.
	Unadmitted []Unadmitted `json:"unadmitted,omitempty"`
	// Stale is set while ZooKeeper is out of reach, so that the reports are the last ones seen.
	Stale bool `json:"stale,omitempty"`
}

// Unadmitted is a process that could not register, and why. Its texts are its own, unchecked.
type Unadmitted struct {
	Instance string `json:"instance"`
	ServerID string `json:"id,omitempty"`
	Reason   string `json:"reason"`
}

// ServerDetail is all that is known of one server.
type ServerDetail struct {
	ServerStatus
	DeclaredFacts *Facts `json:"declared_facts,omitempty"`
	// Files is what the server should have.
	Files []WantedFile `json:"files"`
	// Variables are the draft's that apply to the server. Scope says where each comes from.
	Variables []Variable `json:"variables"`
	// Problems are why the server's present inputs fail, if they do.
	Problems  []Problem `json:"problems,omitempty"`
	Processes []Process `json:"processes"`
	AddedAt   time.Time `json:"added_at"`
}

// WantedFile is one file that a server should have.
type WantedFile struct {
	Name string `json:"name"`
	// SHA256 and Size are withheld for a file with a secret, unless the caller may read secrets.
	SHA256 string `json:"sha256,omitempty"`
	Size   int    `json:"size,omitempty"`
	Secret bool   `json:"secret,omitempty"`
}

// Process is one running client or agent.
type Process struct {
	Instance string `json:"instance"`
	Program  string `json:"program,omitempty"`
	Facts
	PID       int               `json:"pid,omitempty"`
	StartedAt time.Time         `json:"started_at,omitzero"`
	KeyID     string            `json:"key_id,omitempty"`
	State     State             `json:"state"`
	Files     []ProcessFile     `json:"files"`
	Unhealthy string            `json:"unhealthy,omitempty"`
	Status    map[string]string `json:"status,omitempty"`
}

// ProcessFile is what a process has of one file. For a file with a secret, SHA256,
// Error and Output are withheld unless the caller may read secrets.
type ProcessFile struct {
	Name    string `json:"name"`
	State   State  `json:"state"`
	SHA256  string `json:"sha256,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	Error   string `json:"error,omitempty"`
	Output  string `json:"output,omitempty"`
	Drift   bool   `json:"drift,omitempty"`
}

// ImportChange is what an import does to one server. Kind is empty when nothing changes.
type ImportChange struct {
	ServerDeclaration
	Kind   ChangeKind `json:"kind,omitempty"`
	Before *Facts     `json:"before,omitempty"`
}

// Health is how a center stands with ZooKeeper.
type Health struct {
	// ZooKeeper is the address that servers use, with the root.
	ZooKeeper string `json:"zookeeper"`
	Connected bool   `json:"connected"`
	// Writable is set when changes can be made. Otherwise Reason says why not, and what to do.
	Writable bool   `json:"writable"`
	Reason   string `json:"reason,omitempty"`
}
