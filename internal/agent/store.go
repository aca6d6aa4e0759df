package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const stateVersion = 1

// state is what the agent must know after a crash.
type state struct {
	Version int `json:"version"`
	// Installed holds the files of the release in use, by name.
	Installed map[string]installed `json:"installed"`
	// Undo holds the paths that an open transaction touches, as they were before it.
	// While it is not empty, they may hold either content and a reload is owed.
	Undo []snapshot `json:"undo"`
}

type installed struct {
	Path string `json:"path"`
	Hash string `json:"sha256"`
}

// store is the agent's private folder, with its state and the staged files.
type store struct {
	dir  string
	lock *flock.Flock
}

func openStore(config Config) (*store, state, error) {
	place := cmp.Or(config.Dir, config.Source)
	dir := filepath.Join(config.Client.CacheDir, "agent-"+hashOf([]byte(config.Client.App + "\x00" + place))[:20])
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, state{}, fmt.Errorf("create the cache folder: %w", err)
	}
	s := &store{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, state{}, err
	} else if !locked {
		return nil, state{}, fmt.Errorf("another agent is running for %s and %s", config.Client.App, place)
	}
	var loaded state
	data, err := os.ReadFile(s.statePath())
	if err == nil {
		err = json.Unmarshal(data, &loaded)
	}
	if loaded.Version > stateVersion { // it may owe a reload or an undo that this version cannot read
		return nil, state{}, errors.Join(fmt.Errorf("%s comes from a newer agent: run that one, or remove the file", s.statePath()), s.close())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		config.Client.Logger.Warn("ignoring the agent's state", "path", s.statePath(), "error", err)
		loaded = state{}
	}
	for _, file := range loaded.Undo {
		file.discard()
	}
	return s, loaded, nil
}

func (s *store) close() error { return s.lock.Unlock() }

func (s *store) statePath() string { return filepath.Join(s.dir, "state.json") }

func (s *store) stagedDir() string { return filepath.Join(s.dir, "staged") }

func (s *store) save(state state) error {
	state.Version = stateVersion
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil { // cache folders get cleaned
		return err
	}
	return put(snapshot{Path: s.statePath(), Exists: true, Data: data, Mode: 0o600, UID: anyOwner, GID: anyOwner})
}

// stage fills stagedDir with files, by name. Only the agent's user can enter it.
func (s *store) stage(files map[string]snapshot) error {
	if err := os.RemoveAll(s.stagedDir()); err != nil {
		return err
	}
	if err := os.MkdirAll(s.stagedDir(), 0o700); err != nil {
		return err
	}
	for name, file := range files {
		if err := os.WriteFile(filepath.Join(s.stagedDir(), name), file.Data, file.Mode&0o700); err != nil {
			return err
		}
	}
	return nil
}
