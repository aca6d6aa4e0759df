package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cfgnode/configcenter/internal/folder"
	"github.com/cfgnode/configcenter/internal/model"
	"github.com/cfgnode/configcenter/internal/pipeline"
	"github.com/cfgnode/configcenter/internal/terminal"
)

func init() { commands = append(commands, pullCommand, planCommand, applyCommand) }

const treeHelp = `DIR is a tree laid out ENV/APP/FILE, or with --app one app's folder. Beside an app's files,
` + folder.ManifestName + ` holds its settings, file options and variables. Patterns such as 'prod/*'
select apps, and set their order.`

// treeCommand is remoteCommand for a command whose arguments are a folder and patterns.
func treeCommand(cmd *cobra.Command, run func(ctx context.Context, r *remote, tree folder.Tree, patterns []string) error) *cobra.Command {
	var only string
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.Flags().StringVar(&only, "app", "", "DIR is the folder of this one `ENV/APP`")
	return remoteCommand(cmd, func(ctx context.Context, r *remote, args []string) error {
		if only != "" {
			if err := model.AppID(only).Validate(); err != nil {
				return err
			}
		}
		return run(ctx, r, folder.Tree{Dir: args[0], Only: model.AppID(only)}, args[1:])
	})
}

func pullCommand() *cobra.Command {
	var overwrite bool
	cmd := treeCommand(&cobra.Command{
		Use: "pull DIR [ENV/APP...]", Short: "Write live releases to a folder",
		Long:    "Write the live release of each app to a folder. Secrets stay in the center.\n\n" + treeHelp,
		Example: "  configcenter pull config 'prod/*'\n  configcenter pull kafka --app prod/kafka",
	}, func(ctx context.Context, r *remote, tree folder.Tree, patterns []string) error {
		pulled, err := pipeline.Pull(ctx, r.Client, tree, patterns, overwrite)
		if len(pulled) > 0 {
			r.print(map[string]any{"apps": pulled}, func() {
				for _, app := range pulled {
					r.Linef("%s: release %d, %s changed, %s left in the center",
						app.App, app.Release, terminal.Count(len(app.Changed), "file"), terminal.Count(app.Secrets, "secret"))
				}
			})
		}
		return err
	})
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace and remove files in the folder that differ from the release")
	return cmd
}

func planTree(ctx context.Context, r *remote, tree folder.Tree, patterns []string) (pipeline.Plan, error) {
	apps, err := tree.Read(patterns)
	if err != nil {
		return pipeline.Plan{}, err
	}
	return pipeline.MakePlan(ctx, r.Client, apps)
}

func planCommand() *cobra.Command {
	var out string
	cmd := treeCommand(&cobra.Command{
		Use: "plan DIR [ENV/APP...]", Short: "Compare a folder with what is live, and change nothing",
		Long: "Render and check a folder for every server, and compare it with what is live.\n\n" + treeHelp +
			"\n\nExit codes:\n  0  no change\n  1  errors\n  2  changes",
		Example: "  configcenter plan config\n  configcenter plan config 'prod/*' --out plan.json",
	}, func(ctx context.Context, r *remote, tree folder.Tree, patterns []string) error {
		plan, err := planTree(ctx, r, tree, patterns)
		if err != nil {
			return err
		}
		r.print(plan, func() { plan.Print(r.Printer) })
		if err = plan.Err(); err == nil && out != "" {
			err = plan.Save(out)
		}
		if err == nil && plan.Changes() {
			return exitError{code: pipeline.ExitChanges}
		}
		return err
	})
	cmd.Flags().StringVar(&out, "out", "", "save the plan in this `FILE`, for apply --plan")
	return cmd
}

func applyCommand() *cobra.Command {
	var flags releaseFlags
	var saved string
	cmd := treeCommand(&cobra.Command{
		Use: "apply DIR [ENV/APP...]", Short: "Release a folder",
		Long: "Release each app whose folder differs from what is live, and apply its settings.\n" +
			"The draft's unreleased edits and the secrets in the center are left alone.\n\n" + treeHelp + "\n\n" + releaseHelp,
		Example: "  configcenter apply config --plan plan.json --wait\n" +
			"  configcenter apply config 'staging/*' 'prod/*' --stages '1 bake=1m, 10% bake=5m, 100%' --wait",
	}, func(ctx context.Context, r *remote, tree folder.Tree, patterns []string) error {
		plan, err := confirmedPlan(ctx, r, tree, patterns, saved, flags.request.Supersede)
		if err != nil {
			return err
		}
		if !r.asJSON {
			plan.Print(r.Printer)
		}
		pipeline.Describe(ctx, &flags.request, tree.Dir)
		outcomes, err := flags.releaser(r).Apply(ctx, plan, flags.request)
		if left := plan.Names()[len(outcomes):]; len(outcomes) > 0 && len(left) > 0 {
			defer r.progress().Linef("not applied: %s", strings.Join(left, ", "))
		}
		return cmp.Or(err, r.conclude(outcomes...))
	})
	flags.register(cmd.Flags())
	flags.registerProposal(cmd.Flags())
	cmd.Flags().StringVar(&saved, "plan", "", "refuse to do anything but what the saved plan in this `FILE` showed")
	return cmd
}

// confirmedPlan plans the tree, and holds the result against the plan saved in file, if there is one.
func confirmedPlan(ctx context.Context, r *remote, tree folder.Tree, patterns []string, file string, supersede bool) (pipeline.Plan, error) {
	if file == "" {
		return planTree(ctx, r, tree, patterns)
	}
	saved, err := pipeline.Load(file)
	if err != nil {
		return saved, err
	}
	if len(patterns) == 0 {
		patterns = saved.Names()
	}
	plan, err := planTree(ctx, r, tree, patterns)
	if err == nil {
		err = plan.Confirm(saved, supersede)
	}
	return plan, err
}
