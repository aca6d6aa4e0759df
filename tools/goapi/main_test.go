package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"testing"
)

func factsOf(t *testing.T, declarations string) []string {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p; "+declarations, 0)
	if err != nil {
		t.Fatal(err)
	}
	checked, err := new(types.Config).Check("m/p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return describe("m", checked)
}

func TestOnlyABreakLosesAFact(t *testing.T) {
	type change struct{ before, after string }
	const broken, compatible = true, false
	for c, want := range map[change]bool{
		{"func F() {}", ""}:                                                                             broken,
		{"func F(int) {}", "func F(int, ...int) {}"}:                                                    broken,
		{"func F([]int) {}", "func F(...int) {}"}:                                                       broken,
		{"func F[T any](T) {}", "func F[T comparable](T) {}"}:                                           broken,
		{"const C = 1", "const C = 2"}:                                                                  broken,
		{"var V chan int", "var V <-chan int"}:                                                          broken,
		{"type N int32", "type N int64"}:                                                                broken,
		{"type S struct{ A int }", "type S struct{ A uint }"}:                                           broken,
		{"type S struct{ A int }", "type S struct{ A int; b []int }"}:                                   broken,
		{"type S[T any] struct{ A T }", "type S[T any] struct{ A *T }"}:                                 broken,
		{"type S int; func (S) M() {}", "type S int; func (*S) M() {}"}:                                 broken,
		{"type I interface{ M() }", "type I interface{ M(); N() }"}:                                     broken,
		{"type s struct{ A int }; type S = s", "type s struct{}; type S = s"}:                           broken,
		{"type s struct{ A int }; var V []*s", "type s struct{}; var V []*s"}:                           broken,
		{"type s struct{ A int }; type S struct{ s }", "type s int; type S struct{ s }"}:                broken,
		{"type I interface{ m() }; type S int; func (S) m() {}", "type I interface{ m() }; type S int"}: broken,
		{"func F() {}", "func F() {}; func G() {}"}:                                                     compatible,
		{"func F[T any](a T) {}", "func F[U interface{}](b U) {}"}:                                      compatible,
		{"type S struct{ A, b int }", "type S struct{ C, A int }"}:                                      compatible,
		{"type S int; func (*S) M() {}", "type S int; func (S) M() {}; func (*S) N() {}"}:               compatible,
		{"type s struct{ A int }; type S = s", "type renamed struct{ A int }; type S = renamed"}:        compatible,
	} {
		after := factsOf(t, c.after)
		lost := slices.DeleteFunc(factsOf(t, c.before), func(fact string) bool { return slices.Contains(after, fact) })
		if len(lost) > 0 != want {
			t.Errorf("from %q to %q: lost %q", c.before, c.after, lost)
		}
	}
}
