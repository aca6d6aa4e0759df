package formats

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var commentOrLastComma = regexp.MustCompile(`^invalid character ('/'|'[]}]' looking for beginning)`)

func parseJSON(text []byte) ([]any, *Note) {
	// Unmarshal checks the whole text, where a Decoder stops after one value.
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		line := 1 + bytes.Count(text[:max(0, fault.Offset-1)], []byte("\n"))
		if strings.Contains(fault.Error(), "exceeded max depth") {
			return nil, tooDeep(line)
		}
		note := notef(line, "%s", fault)
		if commentOrLastComma.MatchString(note.Message) {
			note.Hint = "JSON has no comments, and no comma after the last item. If the application allows them, set the file's format to text."
		}
		return nil, note
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var document any
	if err := decoder.Decode(&document); err != nil {
		return nil, notef(0, "%s", withoutValues(err.Error()))
	}
	return normalized(document)
}

const maxRepeatedKeys = 10

// repeatedJSONKeys warns of keys that one object of a valid text has twice. JSON allows that,
// and some files use it for comments, but encoding/json drops the first value in silence.
func repeatedJSONKeys(text []byte) (warnings []Note) {
	var open []map[string]int // for each object, the line of each key
	var quoted []byte         // the last string
	line := 1
	for i := 0; i < len(text) && len(warnings) < maxRepeatedKeys; i++ {
		switch text[i] {
		case '\n':
			line++
		case '{':
			open = append(open, map[string]int{})
		case '}':
			open = open[:len(open)-1]
		case '"':
			start := i
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			quoted = text[start : i+1]
		case ':':
			key, lines := string(quoted[1:len(quoted)-1]), open[len(open)-1]
			if strings.Contains(key, `\`) {
				_ = json.Unmarshal(quoted, &key) // the text is valid
			}
			if earlier, repeated := lines[key]; repeated {
				warnings = append(warnings, Note{
					Line: line, EarlierLine: earlier, Key: key, Message: "an object has a key twice",
					Hint: "Remove one of the two. Most readers take the last, and some refuse the file.",
				})
			}
			lines[key] = line
		}
	}
	return warnings
}

// normalized checks a decoder's document for depth, and gives its values the types of Parsed.
func normalized(document any) ([]any, *Note) {
	var fault *Note
	var convert func(value any, depth int) any
	convert = func(value any, depth int) any {
		if depth > MaxDepth {
			fault = tooDeep(0)
			return nil
		}
		switch value := value.(type) {
		case []any:
			for i, element := range value {
				value[i] = convert(element, depth+1)
			}
		case map[string]any:
			for key, element := range value {
				value[key] = convert(element, depth+1)
			}
		default:
			return scalarValue(value)
		}
		return value
	}
	document = convert(document, 0)
	return []any{document}, fault
}

// scalarValue turns Go's numbers into json.Number, and dates and infinities into text.
func scalarValue(value any) any {
	switch value.(type) {
	case nil, bool, string, json.Number:
		return value
	}
	text := fmt.Sprint(value)
	if isJSONNumber(text) {
		return json.Number(text)
	}
	return text
}

func isJSONNumber(text string) bool {
	return text != "" && (text[0] == '-' || text[0]-'0' < 10) && text[len(text)-1]-'0' < 10 && json.Valid([]byte(text))
}
