package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEveryBundledPackageNeedsALicence(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"meta.json":                           {Data: []byte(`{"inputs": {"editor/own.ts": {}, "node_modules/@a/b/dist/index.js": {}}}`)},
		"node_modules/@a/b/package.json":      {Data: []byte(`{"name": "@a/b", "version": "1.0.0"}`)},
		"node_modules/@a/b/LICENSE.md":        {Data: []byte("its terms")},
		"node_modules/@a/b/dist/NOTICE":       {Data: []byte("its notice")},
		"node_modules/@a/b/dist/license.js":   {Data: []byte("code")},
		"node_modules/@a/b/unbundled/LICENSE": {Data: []byte("other terms")},
	}); err != nil {
		t.Fatal(err)
	}
	all := dependencies{}
	if err := all.addBundle(dir, filepath.Join(dir, "meta.json")); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	const want = "each.\n\n======== npm @a/b 1.0.0: LICENSE.md\n\nits terms\n\n======== npm @a/b 1.0.0: dist/NOTICE\n\nits notice\n"
	if err := all.write(&out); err != nil || !strings.HasSuffix(out.String(), want) {
		t.Errorf("%v, after %q", err, out.String())
	}

	if err := os.Remove(filepath.Join(dir, "node_modules/@a/b/LICENSE.md")); err != nil {
		t.Fatal(err)
	}
	if err := all.write(&out); err == nil || !strings.Contains(err.Error(), "npm @a/b 1.0.0: no licence file") {
		t.Errorf("with a notice and no licence: %v", err)
	}
}
