package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const baselineFile = "../../api/cli.txt"

var record = flag.Bool("record", false, "write "+baselineFile+" anew")

// promises lists what a script can rely on in cmd and below it.
func promises(cmd *cobra.Command) (lines []string) {
	add := func(format string, args ...any) {
		lines = append(lines, cmd.CommandPath()+fmt.Sprintf(format, args...))
	}
	add("")
	for _, alias := range cmd.Aliases {
		add(": alias %s", alias)
	}
	const mostArguments = 4
	for count := range mostArguments + 1 {
		if cmd.Args != nil && cmd.Args(cmd, slices.Repeat([]string{"x"}, count)) == nil {
			add(": %d arguments", count)
		}
	}
	describe := func(f *pflag.Flag) {
		need := fmt.Sprintf("default %q", f.DefValue)
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			need = "required"
		}
		add(" --%s: %s, %s", f.Name, f.Value.Type(), need)
		if f.Shorthand != "" {
			add(" --%s: also -%s", f.Name, f.Shorthand)
		}
	}
	cmd.LocalFlags().VisitAll(describe)
	cmd.InheritedFlags().VisitAll(describe)
	for _, child := range cmd.Commands() {
		lines = append(lines, promises(child)...)
	}
	return lines
}

func TestCommandsAndFlagsKeepTheBaseline(t *testing.T) {
	current := promises(rootCommand())
	if *record {
		slices.Sort(current)
		if err := os.WriteFile(baselineFile, []byte(strings.Join(current, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	recorded, err := os.ReadFile(baselineFile)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(recorded)) {
		if line = strings.TrimSpace(line); !slices.Contains(current, line) {
			t.Errorf("this breaks users' scripts, see api/README.md: no longer %q", line)
		}
	}
}
