package formats

import (
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cfgnode/configcenter/internal/model"
)

var (
	iniQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	envQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "$", `\$`, "`", "\\`")
)

// Quote writes text as a value that reads back as text in the format.
func Quote(format model.Format, text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", errors.New("the value is not UTF-8")
	}
	switch format {
	case model.Properties:
		return escapeProperty(text), nil
	case model.XML:
		return escapeXML(text)
	case model.INI:
		if strings.ContainsAny(text, "\r\n") {
			return "", errors.New("an INI value cannot hold a line break")
		}
		return `"` + iniQuotes.Replace(text) + `"`, nil
	case model.Env:
		if !strings.ContainsAny(text, "'\r\n\\") {
			return "'" + text + "'", nil
		}
		return `"` + envQuotes.Replace(text) + `"`, nil
	}
	return doubleQuoted(text), nil
}

// doubleQuoted uses only the escapes that JSON, YAML and TOML share.
func doubleQuoted(text string) string {
	out := []byte{'"'}
	for _, character := range text {
		if i := strings.IndexRune("\"\\\n\r\t", character); i >= 0 {
			out = append(out, '\\', `"\nrt`[i])
		} else if character <= 0xffff && !unicode.IsGraphic(character) {
			out = fmt.Appendf(out, `\u%04x`, character)
		} else {
			out = utf8.AppendRune(out, character)
		}
	}
	return string(append(out, '"'))
}

// escapeProperty writes ASCII, which reads the same as Latin-1 and as UTF-8.
func escapeProperty(text string) string {
	var out []byte
	for i, unit := range utf16.Encode([]rune(text)) {
		switch control := strings.IndexRune("\\\n\r\t\f", rune(unit)); {
		case control >= 0:
			out = append(out, '\\', `\nrtf`[control])
		case unit < ' ' || unit > '~':
			out = fmt.Appendf(out, `\u%04x`, unit)
		case i == 0 && strings.ContainsRune(" =:", rune(unit)):
			out = append(out, '\\', byte(unit))
		default:
			out = append(out, byte(unit))
		}
	}
	return string(out)
}

func escapeXML(text string) (string, error) {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // a Builder takes every write
	if strings.Count(out.String(), "\ufffd") != strings.Count(text, "\ufffd") {
		return "", errors.New("XML cannot hold a control character")
	}
	return out.String(), nil
}

var yamlLookalike = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|=|<<|[-+]?\d[\d_]*(:[0-5]?\d)+(\.\d*)?)$|[\n\r]`)

// NeedsYAMLQuotes reports whether text must be quoted although the YAML encoder would
// not: YAML 1.1 readers take it for another type, or it has several lines.
func NeedsYAMLQuotes(text string) bool { return yamlLookalike.MatchString(text) }
