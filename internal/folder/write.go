package folder

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
)

// Write makes an app's folder hold exactly app, and returns the names that it wrote or removed.
// Unless overwrite is set, it changes nothing if that would lose something that the folder holds.
func (t Tree) Write(app App, overwrite bool) (changed []string, _ error) {
	wanted, err := contentsOf(app)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(t.Dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	dir := t.folderOf(app.ID)
	if err := root.MkdirAll(dir, 0o777); err != nil {
		return nil, t.locate(dir, err)
	}
	changed, lost, err := differences(root.FS(), dir, wanted)
	if err == nil && len(lost) > 0 && !overwrite {
		err = fmt.Errorf("pulling would replace or remove %s; add --overwrite to allow that", strings.Join(lost, ", "))
	}
	if err != nil {
		return nil, t.locate(dir, err)
	}
	for _, name := range changed {
		if content, kept := wanted[name]; kept {
			err = root.WriteFile(path.Join(dir, name), content, 0o666)
		} else {
			err = root.Remove(path.Join(dir, name))
		}
		if err != nil {
			return nil, t.locate(path.Join(dir, name), err)
		}
	}
	return changed, nil
}

// contentsOf returns the files of an app's folder by name.
func contentsOf(app App) (map[string][]byte, error) {
	text, err := formatManifest(app)
	contents := map[string][]byte{ManifestName: text}
	err = cmp.Or(err, app.ID.Validate())
	for _, file := range app.Files {
		contents[file.Name], err = file.Content, cmp.Or(err, model.CheckFileName(file.Name))
	}
	return contents, err
}

// differences returns the names at which dir differs from wanted, and those of them that exist.
// A manifest that says the same in other words, comments included, is no difference.
func differences(tree fs.FS, dir string, wanted map[string][]byte) (changed, lost []string, _ error) {
	present, unreadable := readManifest(tree, dir)
	names, err := configFiles(tree, dir, present)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(wanted))))) {
		content, err := readFile(tree, path.Join(dir, name), maxManifestSize)
		if name == ManifestName && unreadable == nil {
			content, err = formatManifest(present.app())
		}
		if want, kept := wanted[name]; kept && err == nil && bytes.Equal(content, want) {
			continue
		}
		if changed = append(changed, name); !errors.Is(err, fs.ErrNotExist) {
			lost = append(lost, name)
		}
	}
	return changed, lost, nil
}

// app returns as much of an app as the manifest tells.
func (m manifest) app() App {
	app := App{Settings: m.settings, Variables: m.variables}
	for _, name := range slices.Sorted(maps.Keys(m.options)) {
		app.Files = append(app.Files, model.NewSource(name, nil, m.options[name]))
	}
	return app
}
