package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// MaxReportSize bounds a status node. Clients shorten their texts to fit, and centers ignore more.
const MaxReportSize = 128 << 10

// Report is the JSON in a status node: what one running process says about itself.
// Nothing in it can be trusted.
type Report struct {
	Versioned
	// ServerID is empty while a client that has only a Token waits for its id.
	ServerID string `json:"id,omitempty"`
	// Token is 16 to 64 letters and digits, random, and kept in the client's cache folder.
	Token    string            `json:"token,omitempty"`
	IP       string            `json:"ip,omitempty"`
	Hostname string            `json:"hostname,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
	// Program says what runs: "client" or "agent".
	Program   string    `json:"program,omitempty"`
	PID       int       `json:"pid,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	// KeyID is the KeyID of the app key that the process presents.
	KeyID string `json:"key_id,omitempty"`
	// AllFiles is set by a process that takes every file of the app, also ones added later.
	AllFiles bool `json:"all_files,omitempty"`
	// Files has an entry for each file that the process watches, from the moment it does.
	Files map[string]FileReport `json:"files,omitempty"`
	// Unhealthy is why the application calls itself unhealthy; empty means healthy.
	Unhealthy string `json:"unhealthy,omitempty"`
	// Status is whatever else the application wants operators to see.
	Status map[string]string `json:"status,omitempty"`
}

// FileReport is a process's verdict on one file.
type FileReport struct {
	// SHA256 is the hash, in hex, of the bytes in use; empty when there are none yet.
	SHA256 string `json:"sha256,omitempty"`
	// Deleted is set when the process has seen that the file is no longer released.
	Deleted bool `json:"deleted,omitempty"`
	// Error is why the newest bytes were refused, and Refused is their hash; that is
	// empty when a deletion was refused. Both clear once nothing refused is on offer.
	Error   string `json:"error,omitempty"`
	Refused string `json:"refused,omitempty"`
	// Together is set on every file of a set that was refused as a whole. The refusal says nothing
	// about a release in which any of them has other bytes.
	Together bool `json:"together,omitempty"`
	// Output is the end of what the check, reload or probe command printed.
	Output string `json:"output,omitempty"`
	// Drift is set while the file on disk differs from SHA256 through a hand edit.
	Drift bool `json:"drift,omitempty"`
}

// KeyCredential returns the digest credential with which servers present an app's key.
func KeyCredential(key string) string { return "app:" + key }

// KeyID names an app key without revealing it.
func KeyID(key string) string {
	sum := sha256.Sum256([]byte("configcenter key id\x00" + key))
	return hex.EncodeToString(sum[:6])
}
