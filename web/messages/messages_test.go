package messages

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

var placeholder = regexp.MustCompile(`\{\{\.\w+\}\}`)

// catalog returns each message's placeholders, by its id.
func catalog(t *testing.T, language string) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	names, _ := fs.Glob(files, "*."+language+".toml")
	for _, name := range names {
		var texts map[string]any
		content, _ := files.ReadFile(name)
		if err := toml.Unmarshal(content, &texts); err != nil {
			t.Fatal(err)
		}
		for id, text := range texts {
			if _, doubled := all[id]; doubled || text == "" {
				t.Errorf("%s: %s is empty, or is in another file too", name, id)
			}
			all[id] = slices.Compact(slices.Sorted(slices.Values(placeholder.FindAllString(fmt.Sprint(text), -1))))
		}
	}
	return all
}

func TestEveryMessageIsTranslated(t *testing.T) {
	english, chinese := catalog(t, "en"), catalog(t, "zh")
	for id, placeholders := range english {
		if translated, found := chinese[id]; !found || !slices.Equal(placeholders, translated) {
			t.Errorf("%s is missing in Chinese, or has other placeholders", id)
		}
		delete(chinese, id)
	}
	for id := range chinese {
		t.Errorf("%s is missing in English", id)
	}
}

func TestCodeAndMessagesAgree(t *testing.T) {
	handlers, _ := filepath.Glob("../*.go")
	views, _ := filepath.Glob("../templates/*.go")
	var code []byte
	for _, name := range slices.Concat(handlers, views) {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		code = append(code, content...)
	}
	english := catalog(t, "en")
	unused := maps.Clone(english)
	for _, use := range regexp.MustCompile(`(?:\bt\(ctx, |\.text\()"(\w+)"[,)]`).FindAllSubmatch(code, -1) {
		if _, found := english[string(use[1])]; !found {
			t.Errorf("the message %s does not exist", use[1])
		}
	}
	// An id may be put together from a word and a prefix or a suffix.
	for _, literal := range regexp.MustCompile(`"(\w\w+)"`).FindAllSubmatch(code, -1) {
		word := string(literal[1])
		maps.DeleteFunc(unused, func(id string, _ []string) bool {
			switch {
			case strings.HasPrefix(word, "_"):
				return strings.HasSuffix(id, word)
			case strings.Contains(word, "_"):
				return strings.HasPrefix(id, word)
			}
			return id == word
		})
	}
	for id := range unused {
		t.Errorf("the message %s is not used", id)
	}
}

func TestLanguageAndPlural(t *testing.T) {
	for _, test := range []struct {
		chosen, browser string
		count           int
		want            string
	}{
		{"", "", 1, "1 app"}, {"", "de", 2, "2 apps"}, {"", "zh-CN,zh;q=0.9,en;q=0.8", 1, "1 个应用"},
		{"en", "zh-CN", 2, "2 apps"}, {"zh", "en-US", 2, "2 个应用"},
	} {
		if got := For(test.chosen, test.browser).Text("app_count", "Count", test.count); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
