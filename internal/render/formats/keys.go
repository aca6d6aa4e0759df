package formats

import (
	"slices"
	"strconv"
	"strings"
)

// Lookup returns the value at a dotted path, from the last document that has it.
// A dot may be part of a key, and a number picks an item of a list.
func (p Parsed) Lookup(path string) (any, bool) {
	for _, document := range slices.Backward(p.Documents) {
		if value, ok := lookup(document, path); ok {
			return value, true
		}
	}
	return nil, false
}

func lookup(container any, path string) (any, bool) {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		value, ok := child(container, path[:end])
		if ok && end < len(path) {
			value, ok = lookup(value, path[end+1:])
		}
		if ok {
			return value, true
		}
	}
	return nil, false
}

func child(container any, key string) (any, bool) {
	switch container := container.(type) {
	case map[string]any:
		value, ok := container[key]
		return value, ok
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(container) {
			return container[i], true
		}
	}
	return nil, false
}
