// Package eval runs templates. Their syntax is text/template's, and so is the
// parser. The tree is walked here because text/template's executor cannot bound
// its work, keep a number's digits, or say which line produced which byte.
package eval

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render/formats"
)

// mainTree names the text outside every define.
const mainTree = "<file>"

// clashHint is the way out for a file whose own syntax looks like a template's.
const clashHint = "If this text is meant for the application, turn templating off for this file, or give it other delimiters such as [[ and ]]."

// Template is a parsed file or snippet. It is immutable.
type Template struct {
	name       string
	trees      map[string]*parse.Tree
	lineStarts []int
	fault      *Fault // why it cannot run
}

// Fault says why a template failed.
type Fault struct {
	// Line is the line of the file; for a fault in a snippet, the line that calls it.
	Line          int
	Message, Hint string
	// Function names the function that failed, if one did.
	Function string
	// Runaway is set when a limit on work or size was passed.
	Runaway bool
}

func (f *Fault) Error() string { return f.Message }

func faultf(format string, args ...any) *Fault { return &Fault{Message: fmt.Sprintf(format, args...)} }

func (f *Fault) hint(format string, args ...any) *Fault {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

var parseError = regexp.MustCompile(`(?s)^template: ` + mainTree + `:(\d+): (.*?)(?: started at ` + mainTree + `:(\d+))?$`)

// Parse reads a source. A syntax error is reported when the template runs.
func Parse(source model.Source) *Template {
	t := &Template{name: source.Name, lineStarts: []int{0}}
	for i, b := range source.Content {
		if b == '\n' {
			t.lineStarts = append(t.lineStarts, i+1)
		}
	}
	if source.TemplateOff {
		text := &parse.TextNode{NodeType: parse.NodeText, Text: source.Content}
		t.trees = map[string]*parse.Tree{mainTree: {Root: &parse.ListNode{Nodes: []parse.Node{text}}}}
		return t
	}
	if t.fault = unreadable(source); t.fault != nil {
		return t
	}
	trees, err := parse.Parse(mainTree, string(source.Content), source.LeftDelim, source.RightDelim, functionNames)
	if err != nil {
		t.fault = syntaxFault(err)
		return t
	}
	t.trees = trees
	return t
}

// maxVariablePairs bounds declarations times uses, as the parser searches the former for each of the latter.
const maxVariablePairs = 100_000_000

// unreadable refuses what the parser would misread, or take too long over.
func unreadable(source model.Source) *Fault {
	content := source.Content
	if formats.IsUTF16(content) {
		wide := strings.Join(strings.Split(cmp.Or(source.LeftDelim, "{{"), ""), "\x00")
		if bytes.Contains(content, []byte(wide)) {
			return &Fault{Line: 1, Message: "the file is UTF-16, in which actions are not read", Hint: "Save it as UTF-8, or turn templating off for this file."}
		}
	}
	if int64(bytes.Count(content, []byte(":=")))*int64(bytes.Count(content, []byte("$"))) > maxVariablePairs {
		return faultf("the template declares and uses too many $variables").hint("Split the file. %s", clashHint)
	}
	return nil
}

func syntaxFault(err error) *Fault {
	fault := &Fault{Message: err.Error(), Hint: clashHint}
	if match := parseError.FindStringSubmatch(fault.Message); match != nil {
		line := match[1]
		if match[3] != "" {
			line = match[3]
		}
		fault.Line, _ = strconv.Atoi(line) // the pattern admits only digits
		fault.Message = fmt.Sprintf("the template does not parse: %.200s", match[2])
	}
	if strings.Contains(fault.Message, "integer overflow") {
		fault.Hint = "Put a number of more than 18 digits, or one with a leading zero, in double quotes."
	}
	return fault
}

func (t *Template) line(pos int) int {
	line, _ := slices.BinarySearch(t.lineStarts, pos+1)
	return line
}

// Snippets holds the templates that files may call by name.
type Snippets map[string]*Template

// ParseSnippets reads every snippet.
func ParseSnippets(sources []model.Source) Snippets {
	snippets := make(Snippets, len(sources))
	for _, source := range sources {
		snippets[source.Name] = Parse(source)
	}
	return snippets
}

// find resolves a call made in from: its own define if it has one, else a snippet.
// The tree is nil for a snippet that does not parse, and both are nil for an unknown name.
func (s Snippets) find(from *Template, name string) (*Template, *parse.Tree) {
	if tree, ok := from.trees[name]; ok {
		return from, tree
	}
	if snippet, ok := s[name]; ok {
		return snippet, snippet.trees[mainTree]
	}
	return nil, nil
}
