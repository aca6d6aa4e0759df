package archive_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cfgnode/configcenter/internal/archive"
	"github.com/cfgnode/configcenter/internal/keyring"
)

func TestReadNamesTheKeyThatItLacks(t *testing.T) {
	create := func() *keyring.Keyring {
		keys, err := keyring.Create(filepath.Join(t.TempDir(), "cluster.key"))
		if err != nil {
			t.Fatal(err)
		}
		return keys
	}
	keys := create()
	var backup bytes.Buffer
	if err := archive.Write(&backup, keys, t.TempDir()); err != nil {
		t.Fatal(err)
	}
	id, _ := keys.Current()
	if err := archive.Read(&backup, create(), t.TempDir()); err == nil || !strings.Contains(err.Error(), "lacks the secret key "+id) {
		t.Fatalf("got %v, want the key %s named", err, id)
	}
	if err := archive.Read(strings.NewReader("configcenter archive 2 id\n"), keys, t.TempDir()); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Fatalf("a later version's archive gives %v", err)
	}
}
