package eval

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// flow says how a block ended.
type flow int

const (
	completed flow = iota
	broke
	continued
)

// binding is a template variable such as $x.
type binding struct {
	name         string
	value        any
	fromIdentity bool
}

func (r *run) walkList(dot any, list *parse.ListNode) flow {
	if list == nil {
		return completed
	}
	r.descend()
	ended := completed
	for _, node := range list.Nodes {
		if ended = r.walk(dot, node); ended != completed {
			break
		}
	}
	r.nesting--
	return ended
}

func (r *run) walk(dot any, node parse.Node) flow {
	r.at(node)
	switch node := node.(type) {
	case *parse.TextNode:
		write(r, node.Text, Span{literal: r.current == r.file})
	case *parse.ActionNode:
		r.action(dot, node.Pipe)
	case *parse.IfNode:
		return r.branch(dot, &node.BranchNode)
	case *parse.WithNode:
		return r.branch(dot, &node.BranchNode)
	case *parse.RangeNode:
		return r.loop(dot, node)
	case *parse.TemplateNode:
		var argument any
		if node.Pipe != nil {
			argument = r.pipeline(dot, node.Pipe)
		}
		r.callTemplate(node.Name, argument)
	case *parse.BreakNode:
		return broke
	case *parse.ContinueNode:
		return continued
	}
	return completed
}

func (r *run) action(dot any, pipe *parse.PipeNode) {
	uses := r.identityUses
	value := r.pipeline(dot, pipe)
	if len(pipe.Decl) > 0 {
		return
	}
	printed := text(value)
	if r.mode == Anonymous && r.identityUses != uses && r.captures == 0 {
		printed = r.self.anonymize(printed)
	}
	span := Span{Printed: true}
	if last, ok := pipe.Cmds[len(pipe.Cmds)-1].Args[0].(*parse.IdentifierNode); ok {
		span.Function = last.Ident
	}
	write(r, printed, span)
}

func (r *run) branch(dot any, node *parse.BranchNode) flow {
	outer := len(r.bindings)
	list := node.ElseList
	if value := r.pipeline(dot, node.Pipe); r.truth(value) {
		list = node.List
		if node.NodeType == parse.NodeWith {
			dot = value
		}
	}
	ended := r.walkList(dot, list)
	r.bindings = r.bindings[:outer]
	return ended
}

func (r *run) loop(dot any, node *parse.RangeNode) flow {
	outer := len(r.bindings)
	count, item := r.items(r.pipeline(dot, node.Pipe))
	inner := len(r.bindings)
	r.spend(count)
	for i := range count {
		key, element := item(i)
		if declared := node.Pipe.Decl; len(declared) > 0 {
			r.lookup(declared[0].Ident[0]).value = key
			r.lookup(declared[len(declared)-1].Ident[0]).value = element
		}
		loops := r.serverLoops
		if _, isServer := element.(*server); isServer {
			r.serverLoops++
		}
		ended := r.walkList(element, node.List)
		r.serverLoops, r.bindings = loops, r.bindings[:inner]
		if ended == broke {
			break
		}
	}
	ended := completed
	if count == 0 {
		ended = r.walkList(dot, node.ElseList)
	}
	r.bindings = r.bindings[:outer]
	return ended
}

// items returns how many turns a range over value takes, and the key and element of each.
func (r *run) items(value any) (int, func(int) (key, element any)) {
	switch value := value.(type) {
	case nil:
		return 0, nil
	case placeholder:
		return 1, func(int) (any, any) { return value, value }
	case json.Number:
		return max(0, integer(value)), func(i int) (any, any) { return number(i), number(i) }
	case []any:
		return len(value), func(i int) (any, any) { return number(i), value[i] }
	case map[string]any, labels, vars:
		keys := r.keys(value)
		return len(keys), func(i int) (any, any) { return keys[i], r.entry(value, keys[i]) }
	}
	panic(faultf("range needs a list, a map or a number, not %s", describe(value)))
}

