package plan

import (
	"strconv"
	"strings"
	"testing"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render"
)

func numbered(count int) (servers []model.Server) {
	for i := range count {
		servers = append(servers, model.Server{ID: strconv.Itoa(i + 1)})
	}
	return servers
}

func compile(template, secret string, options model.FileOptions, servers []model.Server) *render.Set {
	return render.Compile(render.Input{
		Files:     []model.Source{model.NewSource("a.properties", []byte(template), options)},
		Variables: []model.Variable{{Scope: model.AppScope, Name: "pw", Value: model.ValueFromText(secret), Secret: true}},
		Servers:   servers,
	})
}

func TestServersThatDifferOnlyInIDChangeAlike(t *testing.T) {
	servers := numbered(5)
	before := compile("a={{ .ServerID }}:1\npw={{ .Vars.pw }}\n", "hunter1", model.FileOptions{}, servers)
	after := compile("a={{ .ServerID }}:2\npw={{ .Vars.pw }}\n", "hunter2", model.FileOptions{}, servers)
	effect, err := Compare(t.Context(), before, after, servers)
	if err != nil || len(effect.Groups) != 1 || len(effect.Groups[0].Servers) != 5 {
		t.Fatalf("got %+v, %v", effect, err)
	}
	if change := effect.Groups[0].Files[0]; !change.SecretChanged || !strings.Contains(change.Diff, "+a=1:2") || strings.Contains(change.Diff, "hunter") {
		t.Errorf("got %+v", change)
	}
}

func TestVerify(t *testing.T) {
	servers := numbered(10_000)
	for _, c := range []struct {
		template string
		options  model.FileOptions
		want     string
	}{
		{"{{ ip }}", model.FileOptions{}, "server 1 and 9999 more"},
		{"{{ serverid }}{{ range 99999 }}{{ range 99999 }}{{ end }}{{ end }}", model.FileOptions{}, "steps"},
		{"b.id=1", model.FileOptions{Unique: []string{"b.id"}}, "must be unique"},
		{"b={{ serverid }}", model.FileOptions{Same: []string{"b"}}, "must be the same"},
		{"n=7", model.FileOptions{Schema: `{"properties":{"n":{"type":"integer","maximum":5}}}`}, "maximum"},
		{"n=7", model.FileOptions{Schema: `{"$ref":"other.json"}`}, "loads nothing"},
		{"{{ range .Servers }}s{{ .ServerID }}=1\n{{ end }}", model.FileOptions{}, ""},
	} {
		problems, err := Verify(t.Context(), compile(c.template, "x", c.options, servers), servers)
		if err != nil || (len(problems) == 0) != (c.want == "") || c.want != "" && !strings.Contains(problems[0].String(), c.want) {
			t.Errorf("%q gave %v, %v; want %q", c.template, problems, err, c.want)
		}
	}
}
