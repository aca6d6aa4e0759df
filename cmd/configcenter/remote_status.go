package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/rest"
	"github.com/cfgnode/configcenter/internal/restclient"
)

func init() { commands = append(commands, statusCommand, historyCommand, diffCommand, auditCommand) }

func statusCommand() *cobra.Command {
	return remoteCommand(&cobra.Command{
		Use: "status [ENV/APP]", Short: "Show every app at a glance, or one app with its servers", Args: cobra.MaximumNArgs(1),
		Example: "  configcenter status\n  configcenter status prod/kafka --json",
	}, func(ctx context.Context, r *remote, args []string) error {
		if len(args) == 0 {
			return listApps(ctx, r, args)
		}
		id := model.AppID(args[0])
		if err := id.Validate(); err != nil {
			return err
		}
		app, err := restclient.Get[model.AppSummary](ctx, r.Client, restclient.Path(id))
		if err != nil {
			return err
		}
		fleet, err := restclient.Get[model.Fleet](ctx, r.Client, restclient.Path(id, "servers"))
		if err != nil {
			return err
		}
		r.print(map[string]any{"app": app, "fleet": fleet}, func() {
			r.Apps([]model.AppSummary{app})
			r.Linef("")
			r.Fleet(fleet)
			if len(app.Overrides) > 0 {
				r.Linef("")
				r.Overrides(app.Overrides)
			}
		})
		return nil
	})
}

func historyCommand() *cobra.Command {
	var before, limit int
	cmd := appCommand(&cobra.Command{
		Use: "history ENV/APP [RELEASE]", Short: "List an app's releases, or show what one changed", Args: cobra.RangeArgs(1, 2),
		Example: "  configcenter history prod/kafka\n  configcenter history prod/kafka 12",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		if len(args) == 0 {
			query := restclient.Query("before", strconv.Itoa(before), "limit", strconv.Itoa(limit))
			return show(ctx, r, restclient.Path(app, "releases")+query, func(list rest.ReleaseList) { r.Releases(list.Releases) })
		}
		return show(ctx, r, restclient.Path(app, "releases", args[0]), func(release model.ReleaseDetail) {
			r.Releases([]model.ReleaseSummary{release.ReleaseSummary})
			r.Changes(release.Changes)
		})
	})
	cmd.Flags().IntVar(&before, "before", 0, "list only releases below this `NUMBER`")
	cmd.Flags().IntVar(&limit, "limit", 20, "list at most `N` releases")
	return cmd
}

func diffCommand() *cobra.Command {
	var server string
	cmd := appCommand(&cobra.Command{
		Use: "diff ENV/APP [FROM] [TO]", Short: "Compare two releases, or a release with the draft", Args: cobra.RangeArgs(1, 3),
		Long:    "Compare two versions of an app. Each is a release's number, live or draft. FROM is live and TO is draft unless given.",
		Example: "  configcenter diff prod/kafka\n  configcenter diff prod/kafka 11 12 --server-id 7",
	}, func(ctx context.Context, r *remote, app model.AppID, args []string) error {
		args = append(args, "", "")
		query := restclient.Query("from", args[0], "to", args[1], "server", server)
		return show(ctx, r, restclient.Path(app, "compare")+query, func(changes model.Changes) {
			if r.Changes(changes); changes.Empty() {
				r.Linef("no difference")
			}
		})
	})
	cmd.Flags().StringVar(&server, "server-id", "", "compare the files as the server with this `ID` gets them")
	return cmd
}

// auditSubcommands holds the constructors of audit's subcommands.
var auditSubcommands []func() *cobra.Command

func auditCommand() *cobra.Command {
	var filter auditFilterFlags
	var before, limit int
	cmd := remoteCommand(&cobra.Command{
		Use: "audit [RECORD]", Short: "List audit records, or show what one changed", Args: cobra.MaximumNArgs(1),
		Example: "  configcenter audit --app prod/kafka --action release --since 7d\n  configcenter audit 118",
	}, func(ctx context.Context, r *remote, args []string) error {
		if len(args) == 1 {
			number, err := parseNumber("an audit record", args[0])
			if err != nil {
				return err
			}
			return show(ctx, r, restclient.Path("audit", number), r.Event)
		}
		query := restclient.Query(append(filter.pairs(), "before", strconv.Itoa(before), "limit", strconv.Itoa(limit))...)
		return show(ctx, r, "/audit"+query, func(page model.EventPage) {
			if r.Events(page.Events); page.Next != 0 {
				r.progress().Linef("for older records add --before %d", page.Next)
			}
		})
	})
	filter.register(cmd.Flags())
	cmd.Flags().IntVar(&before, "before", 0, "only records below this `NUMBER`")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N` records")
	for _, subcommand := range auditSubcommands {
		cmd.AddCommand(subcommand())
	}
	return cmd
}

// auditFilterFlags select audit records.
type auditFilterFlags struct {
	app, actor, action string
	since, until       momentFlag
}

func (f *auditFilterFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.app, "app", "", "only records of this `ENV/APP`, environment, or pattern such as */shop")
	flags.StringVar(&f.actor, "actor", "", "only records by this `NAME`; a person's include those of their tokens")
	flags.StringVar(&f.action, "action", "", "only this `ACTION`, such as release.create, or its noun alone")
	flags.Var(&f.since, "since", "only records from this time: 2h or 7d ago, 2031-05-01, or 2031-05-01T09:00:00Z")
	flags.Var(&f.until, "until", "only records before this time")
}

func (f *auditFilterFlags) pairs() []string {
	return []string{"app", f.app, "actor", f.actor, "action", f.action, "since", f.since.String(), "until", f.until.String()}
}

// momentFlag is a time in RFC 3339, given so, as a local date or time, or as how long ago.
type momentFlag string

func (m *momentFlag) String() string { return string(*m) }
func (m *momentFlag) Type() string   { return "TIME" }

func (m *momentFlag) Set(text string) error {
	moment, err := time.Parse(time.RFC3339, text)
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if err != nil {
			moment, err = time.ParseInLocation(layout, text, time.Local)
		}
	}
	if clock, notClock := time.Parse("15:04", text); notClock == nil { // the last time that the clock showed it
		now := time.Now()
		if moment, err = time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, time.Local), nil; moment.After(now) {
			moment = moment.AddDate(0, 0, -1)
		}
	}
	if err != nil {
		var ago model.Duration
		if ago.UnmarshalText([]byte(text)) != nil {
			return errors.New("write 2h, 7d, 03:12, 2031-05-01 or 2031-05-01T09:00:00Z")
		}
		moment = time.Now().Add(-time.Duration(ago))
	}
	*m = momentFlag(moment.Format(time.RFC3339Nano))
	return nil
}
