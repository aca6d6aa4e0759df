package agent

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	tempSuffix = ".configcenter-new"
	// anyOwner leaves a user or group as the system sets it.
	anyOwner = -1
	maxLinks = 40
	// maxExisting bounds a file that the agent replaces, as it holds a copy to put back.
	maxExisting = 64 << 20
)

// snapshot is one path as it is, or as it should be.
type snapshot struct {
	Path    string      `json:"path"` // with symbolic links resolved
	Exists  bool        `json:"exists"`
	Data    []byte      `json:"data"`
	Mode    fs.FileMode `json:"mode"`
	UID     int         `json:"uid"`
	GID     int         `json:"gid"`
	InPlace bool        `json:"in_place"`
}

func (s snapshot) holds(data []byte) bool { return s.Exists && bytes.Equal(s.Data, data) }

func (s snapshot) sameContent(other snapshot) bool {
	return s.Exists == other.Exists && bytes.Equal(s.Data, other.Data)
}

func (s snapshot) equal(other snapshot) bool {
	return s.sameContent(other) && s.Mode == other.Mode && s.UID == other.UID && s.GID == other.GID
}

// hash is empty for a missing file.
func (s snapshot) hash() string {
	if !s.Exists {
		return ""
	}
	return hashOf(s.Data)
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// inspect reads the file that path leads to. A link may lead to a file that does not exist yet.
func inspect(path string) (snapshot, error) {
	for range maxLinks {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return snapshot{Path: path}, nil
		case err != nil:
			return snapshot{}, err
		case info.Mode().IsRegular() && info.Size() > maxExisting:
			return snapshot{}, fmt.Errorf("%s has %d bytes, and a file to be replaced may have %d", path, info.Size(), maxExisting)
		case info.Mode().IsRegular():
			found := snapshot{Path: path, Exists: true, Mode: info.Mode()}
			found.UID, found.GID = ownerOf(info)
			found.Data, err = os.ReadFile(path)
			return found, err
		case info.Mode()&fs.ModeSymlink == 0:
			return snapshot{}, fmt.Errorf("%s is not a regular file", path)
		}
		target, err := os.Readlink(path)
		if err != nil {
			return snapshot{}, err
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return snapshot{}, fmt.Errorf("%s: too many symbolic links", path)
}

// tempPath is the same each time, so that what a killed agent left is found again.
func (s snapshot) tempPath() string {
	return filepath.Join(filepath.Dir(s.Path), "."+filepath.Base(s.Path)+tempSuffix)
}

// prepare writes the new file beside its path, complete and synced, so that swap needs no space.
func (s snapshot) prepare() error {
	if !s.Exists || s.InPlace {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o755); err != nil {
		return err
	}
	s.discard()
	// It starts out closed to others, and gets its owner before its mode.
	file, err := os.OpenFile(s.tempPath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600&s.Mode)
	if err != nil {
		return err
	}
	return s.fill(file)
}

// fill gives file the content, owner and mode, and closes it.
func (s snapshot) fill(file *os.File) (err error) {
	defer func() { err = errors.Join(err, file.Close()) }()
	if _, err := file.Write(s.Data); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(s.Data))); err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if uid, gid := ownerOf(info); s.UID != anyOwner && s.UID != uid || s.GID != anyOwner && s.GID != gid {
		if err := file.Chown(s.UID, s.GID); err != nil {
			return err
		}
	}
	if info.Mode() != s.Mode {
		if err := file.Chmod(s.Mode); err != nil {
			return err
		}
	}
	return file.Sync()
}

// swap makes the path what s says. prepare has run.
func (s snapshot) swap() error {
	switch {
	case !s.Exists:
		if err := os.Remove(s.Path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	case s.InPlace:
		// Not truncating first keeps the old blocks, so the old content fits again on a full disk.
		file, err := os.OpenFile(s.Path, os.O_WRONLY|os.O_CREATE, 0o600&s.Mode)
		if err != nil {
			return err
		}
		return s.fill(file)
	}
	err := os.Rename(s.tempPath(), s.Path)
	if errors.Is(err, syscall.EBUSY) {
		return fmt.Errorf("%s is a mount point and cannot be replaced: mount its folder instead, or set in-place", s.Path)
	}
	return err
}

// discard removes what prepare wrote, if it is still there.
func (s snapshot) discard() { _ = os.Remove(s.tempPath()) }

// put makes all paths as wanted. No path changes until every new file is on disk.
func put(wanted ...snapshot) error {
	for _, file := range wanted {
		defer file.discard()
		if err := file.prepare(); err != nil {
			return err
		}
	}
	dirs := map[string]bool{}
	for _, file := range wanted {
		if err := file.swap(); err != nil {
			return err
		}
		dirs[filepath.Dir(file.Path)] = true
	}
	for dir := range dirs {
		if err := syncDir(dir); err != nil {
			return err
		}
	}
	return nil
}

// restore puts back each file that differs. It goes one by one, and on past a failure,
// because each file that is replaced frees space for the next.
func restore(old []snapshot) error {
	var failures error
	for _, file := range old {
		if found, err := inspect(file.Path); err != nil || !found.equal(file) {
			failures = errors.Join(failures, put(file))
		}
	}
	return failures
}
