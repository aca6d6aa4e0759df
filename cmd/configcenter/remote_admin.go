package main

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
	"github.com/cfgnode/configcenter/internal/terminal"
)

func init() {
	commands = append(commands, freezeCommand, unfreezeCommand, environmentsCommand, mirrorsCommand, webhooksCommand)
}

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

func mirrorsCommand() *cobra.Command {
	list := appCommand(&cobra.Command{
		Use: "list ENV/APP", Short: "List an app's mirrors", Args: cobra.ExactArgs(1), Example: "  configcenter mirrors list prod/legacy",
	}, func(ctx context.Context, r *remote, app model.AppID, _ []string) error {
		return show(ctx, r, restclient.Path(app, "mirrors"), func(list rest.MirrorList) {
			terminal.Table(r.Printer, "PATH FILE", list.Mirrors, func(mirror model.Mirror) []any { return []any{mirror.Path, mirror.File} })
		})
	})
	set := appCommand(&cobra.Command{
		Use: "set ENV/APP PATH NAME", Short: "Keep the file NAME at a ZooKeeper path", Args: cobra.ExactArgs(3),
		Example: "  configcenter mirrors set prod/legacy /cfg_node app.properties",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		mirror := model.Mirror{Path: args[0], File: args[1]}
		return r.change(ctx, http.MethodPut, restclient.Path(app, "mirrors"), mirror, "mirroring "+mirror.File+" to "+mirror.Path)
	})
	remove := appCommand(&cobra.Command{
		Use: "delete ENV/APP PATH", Short: "Stop updating a path, which keeps its last content", Args: cobra.ExactArgs(2),
		Example: "  configcenter mirrors delete prod/legacy /cfg_node",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		return r.change(ctx, http.MethodDelete, restclient.Path(app, "mirrors")+restclient.Query("path", args[0]), nil, "no longer updating "+args[0])
	})
	return parentCommand("mirrors", "Mirror files to fixed ZooKeeper paths", list, set, remove)
}

func webhooksCommand() *cobra.Command {
	list := remoteCommand(&cobra.Command{
		Use: "list", Short: "List the webhooks and how their deliveries go", Args: cobra.NoArgs, Example: "  configcenter webhooks list",
	}, func(ctx context.Context, r *remote, _ []string) error {
		return show(ctx, r, "/webhooks", func(list rest.WebhookList) { r.Webhooks(list.Webhooks) })
	})
	remove := remoteCommand(&cobra.Command{
		Use: "delete NAME", Short: "Delete a webhook", Args: cobra.ExactArgs(1), Example: "  configcenter webhooks delete chat",
	}, func(ctx context.Context, r *remote, args []string) error {
		return r.change(ctx, http.MethodDelete, restclient.Path("webhooks", args[0]), nil, "deleted webhook "+args[0])
	})
	return parentCommand("webhooks", "Send news of releases, failures and approvals", list, webhooksSetCommand(), remove)
}

func webhooksSetCommand() *cobra.Command {
	var spec model.WebhookSpec
	var topics []string
	cmd := remoteCommand(&cobra.Command{
		Use: "set NAME URL", Short: "Create or change a webhook", Args: cobra.ExactArgs(2),
		Example: "  configcenter webhooks set chat https://hooks.example.com/config --apps 'prod/*' --topics failure,approval",
	}, func(ctx context.Context, r *remote, args []string) error {
		spec.URL = args[1]
		for _, topic := range topics {
			spec.Topics = append(spec.Topics, model.Topic(topic))
		}
		request := restclient.Request{Method: http.MethodPut, Path: restclient.Path("webhooks", args[0]), Body: spec}
		return showReply(ctx, r, request, func(saved rest.SavedWebhook) {
			if r.Linef("saved webhook %s", args[0]); saved.Secret != "" {
				r.Linef("signing secret, shown only now: %s", saved.Secret)
			}
		})
	})
	cmd.Flags().StringVar(&spec.Pattern, "apps", "", "only the apps that match this `PATTERN`")
	cmd.Flags().StringSliceVar(&topics, "topics", nil, "only these `TOPICS`: release, failure, approval")
	return cmd
}
