package formats

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cfgnode/configcenter/internal/model"
)

func TestSchemas(t *testing.T) {
	const (
		port  = `{"required":["p"],"properties":{"p":{"type":"integer","maximum":9},"on":{"const":true}}}`
		tree  = `{"anyOf":[{"type":"integer"},{"type":"array","items":{"$ref":"#"}}]}`
		twice = `{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`
		valid = "[] <nil>"
	)
	doubling := `{"$ref":"#/$defs/d60","$defs":{"d0":{}`
	for i := range 60 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i+1, i)
	}
	nested := strings.Repeat("[", 60) + "1" + strings.Repeat("]", 60)
	for name, c := range map[string]struct {
		format             model.Format
		schema, text, want string
	}{
		"valid":                {model.YAML, port, "p: 9\n---\n", valid},
		"every document":       {model.YAML, port, "p: 1\n---\nq: 1", "missing property 'p'"},
		"text is no number":    {model.JSON, port, `{"p":"9"}`, "want integer"},
		"untyped format":       {model.Properties, port, "p=9\non=TRUE", valid},
		"untyped and too high": {model.Properties, port, "p=10", "#/properties/p/maximum"},
		"recursive schema":     {model.JSON, tree, nested, valid},
		"reference to itself":  {model.JSON, `{"$ref":"#"}`, "1", "cycle"},
		"doubling references":  {model.JSON, doubling + "}}", "1", "more than 2000000 steps"},
		"doubling with depth":  {model.JSON, twice, nested, "more than 2000000 steps"},
		"dynamic reference":    {model.JSON, `{"$dynamicAnchor":"a","items":{"$dynamicRef":"#a"}}`, "[1]", "Use $ref"},
		"huge number":          {model.JSON, port, `{"p":1e99999999}`, "exponent"},
		"huge untyped number":  {model.Properties, port, "p=1e99999999", "exponent"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			schema, err := CompileSchema(c.schema)
			parsed, fault := Parse(c.format, []byte(c.text))
			if err != nil || fault != nil {
				t.Fatal(err, fault)
			}
			if got := fmt.Sprint(schema.Validate(c.format, parsed)); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
