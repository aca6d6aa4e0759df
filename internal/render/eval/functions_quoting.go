package eval

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/render/formats"
)

// QuotingFunction names the function that writes any text safely in a format.
var QuotingFunction = map[model.Format]string{
	model.YAML:       "yamlQuote",
	model.JSON:       "jsonQuote",
	model.TOML:       "tomlQuote",
	model.Properties: "propertiesEscape",
	model.INI:        "iniQuote",
	model.XML:        "xmlEscape",
	model.Env:        "envQuote",
}

func quoting(format model.Format) function {
	return fn(1, 1, func(r *run, a []any) any {
		r.spend(len(text(a[0])) / 2)
		quoted, err := formats.Quote(format, text(a[0]))
		if err != nil {
			panic(faultf("%v", err).hint("Encode it with b64enc."))
		}
		return quoted
	}).readable()
}

var quotingFunctions = func() map[string]function {
	table := map[string]function{
		"quote":        quoting(model.JSON),
		"squote":       onText(func(s string) string { return "'" + s + "'" }).readable(),
		"shellQuote":   onText(func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }).readable(),
		"toJson":       fn(1, 1, func(r *run, a []any) any { return encodeJSON(r.plain(a[0]), "") }).readable(),
		"toPrettyJson": fn(1, 1, func(r *run, a []any) any { return encodeJSON(r.plain(a[0]), "  ") }).readable(),
		"toYaml":       fn(1, 1, toYAML).readable(),
		"fromJson":     fn(1, 1, fromJSON),
	}
	for format, name := range QuotingFunction {
		table[name] = quoting(format)
	}
	return table
}()

func encodeJSON(value any, indent string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		panic(faultf("%.200s", err))
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func fromJSON(r *run, a []any) any {
	data := []byte(text(a[0]))
	r.spend(len(data))
	value, err := decodeJSON(data)
	if err != nil || !json.Valid(data) {
		panic(faultf("the text is not JSON"))
	}
	return value
}

func toYAML(r *run, a []any) any {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(r.yamlNode(r.plain(a[0]))); err != nil {
		panic(faultf("%.200s", err))
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// yamlNode builds the node itself because the encoder would quote a json.Number.
func (r *run) yamlNode(value any) *yaml.Node {
	r.spend(32)
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch value := value.(type) {
	case nil:
		node.Value = "null"
	case []any:
		node.Kind = yaml.SequenceNode
		for _, element := range value {
			node.Content = append(node.Content, r.yamlNode(element))
		}
	case map[string]any:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, r.yamlNode(key), r.yamlNode(value[key]))
		}
	case string:
		r.spend(len(value) / 2)
		node.Tag, node.Value = "!!str", value
		if formats.NeedsYAMLQuotes(value) {
			node.Style = yaml.DoubleQuotedStyle
		}
	default:
		node.Value = text(value)
	}
	return node
}
