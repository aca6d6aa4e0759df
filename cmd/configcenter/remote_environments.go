package main

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
)

func init() { commands = append(commands, freezeCommand, unfreezeCommand, environmentsCommand) }

// freezePath is the route of the freeze of ENV/APP, or of a whole environment, written ENV or ENV/*.
func freezePath(target string) string {
	if id := model.AppID(target); id.Name() != "" && id != model.WholeEnv(id.Env()) {
		return restclient.Path(id, "freeze")
	}
	return restclient.Path("environments", model.AppID(target).Env(), "freeze")
}

func freezeCommand() *cobra.Command {
	var body rest.Reason
	cmd := remoteCommand(&cobra.Command{
		Use: "freeze ENV[/APP]", Short: "Stop the releases of an app or an environment; rollbacks still work", Args: cobra.ExactArgs(1),
		Example: "  configcenter freeze prod --reason 'Incident in zone b'",
	}, func(ctx context.Context, r *remote, args []string) error {
		return r.change(ctx, http.MethodPut, freezePath(args[0]), body, "froze "+args[0])
	})
	cmd.Flags().StringVarP(&body.Reason, "reason", "m", "", "the `REASON`, which each refused release shows; required")
	_ = cmd.MarkFlagRequired("reason") // the flag exists
	return cmd
}

func unfreezeCommand() *cobra.Command {
	return remoteCommand(&cobra.Command{
		Use: "unfreeze ENV[/APP]", Short: "Lift the freeze of an app or an environment", Args: cobra.ExactArgs(1),
		Example: "  configcenter unfreeze prod",
	}, func(ctx context.Context, r *remote, args []string) error {
		return r.change(ctx, http.MethodDelete, freezePath(args[0]), nil, "lifted the freeze of "+args[0])
	})
}

func environmentsCommand() *cobra.Command {
	list := remoteCommand(&cobra.Command{
		Use: "list", Short: "List the environments and their rules", Args: cobra.NoArgs, Example: "  configcenter environments list",
	}, func(ctx context.Context, r *remote, _ []string) error {
		return show(ctx, r, "/environments", func(list rest.EnvironmentList) { r.Environments(list.Environments) })
	})
	var required bool
	set := remoteCommand(&cobra.Command{
		Use: "set ENV", Short: "Change an environment's rules", Args: cobra.ExactArgs(1),
		Example: "  configcenter environments set prod --require-approval\n  configcenter environments set staging --require-approval=false",
	}, func(ctx context.Context, r *remote, args []string) error {
		return r.change(ctx, http.MethodPut, restclient.Path("environments", args[0]), rest.EnvironmentSettings{RequireApproval: &required}, "changed "+args[0])
	})
	set.Flags().BoolVar(&required, "require-approval", false, "each release needs a second person")
	set.MarkFlagsOneRequired("require-approval")
	return parentCommand("environments", "List environments and set their rules", list, set)
}
