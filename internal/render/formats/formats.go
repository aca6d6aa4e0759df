// Package formats checks that a result is valid in its format, and reads its keys.
// It never changes the result, and never opens a file or a connection.
//
// JSON, YAML, TOML and XML are parsed by libraries. The parsers of properties, INI and .env are
// ours, as the libraries misread legal files or have no bound on their work; each says how.
package formats

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/cfgnode/configcenter/internal/model"
)

// MaxDepth bounds the nesting of a result.
const MaxDepth = 500

// Note is a fault or a warning. Its message may name a key but quotes no value, which could be a password.
type Note struct {
	Line int // from 1; 0 when unknown
	// EarlierLine is set when the fault is a clash with that line.
	EarlierLine   int
	Message, Hint string
	// Key is the key that a warning is about. It is apart because it may come from a secret.
	Key string
}

func notef(line int, format string, args ...any) *Note {
	return &Note{Line: line, Message: fmt.Sprintf(format, args...)}
}

func tooDeep(line int) *Note { return notef(line, "it is nested deeper than %d levels", MaxDepth) }

// Parsed is a valid result.
type Parsed struct {
	// Documents holds nil, bool, string, json.Number, []any and map[string]any.
	// Only YAML has other than one. Parts may be shared, and must not be changed unless Untyped.
	Documents []any
	Warnings  []Note
}

// Untyped reports whether a format has no values but text.
func Untyped(format model.Format) bool {
	return format != model.YAML && format != model.JSON && format != model.TOML
}

var parsers = map[model.Format]func(utf8Text []byte) ([]any, *Note){
	model.YAML:       parseYAML,
	model.JSON:       parseJSON,
	model.TOML:       parseTOML,
	model.Properties: parseProperties,
	model.INI:        parseINI,
	model.XML:        parseXML,
	model.Env:        parseEnv,
}

// Parse checks content. Text, and any format that it does not know, always passes and has no documents.
func Parse(format model.Format, content []byte) (Parsed, *Note) {
	parse, ok := parsers[format]
	if !ok {
		return Parsed{}, nil
	}
	var first *Note
	for _, text := range readings(content) {
		documents, fault := parse(text)
		if fault == nil {
			warnings := encodingWarnings(format, content)
			if format == model.JSON {
				warnings = append(warnings, repeatedJSONKeys(text)...)
			}
			return Parsed{documents, warnings}, nil
		}
		if first == nil {
			first = fault
			if lines := splitLines(text); fault.Line > 0 && strings.Contains(lines[min(fault.Line, len(lines))-1], "\u00a0") {
				first.Hint = "The line has a no-break space, as text copied from a web page may. Type a plain space there."
			}
		}
	}
	return Parsed{}, first
}

const utf8BOM = "\xef\xbb\xbf"

// IsUTF16 reports whether content starts with a byte order mark of UTF-16.
func IsUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff"))
}

// readings returns content as UTF-8. A legacy encoding is not named in the file, and
// matters only in that GBK's second bytes can look like \ or ], so both kinds are offered.
func readings(content []byte) [][]byte {
	if utf8.Valid(content) {
		return [][]byte{bytes.TrimPrefix(content, []byte(utf8BOM))}
	}
	var texts [][]byte
	for _, charset := range []encoding.Encoding{charmap.Windows1252, simplifiedchinese.GB18030} {
		decoder := encoding.Decoder{Transformer: unicode.BOMOverride(charset.NewDecoder())}
		text, _ := decoder.Bytes(content) // these decoders replace what they cannot read
		texts = append(texts, text)
	}
	return texts
}

var declaredEncoding = regexp.MustCompile(`(?i)^<\?xml[^>]*encoding\s*=\s*["']([^"']*)`)

func encodingWarnings(format model.Format, content []byte) []Note {
	const hint = "It is delivered as saved. If the application refuses it, save it as UTF-8 with no byte order mark."
	warn := func(message string) []Note { return []Note{{Line: 1, Message: message, Hint: hint}} }
	switch {
	case format == model.XML:
		declared := declaredEncoding.FindSubmatch(content)
		if !utf8.Valid(content) && !IsUTF16(content) && (declared == nil || bytes.EqualFold(declared[1], []byte("utf-8"))) {
			return warn("the file is not UTF-8 and declares no other encoding, which XML readers refuse")
		}
	case IsUTF16(content):
		return warn("the file is UTF-16, which many readers refuse")
	case bytes.HasPrefix(content, []byte(utf8BOM)) && format != model.YAML:
		return warn("the file starts with a byte order mark (BOM), which many readers refuse or take as part of the first key")
	case !Untyped(format) && !utf8.Valid(content):
		return warn("the file is not UTF-8, which many readers refuse")
	}
	return nil
}

var quotedText = regexp.MustCompile(`"(?:[^"\\]|\\.){2,}"|'[^']{3,}'`)

// withoutValues takes quoted pieces of the file out of a parser's message.
func withoutValues(message string) string {
	return fmt.Sprintf("%.200s", quotedText.ReplaceAllString(message, "…"))
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func splitLines(text []byte) []string { return strings.Split(lineEnds.Replace(string(text)), "\n") }
