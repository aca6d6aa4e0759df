package main

import (
	"context"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
	"github.com/cfgnode/configcenter/internal/serverlist"
	"github.com/cfgnode/configcenter/internal/terminal"
)

func init() { commands = append(commands, serversCommand, onlineCommand, timelineCommand) }

func serversCommand() *cobra.Command {
	servers := appCommand(&cobra.Command{
		Use: "servers ENV/APP", Short: "List, declare, import and retire servers", Args: cobra.ExactArgs(1),
		Example: "  configcenter servers prod/kafka",
	}, listServers)
	list := appCommand(&cobra.Command{
		Use: "list ENV/APP", Short: "List the servers and their states", Args: cobra.ExactArgs(1),
		Example: "  configcenter servers list prod/kafka --json",
	}, listServers)
	file := appCommand(&cobra.Command{
		Use: "file ENV/APP ID NAME", Short: "Print the file that a server should have now, byte for byte", Args: cobra.ExactArgs(3),
		Example: "  configcenter servers file prod/kafka 7 server.properties",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		return r.Download(ctx, restclient.Path(app, "servers", args[0], "files", args[1]), r.Out)
	})
	_ = file.Flags().MarkHidden("json") // the flag exists
	retire := appCommand(&cobra.Command{
		Use: "retire ENV/APP ID...", Short: "Remove servers and their nodes", Args: cobra.MinimumNArgs(2),
		Example: "  configcenter servers retire prod/kafka 7 8",
	}, func(ctx context.Context, r *remote, app model.AppID, ids []string) error {
		return r.change(ctx, http.MethodPost, restclient.Path(app, "servers", "retire"), rest.ServerIDs{IDs: ids}, "retired "+terminal.Count(len(ids), "server"))
	})
	servers.AddCommand(list, serversShowCommand(), file, serversDeclareCommand(), serversImportCommand(), retire)
	return servers
}

func listServers(ctx context.Context, r *remote, app model.AppID, _ []string) error {
	return show(ctx, r, restclient.Path(app, "servers"), r.Fleet)
}

func serversShowCommand() *cobra.Command {
	var reveal bool
	cmd := appCommand(&cobra.Command{
		Use: "show ENV/APP ID", Short: "Show what one server has and reports", Args: cobra.ExactArgs(2),
		Example: "  configcenter servers show prod/kafka 7",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		return show(ctx, r, restclient.Path(app, "servers", args[0])+restclient.Query("reveal", strconv.FormatBool(reveal)), r.Server)
	})
	cmd.Flags().BoolVar(&reveal, "reveal", false, "also show what is withheld as it may quote a secret; needs that right, and is audited")
	return cmd
}

func serversDeclareCommand() *cobra.Command {
	var facts model.Facts
	cmd := appCommand(&cobra.Command{
		Use: "declare ENV/APP ID", Short: "Declare a server, replacing all that was declared of it", Args: cobra.ExactArgs(2),
		Example: "  configcenter servers declare prod/kafka 7 --ip 192.0.2.7 --label zone=b",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		return r.change(ctx, http.MethodPut, restclient.Path(app, "servers", args[0]), facts, "declared server "+args[0])
	})
	cmd.Flags().StringVar(&facts.IP, "ip", "", "the server's `IP` address")
	cmd.Flags().StringVar(&facts.Hostname, "hostname", "", "the server's `HOSTNAME`")
	cmd.Flags().StringToStringVar(&facts.Labels, "label", nil, "a label, as `KEY=VALUE`; repeatable")
	return cmd
}

func serversImportCommand() *cobra.Command {
	var dryRun bool
	cmd := appCommand(&cobra.Command{
		Use: "import ENV/APP FILE", Short: "Declare the servers of a CSV file, and put their variables in the draft", Args: cobra.ExactArgs(2),
		Example: "  configcenter servers import prod/kafka brokers.csv --dry-run",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		csv, err := readLimited(args[0], serverlist.MaxSize)
		if err != nil {
			return err
		}
		path := restclient.Path(app, "servers", "import") + restclient.Query("dry_run", strconv.FormatBool(dryRun))
		return showReply(ctx, r, restclient.Request{Method: http.MethodPost, Path: path, Body: csv}, func(list rest.ImportList) {
			if r.Import(list.Changes); dryRun {
				r.Linef("dry run: nothing was changed")
			}
		})
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would change")
	return cmd
}

func onlineCommand() *cobra.Command {
	return appCommand(&cobra.Command{
		Use: "online ENV/APP", Short: "Show the lists of live servers that an app's templates follow", Args: cobra.ExactArgs(1),
		Example: "  configcenter online prod/nginx",
	}, func(ctx context.Context, r *remote, app model.AppID, _ []string) error {
		return show(ctx, r, restclient.Path(app, "online"), func(lists rest.OnlineLists) { r.OnlineLists(lists.Lists) })
	})
}

func timelineCommand() *cobra.Command {
	var at momentFlag
	var limit int
	cmd := appCommand(&cobra.Command{
		Use: "timeline ENV/APP SERVER", Short: "Show what a server was running at a moment, and before", Args: cobra.ExactArgs(2),
		Example: "  configcenter timeline prod/kafka 17 --at 03:12\n  configcenter timeline prod/kafka 17 --at '2031-05-01 03:12'",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		query := restclient.Query("at", at.String(), "limit", strconv.Itoa(limit))
		return show(ctx, r, restclient.Path(app, "servers", args[0], "timeline")+query, r.Timeline)
	})
	cmd.Flags().Var(&at, "at", "the moment: 03:12, 2h (ago), '2031-05-01 03:12' or 2031-05-01T03:12:00Z; now unless given")
	cmd.Flags().IntVar(&limit, "limit", 10, "list at most `N` periods")
	return cmd
}
