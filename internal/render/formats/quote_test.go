package formats

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cfgnode/configcenter/internal/model"
)

func TestQuotedTextReadsBack(t *testing.T) {
	pieces := append(strings.Split("\\\"'`$#;:=&<>{}[]%@!*-, \t\n\r\f\x00\x1b\x7f\u0085\u00a0\u2028\ufeff\ufffd\uffffé中😀\U0010ffffnu0", ""), "true", "${A}", "]]>", "---")
	for format, c := range map[model.Format]struct{ before, after, key, impossible string }{
		model.YAML:       {"k: ", "\nz: 1", "k", ""},
		model.JSON:       {`{"k":`, "}", "k", ""},
		model.TOML:       {"k = ", "\nz = 1", "k", ""},
		model.Properties: {"k=", "\nz=1", "k", ""},
		model.INI:        {"k = ", "\nz=1", "k", "\r\n"},
		model.XML:        {`<a k="`, `"/>`, "a.@k", "\f\x00\x1b\uffff"},
		model.Env:        {"k=", "\nz=1", "k", ""},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		for range 1500 {
			text := ""
			for range random.IntN(6) {
				text += pieces[random.IntN(len(pieces))]
			}
			quoted, err := Quote(format, text)
			if (err != nil) != strings.ContainsAny(text, c.impossible) {
				t.Fatalf("%s: %q gave %q, %v", format, text, quoted, err)
			} else if err != nil {
				continue
			}
			parsed, fault := Parse(format, []byte(c.before+quoted+c.after))
			if got, _ := parsed.Lookup(c.key); got != text {
				t.Fatalf("%s: %q as %s reads back as %q, %v", format, text, quoted, got, fault)
			}
		}
		if _, err := Quote(format, "\xff"); err == nil {
			t.Errorf("%s quoted what is not UTF-8", format)
		}
	}
}
