package formats

import (
	"regexp"
	"strings"
)

var (
	envName    = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([\pL\pN_][\pL\pN_.-]*)[ \t]*(?:(?:=|:[ \t])[ \t]*|$)`)
	envComment = regexp.MustCompile(`[ \t]#.*`)
	envEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r", `\$`, "$", "\\`", "`")
)

// parseEnv reads NAME=value lines, and leaves $NAME as it is. The Go library expands
// it, so that forty short lines can fill memory, and quotes the file in its errors.
func parseEnv(text []byte) ([]any, *Note) {
	entries := map[string]any{}
	rest := lineEnds.Replace(string(text))
	for line := 1; rest != ""; line++ {
		first, after, _ := strings.Cut(rest, "\n")
		if isBlankOrComment(first, "#") {
			rest = after
			continue
		}
		match := envName.FindStringSubmatch(first)
		if match == nil {
			return nil, notef(line, "the line is not NAME=value")
		}
		name, raw := match[1], first[len(match[0]):]
		if !strings.HasPrefix(raw, `"`) && !strings.HasPrefix(raw, "'") {
			spaced := first[len(strings.TrimRight(match[0], " \t")):] // only after a space does # start a comment
			entries[name], rest = strings.TrimSpace(envComment.ReplaceAllString(spaced, "")), after
			continue
		}
		inside, tail, closed := cutQuoted(rest[len(match[0]):])
		if !closed {
			return nil, notef(line, "the value of %.80s has no closing quote", name)
		}
		if tail, rest, _ = strings.Cut(tail, "\n"); !isBlankOrComment(tail, "#") {
			return nil, notef(line, "the value of %.80s goes on after its closing quote", name)
		}
		line += strings.Count(inside, "\n")
		if raw[0] == '"' {
			inside = envEscapes.Replace(inside)
		}
		entries[name] = inside
	}
	return []any{entries}, nil
}
