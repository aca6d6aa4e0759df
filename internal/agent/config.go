package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cfgnode/configcenter/client"
)

// What to do about a file that was changed on disk.
const (
	DriftRepair = "repair"
	DriftReport = "report"
)

// The defaults of Config.
const (
	DefaultCommandTimeout = 30 * time.Second
	DefaultProbeTimeout   = 10 * time.Second
	DefaultDriftInterval  = 10 * time.Second
	defaultMode           = fs.FileMode(0o644)
)

// Config says where an app's files go and which commands go with them. All of it is local:
// nothing that a center sends can name a command or a path.
type Config struct {
	Client client.Config
	// Source is the config file, if there is one. With no Dir it tells agents of one app apart.
	Source string

	// Dir receives every file of the app. When it is empty, only those in Files are written.
	Dir string
	// Defaults applies to all files, and Files to single ones, by name.
	Defaults Destination
	Files    map[string]Destination

	// Check, Reload and Probe are shell commands. Any may be empty.
	Check, Reload, Probe string
	// CommandTimeout bounds Check and Reload. Probe is repeated until it passes or ProbeTimeout ends.
	CommandTimeout, ProbeTimeout time.Duration
	// ReloadWindow delays each release by a random time of up to this long.
	ReloadWindow time.Duration

	// Drift is DriftRepair, the default, or DriftReport.
	Drift         string
	DriftInterval time.Duration
}

// Destination says where and how a file is written.
type Destination struct {
	Path string `yaml:"path"`
	// Mode is octal, and Owner is USER, USER:GROUP or :GROUP. Where they are empty, an
	// existing file keeps its own, and a new one is 0644 and the agent's.
	Mode  string `yaml:"mode"`
	Owner string `yaml:"owner"`
	// InPlace overwrites the file and does not replace it, which a bind-mounted file needs.
	// A reader can then see it half written.
	InPlace bool `yaml:"in-place"`
}

// complete fills in the defaults, and refuses what could not work.
func (c *Config) complete() (err error) {
	c.Client.Program = "agent"
	c.Client.Logger = cmp.Or(c.Client.Logger, slog.Default())
	c.CommandTimeout = cmp.Or(c.CommandTimeout, DefaultCommandTimeout)
	c.ProbeTimeout = cmp.Or(c.ProbeTimeout, DefaultProbeTimeout)
	c.DriftInterval = cmp.Or(c.DriftInterval, DefaultDriftInterval)
	c.Drift = cmp.Or(c.Drift, DriftRepair)
	switch {
	case c.Dir == "" && len(c.Files) == 0:
		return errors.New("say where the files go: give --dir, or list files in a config file")
	case c.Drift != DriftRepair && c.Drift != DriftReport:
		return fmt.Errorf("drift is %q, and must be %s or %s", c.Drift, DriftRepair, DriftReport)
	case min(c.CommandTimeout, c.ProbeTimeout, c.DriftInterval, c.ReloadWindow) < 0:
		return errors.New("a duration must not be negative")
	}
	if c.Client.CacheDir == "" {
		userDir, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("give --cache-dir, as there is no default: %w", err)
		}
		c.Client.CacheDir = filepath.Join(userDir, "configcenter")
	}
	for _, path := range []*string{&c.Dir, &c.Source, &c.Client.CacheDir} {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	if _, err := c.Defaults.shape(snapshot{}); err != nil {
		return err
	}
	for name := range maps.Keys(c.Files) {
		destination, err := c.destination(name)
		if err == nil {
			_, err = destination.shape(snapshot{})
		}
		if err != nil {
			return fmt.Errorf("file %s: %w", name, err)
		}
	}
	return nil
}

// destination returns where the named file goes, with an absolute path.
func (c *Config) destination(name string) (Destination, error) {
	if !filepath.IsLocal(name) || name != filepath.Base(name) || name == "." || strings.HasSuffix(name, tempSuffix) {
		return Destination{}, fmt.Errorf("%q cannot be used as a file name", name)
	}
	own := c.Files[name]
	path := cmp.Or(own.Path, name)
	if !filepath.IsAbs(path) {
		if c.Dir == "" {
			return Destination{}, errors.New("give it an absolute path, or give --dir")
		}
		path = filepath.Join(c.Dir, path)
	}
	return Destination{
		Path:    path,
		Mode:    cmp.Or(own.Mode, c.Defaults.Mode),
		Owner:   cmp.Or(own.Owner, c.Defaults.Owner),
		InPlace: own.InPlace || c.Defaults.InPlace,
	}, nil
}

// shape returns found as it should be, but for its content.
func (d Destination) shape(found snapshot) (_ snapshot, err error) {
	if !found.Exists {
		found = snapshot{Path: found.Path, Exists: true, Mode: defaultMode, UID: anyOwner, GID: anyOwner}
	}
	if d.Mode != "" {
		mode, err := strconv.ParseUint(strings.TrimPrefix(d.Mode, "0o"), 8, 9)
		if err != nil {
			return found, fmt.Errorf("mode %q must be octal and at most 0777, such as 0640", d.Mode)
		}
		found.Mode = fs.FileMode(mode)
	}
	owner, group, _ := strings.Cut(d.Owner, ":")
	if owner != "" {
		if found.UID, err = numericID(owner, user.Lookup, func(u *user.User) string { return u.Uid }); err != nil {
			return found, err
		}
	}
	if group != "" {
		found.GID, err = numericID(group, user.LookupGroup, func(g *user.Group) string { return g.Gid })
	}
	return found, err
}

func numericID[T any](name string, lookUp func(string) (T, error), idOf func(T) string) (int, error) {
	if id, err := strconv.ParseUint(name, 10, 32); err == nil {
		return int(id), nil
	}
	entry, err := lookUp(name)
	if err != nil {
		return 0, fmt.Errorf("owner: %w", err)
	}
	return strconv.Atoi(idOf(entry))
}
