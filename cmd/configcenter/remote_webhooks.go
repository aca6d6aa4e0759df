package main

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
)

func init() { commands = append(commands, webhooksCommand) }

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
