package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cfgnode/configcenter/internal/agent"
)

// exitKeptOld is the exit code of --once when the last good release is in place of the live one.
const exitKeptOld = 2

func init() { commands = append(commands, agentCommand) }

type agentFlags struct {
	config              agent.Config
	zookeeper           zookeeperFlags
	configFile, keyFile string
	once                bool
	timeout             time.Duration
}

func agentCommand() *cobra.Command {
	var a agentFlags
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Keep an app's files current on this server",
		Long: "Keep an app's files current on this server.\n\n" +
			"For each release the agent stages the files, runs --check on them, swaps them in, and runs\n" +
			"--reload and then --probe. If any step fails it puts the old files back and tells the console why.",
		Example: `  configcenter agent --zookeeper zk1:2181 --app prod/nginx --id web-1 --dir /etc/nginx \
    --check 'nginx -t -c "$CONFIGCENTER_STAGED/nginx.conf"' --reload 'nginx -s reload'
  configcenter agent --config /etc/configcenter/nginx.yaml --once`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.complete(cmd.Flags()); err != nil {
				return err
			}
			a.config.Client.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return a.run(cmd.Context())
		},
	}
	a.register(cmd.Flags())
	return cmd
}

func (a *agentFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	config, server := &a.config, &a.config.Client
	flags.StringVar(&a.configFile, "config", "", "a YAML `FILE` with destinations, and any of these flags")
	a.zookeeper.register(flags)
	flags.StringVar(&server.App, "app", "", "the app, as `ENV/APP`")
	flags.StringVar(&server.ServerID, "id", "", "this server's `ID` (default: the center assigns a number)")
	flags.StringVar(&server.IP, "ip", "", "this server's `IP` (default: the one that leads to ZooKeeper)")
	flags.StringVar(&server.Hostname, "hostname", "", "this server's `NAME` (default: the system's)")
	flags.StringToStringVar(&server.Labels, "label", nil, "a label of this server, as `K=V`; may be repeated")
	flags.StringVar(&server.Key, "app-key", "", "the app's `KEY`; other users can see a flag, so prefer CONFIGCENTER_APP_KEY")
	flags.StringVar(&a.keyFile, "app-key-file", "", "read the app's key from this `FILE`")
	flags.StringVar(&config.Dir, "dir", "", "write every file of the app into this `DIR`")
	flags.StringVar(&config.Defaults.Mode, "mode", "", "the files' octal `MODE` (default: keep it; 0644 for a new file)")
	flags.StringVar(&config.Defaults.Owner, "owner", "", "the files' `USER[:GROUP]` (default: keep it)")
	flags.BoolVar(&config.Defaults.InPlace, "in-place", false, "overwrite files instead of replacing them, as bind mounts need")
	flags.StringVar(&config.Check, "check", "", "a `CMD` that judges the candidate files in $CONFIGCENTER_STAGED")
	flags.StringVar(&config.Reload, "reload", "", "a `CMD` that makes the program read its files again")
	flags.StringVar(&config.Probe, "probe", "", "a `CMD` that passes once the program is healthy after a reload")
	flags.DurationVar(&config.CommandTimeout, "command-timeout", agent.DefaultCommandTimeout, "stop --check or --reload after this long")
	flags.DurationVar(&config.ProbeTimeout, "probe-timeout", agent.DefaultProbeTimeout, "repeat --probe for this long")
	flags.DurationVar(&config.ReloadWindow, "reload-window", 0, "delay each release by a random time of up to this long")
	flags.StringVar(&config.Drift, "drift", agent.DriftRepair, "what to do about a hand edit: `repair|report`")
	flags.DurationVar(&config.DriftInterval, "drift-interval", agent.DefaultDriftInterval, "look for hand edits this often")
	flags.StringVar(&server.CacheDir, "cache-dir", "", "keep the last good release in this `DIR` (default: the user's cache folder)")
	flags.DurationVar(&server.CacheAfter, "cache-after", 3*time.Second, "start from the cache when ZooKeeper has not answered for this long")
	flags.DurationVar(&server.SessionTimeout, "session-timeout", 10*time.Second, "how long a dead agent stays online")
	flags.BoolVar(&a.once, "once", false, "put the files in place and exit; with code 2 if the last good ones stand in for refused ones")
	flags.DurationVar(&a.timeout, "timeout", 2*time.Minute, "with --once, give up after this long")
}

// complete takes from the config file what the flags and the environment left out.
func (a *agentFlags) complete(flags *pflag.FlagSet) (err error) {
	if a.configFile != "" {
		err := agent.ReadConfigFile(a.configFile, &a.config, func(name, value string) error {
			flag := flags.Lookup(name)
			switch {
			case flag == nil || name == "config" || name == "help" || name == "label":
				return fmt.Errorf("there is no setting %q: use files, labels, or a flag's name without its dashes in front", name)
			case flag.Changed || value == "":
				return nil
			}
			return flags.Set(name, value)
		})
		if err != nil {
			return err
		}
	}
	server := &a.config.Client
	if server.ZooKeeper = a.zookeeper.address; server.ZooKeeper == "" || server.App == "" {
		return errors.New("give --zookeeper HOST:PORT and --app ENV/APP")
	}
	if a.keyFile != "" {
		if server.Key != "" {
			return errors.New("give the app's key once: with --app-key or with --app-key-file")
		}
		key, err := os.ReadFile(a.keyFile)
		if err != nil {
			return fmt.Errorf("--app-key-file: %w", err)
		}
		if server.Key = strings.Trim(string(key), "\ufeff \t\r\n"); server.Key == "" {
			return fmt.Errorf("--app-key-file: %s is empty", a.keyFile)
		}
	}
	server.TLS, err = a.zookeeper.tlsConfig()
	return err
}

func (a *agentFlags) run(ctx context.Context) (err error) {
	running, err := agent.Open(a.config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	if !a.once {
		return running.Run(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	if err = running.Once(ctx); errors.Is(err, agent.ErrKeptOld) {
		return exitError{exitKeptOld, err}
	} else if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no release was in place within --timeout %v: %w", a.timeout, err)
	}
	return err
}
