package model

import (
	"path"
	"slices"
)

// Role is a bundle of rights. Each has those of the ones before it.
type Role string

// The roles.
const (
	Viewer        Role = "viewer"
	Editor        Role = "editor"
	Releaser      Role = "releaser"
	Administrator Role = "administrator"
)

// Roles lists the roles from least to most.
var Roles = []Role{Viewer, Editor, Releaser, Administrator}

// Everything is the pattern that covers every app, and the center itself.
const Everything = "*/*"

// Grant gives a role on the apps that match a pattern such as "prod/*".
type Grant struct {
	Role    Role   `json:"role"`
	Pattern string `json:"pattern"`
	// Secrets adds the right to read finished files that hold secrets. No role implies it.
	Secrets bool `json:"secrets,omitempty"`
}

// WholeEnv is the target that stands for every app of an environment, future ones too.
func WholeEnv(env string) AppID { return NewAppID(env, "*") }

// Covers reports whether the grant's pattern takes in target. A '*' in target is only
// matched by a '*' in the pattern, as no name may hold one.
func (g Grant) Covers(target AppID) bool {
	matched, err := path.Match(g.Pattern, string(target))
	return err == nil && matched
}

// Caller is who asks for something.
type Caller struct {
	// Name goes into the audit log, such as "ana" or "token:deploy".
	Name string
	// Person is the human behind Name. A token's is its owner, so that it is no second person.
	Person string
	// Token is the id of the API token that was presented, if one was.
	Token string
	// Address is where the request came from.
	Address string
	Grants  []Grant
}

// SystemCaller is the center acting by itself, under a name that no user can have.
func SystemCaller(part string) Caller {
	name := "system:" + part
	return Caller{Name: name, Person: name, Grants: []Grant{{Role: Administrator, Pattern: Everything}}}
}

// Is reports whether the caller has at least role on target: an app, WholeEnv or Everything.
func (c Caller) Is(role Role, target AppID) bool {
	return slices.ContainsFunc(c.Grants, func(grant Grant) bool {
		return slices.Index(Roles, grant.Role) >= slices.Index(Roles, role) && grant.Covers(target)
	})
}

// ReadsSecrets reports whether the caller may read the app's finished files that hold secrets.
func (c Caller) ReadsSecrets(app AppID) bool {
	return slices.ContainsFunc(c.Grants, func(grant Grant) bool { return grant.Secrets && grant.Covers(app) })
}
