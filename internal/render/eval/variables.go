package eval

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/cfgnode/configcenter/internal/model"
)

// Variables finds the winning variable of a name for any server.
type Variables struct {
	byName map[string]*candidates
	names  func() []string // sorted
}

// candidates are the variables that share a name.
type candidates struct {
	env, app *Variable
	byLabel  map[[2]string]*Variable
	byServer map[string]*Variable
}

// Variable is a variable whose value is decoded on first use.
type Variable struct {
	model.Variable
	once    sync.Once
	decoded any
	valid   bool
}

func (v *Variable) value() (any, bool) {
	v.once.Do(func() {
		decoded, err := decodeJSON(v.Value)
		v.decoded, v.valid = decoded, err == nil
	})
	return v.decoded, v.valid
}

// SameValue reports whether both hold the same value, white space aside.
func (v *Variable) SameValue(other *Variable) bool {
	if len(v.Value) > 0 && bytes.Equal(v.Value, other.Value) {
		return true
	}
	var a, b bytes.Buffer
	if json.Compact(&a, v.Value) != nil || json.Compact(&b, other.Value) != nil {
		return v.SecretID == other.SecretID && bytes.Equal(v.Value, other.Value)
	}
	return bytes.Equal(a.Bytes(), b.Bytes())
}

// NewVariables indexes variables of every scope.
func NewVariables(variables []model.Variable) *Variables {
	byName := map[string]*candidates{}
	for _, variable := range variables {
		named := byName[variable.Name]
		if named == nil {
			named = &candidates{byLabel: map[[2]string]*Variable{}, byServer: map[string]*Variable{}}
			byName[variable.Name] = named
		}
		entry := &Variable{Variable: variable}
		if key, value, ok := variable.Scope.Label(); ok {
			named.byLabel[[2]string{key, value}] = entry
		} else if id, ok := variable.Scope.Server(); ok {
			named.byServer[id] = entry
		} else if variable.Scope == model.EnvScope {
			named.env = entry
		} else {
			named.app = entry
		}
	}
	return &Variables{byName, sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(byName)) })}
}

// Names lists every name, sorted. The caller must not change the list.
func (v *Variables) Names() []string { return v.names() }

// Varies reports whether a label or a server sets the name.
func (v *Variables) Varies(name string) bool {
	named := v.byName[name]
	return named != nil && len(named.byLabel)+len(named.byServer) > 0
}

// Find returns the variable that server sees under name, or nil.
func (v *Variables) Find(name string, server *model.Server) (*Variable, *Fault) {
	named := v.byName[name]
	if named == nil {
		return nil, nil
	}
	if own := named.byServer[server.ID]; own != nil {
		return own, nil
	}
	if labelled, fault := named.selectedByLabel(server); labelled != nil || fault != nil {
		return labelled, fault
	}
	if named.app != nil {
		return named.app, nil
	}
	return named.env, nil
}

func (c *candidates) selectedByLabel(server *model.Server) (*Variable, *Fault) {
	if len(c.byLabel) == 0 {
		return nil, nil
	}
	var winner *Variable
	for _, key := range slices.Sorted(maps.Keys(server.Labels)) {
		next := c.byLabel[[2]string{key, server.Labels[key]}]
		if next == nil || next.Secret && slices.Contains(server.ReportedLabels, key) {
			continue
		}
		// A secret is never compared with a plain value: agreement would give it away.
		if winner != nil && (winner.Secret != next.Secret || !winner.SameValue(next)) {
			return nil, faultf("variable %s is set differently for %s and %s, and the server has both labels", next.Name, winner.Scope, next.Scope).
				hint("Make the two agree, or set %s for the server itself.", next.Name)
		}
		if winner == nil {
			winner = next
		}
	}
	return winner, nil
}

// Texts returns every text within the value, in no order.
func (v *Variable) Texts() []string {
	var texts []string
	value, _ := v.value()
	for pending := []any{value}; len(pending) > 0; pending = pending[1:] {
		switch value := pending[0].(type) {
		case string:
			texts = append(texts, value)
		case []any:
			pending = append(pending, value...)
		case map[string]any:
			pending = slices.AppendSeq(pending, maps.Values(value))
		}
	}
	return texts
}
