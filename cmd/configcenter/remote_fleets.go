package main

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
	"github.com/cfgnode/configcenter/internal/terminal"
)

func init() {
	commands = append(commands, overridesCommand, onlineCommand, timelineCommand, promoteCommand, compareCommand)
}

func overridesCommand() *cobra.Command {
	list := appCommand(&cobra.Command{
		Use: "list ENV/APP", Short: "List the overrides in force", Args: cobra.ExactArgs(1), Example: "  configcenter overrides list prod/shop",
	}, func(ctx context.Context, r *remote, app model.AppID, _ []string) error {
		return show(ctx, r, restclient.Path(app, "overrides"), func(list rest.OverrideList) { r.Overrides(list.Overrides) })
	})
	var flags variableFlags
	end := appCommand(&cobra.Command{
		Use: "end ENV/APP NAME", Short: "End an override before its time", Args: cobra.ExactArgs(2),
		Example: "  configcenter overrides end prod/shop log_level --scope server:17",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		return r.change(ctx, http.MethodDelete, overridePath(app, args[0], flags.scope), nil, "ended the override of "+args[0])
	})
	flags.registerScope(end.Flags())
	return parentCommand("overrides", "Change a variable for a while, with no release", list, overrideSetCommand(), end)
}

func overridePath(app model.AppID, name, scope string) string {
	return restclient.Path(app, "overrides", name) + restclient.Query("scope", scope)
}

func overrideSetCommand() *cobra.Command {
	var flags variableFlags
	var request model.OverrideRequest
	cmd := appCommand(&cobra.Command{
		Use: "set ENV/APP NAME[=VALUE]", Short: "Override a variable at once; it reverts by itself", Args: cobra.ExactArgs(2),
		Long:    "Override a variable at once; it reverts by itself. A NAME alone takes its value from standard input, as a secret's should.",
		Example: "  configcenter overrides set prod/shop log_level=debug --scope server:17 --for 30m -m 'Slow checkouts'",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		variables, err := flags.parse(args, r.cmd.InOrStdin())
		if err != nil {
			return err
		}
		request.Value = variables[0].Value
		return showReply(ctx, r, restclient.Request{Method: http.MethodPut, Path: overridePath(app, variables[0].Name, flags.scope), Body: request},
			func(set model.Override) {
				r.Linef("%s is overridden for %s until %s", set.Name, set.Scope, terminal.Time(set.ExpiresAt))
			})
	})
	flags.registerScope(cmd.Flags())
	flags.registerText(cmd.Flags())
	cmd.Flags().StringVarP(&request.Reason, "reason", "m", "", "the `REASON`, which the app's pages show; required")
	_ = cmd.MarkFlagRequired("reason") // the flag exists
	cmd.Flags().TextVar(&request.For, "for", model.Duration(model.DefaultOverrideTime), "revert after this `DURATION`, at most 7d")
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

func compareCommand() *cobra.Command {
	return remoteCommand(&cobra.Command{
		Use: "compare FROM TO", Short: "Compare the live releases of two environments", Args: cobra.ExactArgs(2),
		Example: "  configcenter compare staging prod",
	}, func(ctx context.Context, r *remote, args []string) error {
		path := restclient.Path("environments", args[1], "compare") + restclient.Query("from", args[0])
		return show(ctx, r, path, func(list rest.DifferenceList) { r.Differences(list.Apps) })
	})
}

func promoteCommand() *cobra.Command {
	var request model.PromotionRequest
	var dryRun bool
	cmd := appCommand(&cobra.Command{
		Use: "promote ENV/APP TO [NAME...]", Short: "Copy a release's files into the app's draft in another environment", Args: cobra.MinimumNArgs(2),
		Long: "Copy the named files of a release, or all, into the draft of the same app in environment TO. Its variables stay,\n" +
			"and so does a file that only the draft has, unless it is named. Nothing is released.",
		Example: "  configcenter promote staging/kafka prod --dry-run\n  configcenter promote staging/kafka prod server.properties --release 12",
	}, func(ctx context.Context, r *remote, from model.AppID, args []string) error {
		to := model.NewAppID(args[0], from.Name())
		if err := model.CheckEnv(args[0]); err != nil {
			return err
		}
		path := restclient.Path(to, "promotion")
		promotion, err := restclient.Get[model.Promotion](ctx, r.Client, path+restclient.Query("from", from.Env(), "release", strconv.Itoa(request.Release)))
		if err != nil {
			return err
		}
		if dryRun || !r.asJSON {
			r.print(promotion, func() { r.Promotion(promotion) })
		}
		if dryRun {
			return nil
		}
		request.From, request.Release, request.Files, request.Digest = from.Env(), promotion.Release, args[1:], promotion.Digest
		return showReply(ctx, r, restclient.Request{Method: http.MethodPost, Path: path, Body: request}, func(list rest.PromotedList) {
			r.Linef("changed %s in the draft of %s  %s", terminal.Count(len(list.Files), "file"), to, strings.Join(list.Files, " "))
		})
	})
	cmd.Flags().IntVar(&request.Release, "release", 0, "copy from the release with this `NUMBER` in place of the live one")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the differences")
	return cmd
}
