package eval

import (
	"fmt"
	"sort"
	"text/template/parse"

	"github.com/cfgnode/configcenter/internal/model"
)

// The limits on one run. Work is counted, never timed, so the verdict is the same on every machine.
const (
	// MaxSteps bounds a run. A step is one action, argument, loop turn or list item, or bytesPerStep bytes handled.
	MaxSteps     = 5_000_000
	bytesPerStep = 16
	maxCallDepth = 100  // template and include
	maxNesting   = 5000 // blocks and parentheses, across calls
)

// World is everything that templates see besides the server they are rendered for. It is read-only.
type World struct {
	app           model.AppID
	Variables     *Variables
	Snippets      Snippets
	servers       []any
	peers, online map[model.AppID][]any
	// MaxResult bounds a run's output. Values within a template stay below model.MaxFileSize.
	MaxResult int
}

// NewWorld puts each server list in natural id order.
func NewWorld(app model.AppID, variables *Variables, snippets Snippets, servers []model.Server, peers, online map[model.AppID][]model.Server) *World {
	foreign := func(lists map[model.AppID][]model.Server) map[model.AppID][]any {
		converted := map[model.AppID][]any{}
		for id, list := range lists {
			converted[id] = serverList(id, list, false)
		}
		return converted
	}
	return &World{app, variables, snippets, serverList(app, servers, true), foreign(peers), foreign(online), model.MaxFileSize}
}

// Mode says what a run shows.
type Mode int

// The modes.
const (
	// Real gives the bytes that the server gets.
	Real Mode = iota
	// Preview gives placeholders for secrets. No secret's value is read, so none can shape the output.
	Preview
	// Anonymous is Preview with the server's own id, ip and hostname replaced by markers.
	Anonymous
)

// Output is what a run produced. After a fault it holds what came before.
type Output struct {
	Content []byte
	// Secrets are the secret variables that the run read.
	Secrets []*Variable
	// Cuts has the length of Content after each top-level piece of the file.
	Cuts []int
	// Spans say, in order, where each piece of Content came from.
	Spans []Span

	file *Template
}

// Span is a piece of output: literal text, or what one action printed.
type Span struct {
	Start, End int
	// Printed is set for an action's output. Function is the last function of its pipeline, if any.
	Printed  bool
	Function string

	pos     int  // in the file
	literal bool // the bytes at pos are these bytes
}

// LineAt returns the line of the template that produced the byte at offset.
func (o *Output) LineAt(offset int) int {
	if len(o.Spans) == 0 {
		return 0
	}
	offset = min(offset, len(o.Content)-1)
	span := o.Spans[sort.Search(len(o.Spans)-1, func(i int) bool { return o.Spans[i].End > offset })]
	if span.literal {
		return o.file.line(span.pos + offset - span.Start)
	}
	return o.file.line(span.pos)
}

// run is the state of one execution. Its methods panic with a *Fault, which Run recovers.
type run struct {
	Output
	world *World
	self  *server
	mode  Mode
	steps int

	size     int // of the output, which is counted on past the limit so that the refusal can name it
	captures int // how many includes are collecting the output

	current      *Template
	pos, filePos int // in current, and the last one in the file itself
	function     string
	bindings     []binding
	calls        int
	nesting      int
	serverLoops  int // how many enclosing ranges go over servers
	identityUses int // grows with each read of the server's id, ip or hostname
	secretsRead  map[*Variable]bool
	patterns     map[string]pattern
}

// Run renders file for one server.
func (w *World) Run(file *Template, target model.Server, mode Mode) (output *Output, fault *Fault) {
	r := &run{world: w, mode: mode, current: file, Output: Output{file: file}}
	if file.fault != nil {
		return &r.Output, file.fault
	}
	r.self = &server{Server: target, app: w.app, hasVars: true, isSelf: true}
	r.bindings = []binding{{name: "$", value: r.self}}
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *Fault:
			output, fault = &r.Output, r.locate(thrown)
		default:
			panic(thrown)
		}
	}()
	for _, piece := range file.trees[mainTree].Root.Nodes {
		r.walk(r.self, piece)
		r.Cuts = append(r.Cuts, len(r.Content))
	}
	if r.size > w.MaxResult {
		return &r.Output, r.resultTooLarge("the result has")
	}
	return &r.Output, nil
}

func (r *run) locate(fault *Fault) *Fault {
	fault.Line, fault.Function = r.file.line(r.filePos), r.function
	if r.current != r.file {
		fault.Message = fmt.Sprintf("in snippet %s, line %d: %s", r.current.name, r.current.line(r.pos), fault.Message)
	}
	return fault
}

func (r *run) at(node parse.Node) {
	r.pos = int(node.Position())
	if r.current == r.file {
		r.filePos = r.pos
	}
	r.spend(1)
}

func (r *run) spend(steps int) {
	if steps <= MaxSteps-r.steps {
		r.steps += steps
		return
	}
	message := fmt.Sprintf("the template takes more than %d steps", MaxSteps)
	if r.size > r.world.MaxResult {
		message += fmt.Sprintf(", and its result is past the limit of %d bytes", r.world.MaxResult)
	}
	panic(&Fault{Message: message, Hint: "Look for a loop that is too long, or one inside another.", Runaway: true})
}

// reserve accounts for a text of size bytes, before it is built.
func (r *run) reserve(size int) {
	if size > model.MaxFileSize {
		panic(tooLarge("a value would have", size))
	}
	r.spend(size / bytesPerStep)
}

func tooLarge(subject string, size int) *Fault {
	return &Fault{
		Message: fmt.Sprintf("%s %d bytes; the limit is %d", subject, size, model.MaxFileSize),
		Hint:    "Make it shorter, or split the file.",
		Runaway: true,
	}
}

func (r *run) resultTooLarge(subject string) *Fault {
	fault := tooLarge(subject, r.size)
	fault.Message = fmt.Sprintf("%s %d bytes; the limit is %d", subject, r.size, r.world.MaxResult)
	if r.size <= model.MaxPackedFileSize {
		fault.Hint = "Make it shorter, split the file, or set the app's delivery to packed."
	}
	return fault
}

func (r *run) descend() {
	if r.nesting++; r.nesting > maxNesting {
		panic(faultf("the template is nested deeper than %d levels", maxNesting))
	}
}

func write[T string | []byte](r *run, text T, span Span) {
	r.spend(len(text) / bytesPerStep)
	if r.size += len(text); r.size > r.world.MaxResult || len(text) == 0 {
		return
	}
	span.Start, span.pos = len(r.Content), r.filePos
	r.Content = append(r.Content, text...)
	if r.captures == 0 {
		span.End = len(r.Content)
		r.Spans = append(r.Spans, span)
	}
}
