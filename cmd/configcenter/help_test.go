package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestTheHelpGroupsEveryCommand(t *testing.T) {
	for _, cmd := range rootCommand().Commands() {
		if cmd.GroupID == "" && cmd.Name() != "version" {
			t.Errorf("%s is in none of commandGroups", cmd.Name())
		}
	}
}

func TestEveryHelpTextHasAnExample(t *testing.T) {
	for queue := []*cobra.Command{rootCommand()}; len(queue) > 0; queue = append(queue[1:], queue[0].Commands()...) {
		if cmd := queue[0]; !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has the example %q", cmd.CommandPath(), cmd.Example)
		}
	}
}

func TestAMistypedSubcommandIsNamedBeforeItsFlags(t *testing.T) {
	root := rootCommand()
	root.SetArgs([]string{"keys", "remove", "prod/shop", "--server", "http://127.0.0.1:1"})
	if err := root.Execute(); err == nil || !strings.Contains(err.Error(), `unknown command "remove"`) || !strings.Contains(err.Error(), "keys delete") {
		t.Errorf("got %v", err)
	}
}
