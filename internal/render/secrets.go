package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render/eval"
	"github.com/cfgnode/configcenter/internal/render/formats"
)

const withheld = "the details are withheld, as the file holds a secret"

// withoutSecrets replaces the fault of a run that read a secret. If a preview fails in the
// same place, its message is as good and cannot hold the secret.
func (s *Set) withoutSecrets(f *file, server model.Server, fault *eval.Fault) *eval.Fault {
	if _, safe := s.world.Run(f.template, server, eval.Preview); safe != nil && safe.Line == fault.Line && safe.Function == fault.Function {
		return safe
	}
	message := cmp.Or(fault.Function, "the action") + " failed"
	if fault.Runaway {
		message = fmt.Sprintf("the template passed the limit of %d bytes or %d steps", s.world.MaxResult, eval.MaxSteps)
	}
	return &eval.Fault{Line: fault.Line, Runaway: fault.Runaway, Message: message + "; " + withheld, Hint: "Check that the secret has the type and form that the template expects."}
}

// withoutParserMessage does the same for a format's fault.
func (in inspection) withoutParserMessage(problem model.Problem) model.Problem {
	format := in.file.CheckedAs()
	if preview, fault := in.set.world.Run(in.file.template, in.server, eval.Preview); fault == nil {
		if _, note := formats.Parse(format, preview.Content); note != nil && templateLine(preview, note.Line) == problem.Line {
			return in.problem(preview, *note)
		}
	}
	problem.Message, problem.ResultLine = withheld, 0
	problem.Hint = fmt.Sprintf("Pass each secret through %s.", eval.QuotingFunction[format])
	return problem
}

// maxExposures bounds the work of alteredSecret.
const maxExposures = 10_000

// exposure is a place where an action printed a secret's text as it is.
type exposure struct {
	start      int
	text, name string
}

// alteredSecret finds a secret that a reader of the result would not get back. It parses the result
// again with a harmless word for each secret: the two must then differ in those words alone.
func (in inspection) alteredSecret(parsed formats.Parsed) *model.Problem {
	exposures := in.exposures()
	if len(exposures) > maxExposures {
		problem := in.problem(in.output, formats.Note{
			Message: fmt.Sprintf("secrets are written unquoted more than %d times, which is too many to check", maxExposures),
			Hint:    fmt.Sprintf("Pass them through %s.", eval.QuotingFunction[in.file.CheckedAs()]),
		})
		return &problem
	}
	first := slices.IndexFunc(exposures, in.expands)
	if first < 0 {
		if len(exposures) == 0 || in.survive(exposures, parsed) {
			return nil
		}
		// The culprit is the last of the shortest run of exposures that does not survive.
		first = sort.Search(len(exposures)-1, func(i int) bool { return !in.survive(exposures[:i+1], parsed) })
	}
	culprit, format := exposures[first], in.file.CheckedAs()
	return &model.Problem{
		File: in.file.Name, Server: in.file.blame(in.server), Line: in.output.LineAt(culprit.start),
		Message: fmt.Sprintf("the secret %s would not be read back as it is, since %s gives some of its characters a meaning", culprit.name, format),
		Hint:    fmt.Sprintf("Pass it through %s, with no quotes around the action.", eval.QuotingFunction[format]),
	}
}

// expands reports whether readers of a .env file would take part of the secret for a variable.
func (in inspection) expands(e exposure) bool {
	if in.file.CheckedAs() != model.Env || !strings.Contains(e.text, "$") {
		return false
	}
	before := in.output.Content[:e.start]
	line := bytes.TrimSpace(before[bytes.LastIndexByte(before, '\n')+1:])
	_, value, isValue := bytes.Cut(line, []byte("="))
	return isValue && line[0] != '#' && !bytes.HasPrefix(bytes.TrimSpace(value), []byte("'"))
}

func (in inspection) exposures() []exposure {
	if len(in.output.Secrets) == 0 {
		return nil
	}
	format := in.file.CheckedAs()
	trusted := []string{eval.QuotingFunction[format]}
	if !formats.Untyped(format) {
		trusted = append(trusted, "quote", "toJson", "toPrettyJson", "toYaml")
	}
	finder := newSecretFinder(in.output.Secrets)
	var exposures []exposure
	for _, span := range in.output.Spans {
		if span.Printed && !slices.Contains(trusted, span.Function) {
			exposures = append(exposures, finder.find(in.output.Content[:span.End], span.Start)...)
		}
	}
	if format == model.JSON || format == model.TOML {
		// A bare word is safe in a string, and meant as syntax outside one, where it would hide other faults.
		return slices.DeleteFunc(exposures, func(e exposure) bool { return bareWord.MatchString(e.text) })
	}
	return exposures
}

var bareWord = regexp.MustCompile(`^[\w.+-]+$`)

// secretFinder searches for every text within some secrets at once.
type secretFinder struct {
	names   map[string]string // by text
	lengths [256][]int        // by first byte, longest first
}

func newSecretFinder(secrets []*eval.Variable) *secretFinder {
	finder := &secretFinder{names: map[string]string{}}
	for _, secret := range secrets {
		for _, text := range secret.Texts() {
			if text == "" {
				continue
			}
			finder.names[text] = secret.Name
			if lengths := &finder.lengths[text[0]]; !slices.Contains(*lengths, len(text)) {
				*lengths = append(*lengths, len(text))
			}
		}
	}
	for _, lengths := range finder.lengths {
		slices.SortFunc(lengths, func(a, b int) int { return b - a })
	}
	return finder
}

func (f *secretFinder) find(content []byte, from int) (found []exposure) {
	for i := from; i < len(content); i++ {
		for _, length := range f.lengths[content[i]] {
			if i+length > len(content) {
				continue
			}
			if name, ok := f.names[string(content[i:i+length])]; ok {
				found = append(found, exposure{i, string(content[i : i+length]), name})
				i += length - 1
				break
			}
		}
	}
	return found
}

func (in inspection) survive(exposures []exposure, parsed formats.Parsed) bool {
	var twin []byte
	var pairs []string
	end := 0
	for i, e := range exposures {
		word := fmt.Sprintf("xSECRETx%dx", i)
		twin = append(append(twin, in.output.Content[end:e.start]...), word...)
		pairs, end = append(pairs, word, e.text), e.start+len(e.text)
	}
	expected, fault := formats.Parse(in.file.CheckedAs(), append(twin, in.output.Content[end:]...))
	// Where no word can stand, the secret is meant as syntax, such as a number in JSON.
	return fault != nil || readsAs(expected.Documents, parsed.Documents, strings.NewReplacer(pairs...))
}

// readsAs reports whether actual is expected with the secrets put back.
func readsAs(expected, actual any, secrets *strings.Replacer) bool {
	switch expected := expected.(type) {
	case []any:
		list, ok := actual.([]any)
		return ok && slices.EqualFunc(expected, list, func(a, b any) bool { return readsAs(a, b, secrets) })
	case map[string]any:
		entries, ok := actual.(map[string]any)
		for key, value := range expected {
			if other, found := entries[secrets.Replace(key)]; !found || !readsAs(value, other, secrets) {
				return false
			}
		}
		return ok && len(entries) == len(expected)
	case string:
		if digits, ok := actual.(json.Number); ok && strings.ContainsAny(string(digits), ".eE") {
			return false // a reader would round it
		}
		return actual != nil && secrets.Replace(expected) == fmt.Sprint(actual)
	}
	return expected == actual
}
