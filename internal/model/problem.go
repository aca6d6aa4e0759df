package model

import (
	"fmt"
	"strings"
)

// Problem is a fault, or a warning, found in a template or in a server's result.
// Its text never holds a secret.
type Problem struct {
	File string `json:"file,omitempty"`
	// Server is the first server that has the problem, or empty when it is the same for all.
	Server string `json:"server,omitempty"`
	// Others counts further servers with the same problem.
	Others int `json:"others,omitempty"`
	// Line is the line of the template, from 1; 0 when unknown.
	Line int `json:"line,omitempty"`
	// ResultLine is the line of the server's result, when the result is what failed.
	ResultLine int    `json:"result_line,omitempty"`
	Message    string `json:"message"`
	// Hint is the way out.
	Hint string `json:"hint,omitempty"`
}

// String gives the problem on one line.
func (p Problem) String() string {
	var place []string
	if p.File != "" {
		place = append(place, p.File)
	}
	if p.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", p.Line))
	}
	if p.ResultLine > 0 && p.ResultLine != p.Line {
		place = append(place, fmt.Sprintf("line %d of the result", p.ResultLine))
	}
	if p.Others > 0 {
		place = append(place, fmt.Sprintf("server %s and %d more", p.Server, p.Others))
	} else if p.Server != "" {
		place = append(place, "server "+p.Server)
	}
	text := p.Message
	if len(place) > 0 {
		text = strings.Join(place, ", ") + ": " + text
	}
	if p.Hint != "" {
		text = strings.TrimSuffix(text, ".") + ". " + p.Hint
	}
	return text
}
