package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Mistakes that an editor does not show.
var (
	noBreakSpace = regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`)
	tabIndent    = regexp.MustCompile(`(?m)^ *\t`)
)

// configFile is the YAML file: the files' destinations, and any flag by its name.
type configFile struct {
	Files  map[string]Destination `yaml:"files"`
	Labels map[string]string      `yaml:"labels"`
	Flags  map[string]yaml.Node   `yaml:",inline"`
}

// ReadConfigFile adds the destinations and labels in the file at path to config, where it does
// not have them, and hands every other setting to setFlag.
func ReadConfigFile(path string, config *Config, setFlag func(name, value string) error) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if line := lineOf(noBreakSpace, data); line > 0 {
		return fmt.Errorf("%s: line %d has a no-break space, as text copied from a web page does: retype it", path, line)
	}
	var file configFile
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		if line := lineOf(tabIndent, data); line > 0 {
			return fmt.Errorf("%s: %w; line %d is indented with a tab, and YAML needs spaces", path, err, line)
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: there is more after the first YAML document; one agent takes one", path)
	}
	for _, name := range slices.Sorted(maps.Keys(file.Flags)) {
		node := file.Flags[name]
		var value string
		if node.Decode(&value) != nil {
			return fmt.Errorf("%s: line %d: %s takes one value, not a list or a mapping", path, node.Line, name)
		}
		if err := setFlag(name, value); err != nil {
			return fmt.Errorf("%s: line %d: %w", path, node.Line, err)
		}
	}
	labels := map[string]string{}
	maps.Copy(labels, file.Labels)
	maps.Copy(labels, config.Client.Labels)
	config.Source, config.Files, config.Client.Labels = path, file.Files, labels
	return nil
}

// lineOf returns the line of pattern's first match, or 0.
func lineOf(pattern *regexp.Regexp, data []byte) int {
	match := pattern.FindIndex(data)
	if match == nil {
		return 0
	}
	return 1 + bytes.Count(data[:match[0]], []byte("\n"))
}
