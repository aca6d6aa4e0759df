package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cfgnode/configcenter/internal/model"
)

func TestResultsAndRefusals(t *testing.T) {
	server := model.Server{ID: "010"}
	variables := []model.Variable{
		{Scope: model.AppScope, Name: "big", Value: model.Value("9007199254740993")},
		{Scope: model.AppScope, Name: "heap", Value: model.Value(`"8g"`)},
		{Scope: model.AppScope, Name: "pw", Value: model.Value(`"abc #def"`), Secret: true},
	}
	for _, c := range []struct{ name, template, want string }{
		{"a.json", `[{{ toJson .Vars.big }},{{ add .ServerID 100 }}]`, "[9007199254740993,110] []"},
		{"a.yaml", "k: \xd6\xd0\r\n---\r\nk: 2", "k: \xd6\xd0\r\n---\r\nk: 2 []"},
		{"a.yaml", "port: 1\nx: 2\nport: 3", "lines 1 and 3"},
		{"a.yaml", "x: 1\n---\nx: [", "line 3"},
		{"a.yaml", "p: {{ .Vars.pw }}", "yamlQuote"},
		{"a.yaml", "p: {{ yamlQuote .Vars.pw }}", `p: "SECRET(pw)" []`},
		{"a", "{{ mul .Vars.pw 2 }}", "withheld"},
		{"a", "{{ mul .Vars.heap 2 }}", "not a number"},
		{"a", `{{ index .Vars "haep" }}`, `no variable "haep"`},
		{"a", "{{ $labels.job }}", "templating off"},
		{"a", "{{ range .Servers }}{{ serverid }}{{ end }}", "$.ServerID"},
		{"a", "{{ range 1000000000000 }}{{ end }}", "steps"},
		{"a", `{{ printf "%999999999d" 1 }}`, "the limit is 1000000"},
	} {
		files := []model.Source{model.NewSource(c.name, []byte(c.template), model.FileOptions{})}
		content, errors, _ := Compile(Input{Files: files, Variables: variables, Servers: []model.Server{server}}).Preview(c.name, server)
		if got := fmt.Sprintf("%s %v", content, errors); !strings.Contains(got, c.want) || strings.Contains(got, "#def") {
			t.Errorf("%q gave %q, want %q", c.template, got, c.want)
		}
	}
}
