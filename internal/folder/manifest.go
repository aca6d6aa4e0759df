package folder

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
)

// ManifestName is the file that holds an app's settings, file options and variables.
// No config file can have this name.
const ManifestName = "+app.yaml"

// maxManifestSize bounds the manifest, and the variables that its aliases expand to.
const maxManifestSize = 32 << 20

// Mistakes that an editor does not show.
var invisibleMistakes = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^[^#"'\n]*\x{a0}`), "has a no-break space, as text copied from a web page does; retype it, or put the text in quotes"},
	{regexp.MustCompile(`(?m)^[^#:"'\n]*:[ ]+[“”‘’]`), "has typographic quotes; retype them as straight ones"},
}

type manifest struct {
	settings  *model.Settings
	options   map[string]model.FileOptions
	variables []model.Variable
}

func parseManifest(data []byte) (manifest, error) {
	m := manifest{options: map[string]model.FileOptions{}}
	for _, mistake := range invisibleMistakes {
		if at := mistake.pattern.FindIndex(data); at != nil {
			return m, fmt.Errorf("line %d %s", 1+bytes.Count(data[:at[0]], []byte("\n")), mistake.advice)
		}
	}
	var document, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return m, nil
	} else if err != nil {
		return m, fmt.Errorf("%w (the file must be YAML in UTF-8, indented with spaces and no tabs)", err)
	}
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) && (err != nil || more.Content[0].ShortTag() != "!!null") {
		return m, errors.New("there is more after the first YAML document")
	}
	err := eachEntry(document.Content[0], func(key, value *yaml.Node) error {
		switch key.Value {
		case "settings":
			m.settings = &model.Settings{}
			return cmp.Or(decodeInto(value, m.settings), m.normalizeSettings(key))
		case "files":
			return eachEntry(value, m.addOptions)
		case "variables":
			return m.addVariables(value)
		}
		return errorAt(key, "%.80q is not one of settings, files and variables", key.Value)
	})
	return m, err
}

func decodeInto(node *yaml.Node, target any) error {
	if node.ShortTag() == "!!null" {
		return nil
	}
	c := converter{limit: 2 * model.MaxSchemaSize, textKeys: textSettings}
	if err := c.convert(node, 0, false); err != nil {
		return err
	}
	if err := rest.Decode(c.json.Bytes(), target); err != nil {
		return fmt.Errorf("at or below %w", errorAt(node, "%v", err))
	}
	return nil
}

// normalizeSettings checks the settings, and writes "all at once" as the center does.
func (m *manifest) normalizeSettings(at *yaml.Node) error {
	if err := m.settings.Validate(); err != nil {
		return errorAt(at, "settings: %v", err)
	}
	if strategy := m.settings.Strategy; strategy != nil && len(strategy.Stages) == 0 {
		m.settings.Strategy = nil
	}
	return nil
}

func (m *manifest) addOptions(name, value *yaml.Node) error {
	if len(m.options) == model.MaxFilesPerApp {
		return errorAt(name, "an app can have at most %d files", model.MaxFilesPerApp)
	}
	var options model.FileOptions
	if err := decodeInto(value, &options); err != nil {
		return fmt.Errorf("%w; a file's options are format, template_off, left_delim, right_delim, schema, unique and same", err)
	}
	m.options[name.Value] = options
	return nil
}

func (m *manifest) addVariables(scopes *yaml.Node) error {
	size := 0
	return eachEntry(scopes, func(key, variables *yaml.Node) error {
		scope := model.Scope(key.Value)
		if err := scope.Validate(); err != nil {
			return errorAt(key, "%v; each variable goes under one of these", err)
		}
		return eachEntry(variables, func(name, node *yaml.Node) error {
			value, err := valueOf(node)
			if err != nil {
				return err
			}
			variable := model.Variable{Scope: scope, Name: name.Value, Value: value}
			if err := variable.Validate(); err != nil {
				return errorAt(name, "%v", err)
			}
			if size += len(value); size > maxManifestSize || len(m.variables) == model.MaxVariablesPerApp {
				return errorAt(name, "the variables are past the limit of %d, or of %d bytes in all", model.MaxVariablesPerApp, maxManifestSize)
			}
			m.variables = append(m.variables, variable)
			return nil
		})
	})
}

// formatManifest leaves out the secrets and the environment's variables.
func formatManifest(app App) ([]byte, error) {
	mapping := func() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }
	put := func(parent *yaml.Node, key string, value *yaml.Node) *yaml.Node {
		parent.Content = append(parent.Content, textNode(key), value)
		return value
	}
	spell := func(value any) *yaml.Node { return nextNode(numberDecoder(model.Encode(value))) }
	root := mapping()
	if app.Settings != nil {
		put(root, "settings", spell(app.Settings))
	}
	files := put(root, "files", mapping())
	for _, file := range app.Files {
		if !file.FileOptions.Equal(model.FileOptions{}) || isClutter(file.Name) {
			put(files, file.Name, spell(file.FileOptions))
		}
	}
	variables, scopes := put(root, "variables", mapping()), map[model.Scope]*yaml.Node{}
	for _, variable := range slices.SortedFunc(slices.Values(app.Variables), func(a, b model.Variable) int {
		return cmp.Or(model.CompareNatural(string(a.Scope), string(b.Scope)), cmp.Compare(a.Name, b.Name))
	}) {
		if variable.Secret || variable.Scope == model.EnvScope {
			continue
		}
		if scopes[variable.Scope] == nil {
			scopes[variable.Scope] = put(variables, string(variable.Scope), mapping())
		}
		put(scopes[variable.Scope], variable.Name, nodeOf(variable.Value))
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(root), encoder.Close())
	return text.Bytes(), err
}
