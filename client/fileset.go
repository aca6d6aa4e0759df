package client

import (
	"bytes"
	"maps"
	"sync"
)

// file is a file's bytes. They are hashed when a report needs it, so after the application has them.
type file struct {
	data []byte
	hash func() string
}

// fileSet holds files by name. Neither it nor their bytes are ever changed.
type fileSet map[string]file

func (s fileSet) add(name string, data []byte) {
	s[name] = file{data, sync.OnceValue(func() string { return hashOf(data) })}
}

// hash returns the SHA-256 of one file, or "" if there is none.
func (s fileSet) hash(name string) string {
	if file, found := s[name]; found {
		return file.hash()
	}
	return ""
}

// differsAt reports whether the sets differ in one file.
func (s fileSet) differsAt(other fileSet, name string) bool {
	ours, weHave := s[name]
	theirs, theyHave := other[name]
	return weHave != theyHave || !bytes.Equal(ours.data, theirs.data)
}

func (s fileSet) equal(other fileSet) bool {
	return maps.EqualFunc(s, other, func(a, b file) bool { return bytes.Equal(a.data, b.data) })
}

func (s fileSet) files() Files {
	files := make(Files, len(s))
	for name, file := range s {
		files[name] = file.data
	}
	return files
}
