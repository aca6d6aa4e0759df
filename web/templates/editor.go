package templates

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
)

// LineEnds has each kind of line end by its name.
var LineEnds = map[string]string{"LF": "\n", "CRLF": "\r\n", "CR": "\r"}

// Editor is one file of a draft, ready to be edited.
type Editor struct {
	File  model.File
	Draft model.Draft
	// Text has only LF and no byte order mark. LineEnd and BOM say what the file has.
	Text, LineEnd string
	BOM           bool
	// Server is the one to preview for, and Servers are suggested for that.
	Server  string
	Servers []model.ServerStatus
	// Names are completed in template actions.
	Names []string
	// Bundle is CodeMirror's URL, or empty when it was not built.
	Bundle string
}

func (e Editor) lineEndName() string {
	for name, end := range LineEnds {
		if end == e.LineEnd {
			return name
		}
	}
	return ""
}

// codeMirrorPhrases are the texts of CodeMirror that people see. Each has a message.
var codeMirrorPhrases = map[string]string{
	"Find": "find_text", "Replace": "find_replacement", "next": "find_next", "previous": "find_previous", "all": "find_all",
	"match case": "find_case", "regexp": "find_regexp", "by word": "find_word", "replace": "find_replace",
	"replace all": "find_replace_all", "close": "find_close",
}

// setup is the Setup of editor/contract.ts.
func (e Editor) setup(ctx context.Context) map[string]any {
	var delimiters []string
	if !e.File.TemplateOff {
		delimiters = []string{cmp.Or(e.File.LeftDelim, "{{"), cmp.Or(e.File.RightDelim, "}}")}
	}
	phrases := map[string]string{}
	for phrase, id := range codeMirrorPhrases {
		phrases[phrase] = t(ctx, id)
	}
	return map[string]any{
		"text": e.Text, "format": e.File.CheckedAs(), "delimiters": delimiters, "names": e.Names,
		"bundle": e.Bundle, "nonce": frameOf(ctx).Nonce, "phrases": phrases,
	}
}

// changeOf returns how a file of the draft differs from the live one, or "".
func changeOf(draft model.Draft, name string) model.ChangeKind {
	if at := slices.IndexFunc(draft.Changes.Files, func(change model.FileChange) bool { return change.Name == name }); at >= 0 {
		return draft.Changes.Files[at].Kind
	}
	return ""
}

// preformatted keeps text's first line break, which markup drops at the start of a pre or a textarea.
func preformatted(text string) string { return "\n" + strings.ToValidUTF8(text, "\ufffd") }
