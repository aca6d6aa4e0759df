// Package folder reads and writes apps as folders, so that a repository can be their source.
package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
)

// App is what one app's folder holds.
type App struct {
	ID model.AppID
	// Settings is nil when the folder leaves them to the center.
	Settings  *model.Settings
	Files     []model.Source
	Variables []model.Variable
}

// Proposal returns the folder as the whole content of a release.
func (a App) Proposal() *model.Proposal {
	delivery := cmp.Or(a.Settings, &model.Settings{}).Delivery
	return &model.Proposal{Origin: model.FromFolder, Files: a.Files, Variables: a.Variables, NewAppDelivery: delivery}
}

// Tree is a folder of apps, laid out ENV/APP/FILE. No link in it is followed to the outside,
// so that a proposed change cannot make a pipeline print or release the machine's own files.
type Tree struct {
	Dir string
	// Only, if set, says that Dir is this one app's folder.
	Only model.AppID
}

func (t Tree) folderOf(id model.AppID) string {
	if t.Only != "" {
		return "."
	}
	return string(id)
}

// locate puts the path, as the user knows it, before an error.
func (t Tree) locate(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", filepath.Join(t.Dir, name), err)
}

// Select returns the ids that match patterns such as prod/*, in the patterns' order, or all with no pattern.
func Select(ids []model.AppID, patterns []string, where string) ([]model.AppID, error) {
	if len(patterns) == 0 {
		patterns = []string{model.Everything}
	}
	var selected []model.AppID
	for _, pattern := range patterns {
		grant := model.Grant{Pattern: strings.TrimSuffix(pattern, "/")}
		if !slices.ContainsFunc(ids, grant.Covers) {
			return nil, fmt.Errorf("no app %s matches %s", where, pattern)
		}
		for _, id := range ids {
			if grant.Covers(id) && !slices.Contains(selected, id) {
				selected = append(selected, id)
			}
		}
	}
	return selected, nil
}

// Read returns the apps that match patterns.
func (t Tree) Read(patterns []string) ([]App, error) {
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return nil, t.locate("", err)
	}
	defer root.Close()
	ids, err := t.list(root.FS())
	if err != nil {
		return nil, err
	}
	if ids, err = Select(ids, patterns, "in "+t.Dir); err != nil {
		return nil, err
	}
	apps := make([]App, len(ids))
	for i, id := range ids {
		if apps[i], err = t.readApp(root.FS(), id); err != nil {
			return nil, err
		}
	}
	return apps, nil
}

func (t Tree) list(tree fs.FS) (ids []model.AppID, _ error) {
	if t.Only != "" {
		return []model.AppID{t.Only}, nil
	}
	envs, err := t.subfolders(tree, ".")
	for _, env := range envs {
		apps, err := t.subfolders(tree, env)
		if err != nil {
			return nil, err
		}
		for _, app := range apps {
			ids = append(ids, model.NewAppID(env, app))
		}
	}
	if err == nil && len(ids) == 0 {
		err = fmt.Errorf("%s holds no ENV/APP folders; if it is one app's folder, name the app with --app", t.Dir)
	}
	return ids, err
}

// subfolders lists the folders, and links to folders, that are not hidden.
func (t Tree) subfolders(tree fs.FS, dir string) (names []string, _ error) {
	entries, err := fs.ReadDir(tree, dir)
	if err != nil {
		return nil, t.locate(dir, err)
	}
	for _, entry := range entries {
		if name := path.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") {
			if info, err := fs.Stat(tree, name); err != nil {
				return nil, t.locate(name, err)
			} else if info.IsDir() {
				names = append(names, entry.Name())
			}
		}
	}
	return names, nil
}

// isClutter reports whether a name is one that git, an editor, sed or a file manager leaves behind.
func isClutter(name string) bool {
	return slices.ContainsFunc([]string{
		".git", ".gitignore", ".gitattributes", ".gitkeep", ".DS_Store", "._*", "Thumbs.db", "desktop.ini", "*~", ".*.sw?", "#*#", ".#*",
		"*.bak", "*.orig", "*.rej",
	}, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// configFiles lists an app folder's files, without the manifest and the clutter that it does not list.
func configFiles(tree fs.FS, dir string, m manifest) (names []string, _ error) {
	entries, err := fs.ReadDir(tree, dir)
	for _, entry := range entries {
		_, listed := m.options[entry.Name()]
		hidden := entry.IsDir() && strings.HasPrefix(entry.Name(), ".")
		if entry.Name() != ManifestName && !hidden && (listed || !isClutter(entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (t Tree) readApp(tree fs.FS, id model.AppID) (App, error) {
	dir := t.folderOf(id)
	if err := id.Validate(); err != nil {
		return App{}, t.locate(dir, err)
	}
	m, err := readManifest(tree, dir)
	hasManifest := !errors.Is(err, fs.ErrNotExist)
	if err != nil && hasManifest {
		return App{}, t.locate(path.Join(dir, ManifestName), err)
	}
	names, err := configFiles(tree, dir, m)
	if err == nil && len(names) == 0 && !hasManifest {
		err = errors.New("the folder is empty; add the app's files, or remove it")
	} else if len(names) > model.MaxFilesPerApp {
		err = fmt.Errorf("%d files; an app can have at most %d", len(names), model.MaxFilesPerApp)
	}
	if err != nil {
		return App{}, t.locate(dir, err)
	}
	app := App{ID: id, Settings: m.settings, Variables: m.variables}
	for _, name := range names {
		content, err := readFile(tree, path.Join(dir, name), model.MaxPackedFileSize)
		if err = cmp.Or(err, model.CheckFileName(name)); err != nil {
			return App{}, t.locate(path.Join(dir, name), err)
		}
		app.Files = append(app.Files, model.NewSource(name, content, m.options[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(m.options)) {
		if !slices.Contains(names, name) {
			return App{}, t.locate(path.Join(dir, ManifestName), fmt.Errorf("files lists %.140s, which the folder does not hold", name))
		}
	}
	return app, nil
}

func readManifest(tree fs.FS, dir string) (manifest, error) {
	data, err := readFile(tree, path.Join(dir, ManifestName), maxManifestSize)
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(data)
}

func readFile(tree fs.FS, name string, limit int64) ([]byte, error) {
	switch info, err := fs.Stat(tree, name); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("an app's folder holds only files, and the tree is laid out ENV/APP/FILE. " +
			"The agent's config file can put a file into a subfolder on the server")
	case info.Size() > limit:
		return nil, fmt.Errorf("%d bytes; the limit is %d", info.Size(), limit)
	}
	return fs.ReadFile(tree, name)
}