func (r *run) callTemplate(name string, dot any) {
	callee, tree := r.world.Snippets.find(r.current, name)
	switch {
	case callee == nil:
		panic(faultf("there is no snippet or define named %.80q", name).hint("Create the snippet in this environment. %s", clashHint))
	case callee.fault != nil:
		panic(faultf("in snippet %s, line %d: %s", name, callee.fault.Line, callee.fault.Message).hint("Mend the snippet."))
	case r.calls == maxCallDepth:
		panic(faultf("templates call each other more than %d deep", maxCallDepth).hint("Look for one that calls itself."))
	}
	caller, pos, filePos, bindings := r.current, r.pos, r.filePos, r.bindings
	r.current, r.bindings = callee, []binding{{name: "$", value: dot}}
	r.calls++
	r.walkList(dot, tree.Root)
	r.calls--
	r.current, r.pos, r.filePos, r.bindings = caller, pos, filePos, bindings
}

// include returns what a template prints.
func (r *run) include(name string, dot any) string {
	content, size := r.Content, r.size
	r.Content, r.size = nil, 0
	r.captures++
	defer func() {
		r.captures--
		r.Content, r.size = content, size
	}()
	r.function = ""
	r.callTemplate(name, dot)
	if r.size > r.world.MaxResult {
		panic(r.resultTooLarge("the included text has"))
	}
	return string(r.Content)
}

func (r *run) pipeline(dot any, pipe *parse.PipeNode) any {
	r.descend()
	uses := r.identityUses
	var piped []any
	for _, command := range pipe.Cmds {
		piped = []any{r.command(dot, command, piped)}
	}
	for _, variable := range pipe.Decl {
		bound := binding{variable.Ident[0], piped[0], r.identityUses != uses}
		if pipe.IsAssign {
			*r.lookup(bound.name) = bound
		} else {
			r.bindings = append(r.bindings, bound)
		}
	}
	r.nesting--
	return piped[0]
}

func (r *run) lookup(name string) *binding {
	for i := range slices.Backward(r.bindings) {
		if r.bindings[i].name == name {
			r.spend((len(r.bindings) - i) / 8)
			return &r.bindings[i]
		}
	}
	panic(faultf("undefined variable %s", name))
}

// command evaluates one stage of a pipeline. piped holds the value of the stage before, if any.
func (r *run) command(dot any, command *parse.CommandNode, piped []any) any {
	if name, ok := command.Args[0].(*parse.IdentifierNode); ok {
		return r.call(dot, name, command.Args[1:], piped)
	}
	if len(command.Args) > 1 || len(piped) > 0 {
		r.at(command)
		panic(faultf("%.80s is not a function, so it takes no argument", command.Args[0]).hint(clashHint))
	}
	return r.operand(dot, command.Args[0])
}

func (r *run) operand(dot any, node parse.Node) any {
	r.at(node)
	switch node := node.(type) {
	case *parse.DotNode:
		return dot
	case *parse.FieldNode:
		return r.fields(dot, node.Ident)
	case *parse.ChainNode:
		return r.fields(r.operand(dot, node.Node), node.Field)
	case *parse.VariableNode:
		bound := r.lookup(node.Ident[0])
		if bound.fromIdentity {
			r.identityUses++
		}
		return r.fields(bound.value, node.Ident[1:])
	case *parse.PipeNode:
		return r.pipeline(dot, node)
	case *parse.IdentifierNode:
		return r.call(dot, node, nil, nil)
	case *parse.StringNode:
		return node.Text
	case *parse.BoolNode:
		return node.True
	case *parse.NumberNode:
		return literalNumber(node)
	}
	return nil
}

// literalNumber reads 010 as ten, where Go's syntax would say eight.
func literalNumber(node *parse.NumberNode) json.Number {
	digits := strings.TrimPrefix(node.Text, "+")
	if n, err := strconv.Atoi(digits); err == nil {
		return number(n)
	}
	if node.IsInt && !decimalSyntax.MatchString(digits) {
		return json.Number(strconv.FormatInt(node.Int64, 10))
	}
	if json.Valid([]byte(digits)) {
		return json.Number(digits)
	}
	return json.Number(toDecimal(digits).String())
}

func (r *run) fields(value any, names []string) any {
	for _, name := range names {
		r.spend(1)
		if owner, ok := value.(*server); ok {
			value = r.serverField(owner, name)
		} else {
			value = r.entry(value, name)
		}
	}
	return value
}
