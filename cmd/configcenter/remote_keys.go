package main

import (
	"context"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/restclient"
	"github.com/cfgnode/configcenter/internal/terminal"
)

func init() { commands = append(commands, keysCommand) }

func keysCommand() *cobra.Command {
	list := appCommand(&cobra.Command{
		Use: "list ENV/APP", Short: "List an app's keys, and how many servers present each", Args: cobra.ExactArgs(1),
		Example: "  configcenter keys list prod/shop",
	}, listKeys)
	add := appCommand(&cobra.Command{
		Use: "add ENV/APP", Aliases: []string{"rotate"}, Short: "Give an app a key, or start rotating to a new one", Args: cobra.ExactArgs(1),
		Long: "Give an app a key, or start rotating to a new one.\n\n" +
			"The first key locks out every server that lacks it. With a second, both work until\n" +
			"every server presents the new one. Standard output holds the key and nothing else.",
		Example: "  configcenter keys add prod/shop > shop.key",
	}, addKey)
	remove := appCommand(&cobra.Command{
		Use: "delete ENV/APP ID", Short: "Delete a key, which locks out the servers that present it", Args: cobra.ExactArgs(2),
		Example: "  configcenter keys delete prod/shop 3fa85f6457b2",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		return r.change(ctx, http.MethodDelete, restclient.Path(app, "keys", args[0]), nil, "deleted key "+args[0])
	})
	return parentCommand("keys", "Manage the keys that an app's servers present", list, add, remove)
}

func listKeys(ctx context.Context, r *remote, app model.AppID, _ []string) error {
	return show(ctx, r, restclient.Path(app, "keys"), func(usage model.AppKeys) {
		if len(usage.Keys) == 0 {
			r.Linef("%s has no key: it is open to whoever reaches ZooKeeper", app)
			return
		}
		terminal.Table(r.Printer, "ID CREATED SERVERS", usage.Keys, func(key model.KeyUse) []any {
			return []any{key.ID, terminal.Time(key.CreatedAt), key.Servers}
		})
		if len(usage.Waiting) > 0 {
			r.Linef("the rotation waits for %s: %s", terminal.Count(len(usage.Waiting), "server"), strings.Join(usage.Waiting, ", "))
		}
	})
}

func addKey(ctx context.Context, r *remote, app model.AppID, _ []string) error {
	return showReply(ctx, r, restclient.Request{Method: http.MethodPost, Path: restclient.Path(app, "keys")}, func(made model.NewAppKey) {
		r.progress().Linef("added key %s, which is shown only now", made.ID)
		if !made.InForce {
			r.progress().Linef("it takes effect once a center has written it to ZooKeeper")
		}
		r.Linef("%s", made.Key)
	})
}
