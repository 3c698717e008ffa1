package cli

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const watchHelp = `Maintain the tables under some roots as they change, until stopped.

ROOT is a table, a folder or a prefix of a bucket. With --namespace it is the id
of a database, and '[]' is the whole catalog. The options are those of maintain,
but --max-duration bounds each run on a table.

It keeps no state that it cannot rebuild, so it may be killed, and several may
watch one root. Events go to standard error, one a line.

Exit codes:
  0         stopped by a signal
  1         it could not listen
  2         usage error: a bad argument, option or config file`

func newWatch(out *console) *cobra.Command {
	command := &cobra.Command{
		Use:   "watch ROOT...",
		Short: "Maintain tables as they change, as a service",
		Long:  watchHelp,
		Example: `  lancecompact watch /data/lancedb --older-than 7d
  lancecompact watch s3://bucket/lake --exclude 'scratch/' --listen 9464
  lancecompact watch --config lancecompact.toml`,
	}
	command.Flags().SortFlags = false
	file := command.Flags().String("config", "", "A TOML `FILE` with roots, defaults and settings by pattern. Flags win over its defaults.")
	listen := command.Flags().String("listen", "", "Serve a status page, /metrics and /healthz at `[HOST:]PORT`. The default host is loopback.")
	logFormat := command.Flags().String("log-format", "", "The `FORMAT` of events: text or json. Default: text.")
	target := addTargetFlags(command, out)
	command.Args = func(*cobra.Command, []string) error { return target.readFlags() }
	flags := addFlagsFor(command, core.DescribeWatchOptions())
	command.SetFlagErrorFunc(suggestOption)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		defer errs.Recover(&err)
		command.SilenceUsage = true
		var config watchConfig
		if *file != "" {
			if config, err = readWatchConfig(*file); err != nil {
				return err
			}
		}
		config.listen, config.logFormat = cmp.Or(*listen, config.listen), cmp.Or(*logFormat, config.logFormat)
		if err := cmp.Or(flags.apply(config.options.Set), checkLogFormat(config.logFormat), config.addRoots(target, args)); err != nil {
			return err
		}
		if config.options.Logger = slog.New(slog.NewTextHandler(out.stderr, nil)); config.logFormat == "json" || out.json {
			config.options.Logger = slog.New(slog.NewJSONHandler(out.stderr, nil))
		}
		return watch(command.Context(), config)
	}
	return command
}

func checkLogFormat(format string) error {
	if !slices.Contains([]string{"", "text", "json"}, format) {
		return errs.New(errs.Invalid, "the log format must be text or json, but is %q", format)
	}
	return nil
}

// addRoots takes those of the command line, whose patterns and storage options add to those of the file's roots too.
func (c *watchConfig) addRoots(t *target, names []string) error {
	for _, name := range names {
		root := rootConfig{uri: name, impl: t.impl, properties: t.properties, storage: map[string]string{}}
		if t.impl != "" {
			var err error
			if root.database, err = parseID(name); err != nil {
				return err
			}
		}
		c.roots = append(c.roots, root)
	}
	for i := range c.roots {
		root := &c.roots[i]
		root.filter.Include, root.filter.Exclude = append(root.filter.Include, t.filter.Include...), append(root.filter.Exclude, t.filter.Exclude...)
		maps.Copy(root.storage, t.storage)
	}
	if len(c.roots) == 0 {
		return errs.New(errs.Invalid, "ROOT is missing: give one, or a --config file with [[roots]]")
	}
	return nil
}

func watch(ctx context.Context, config watchConfig) error {
	log := config.options.Logger
	var roots []*core.Root
	for _, each := range config.roots {
		root, err := each.open(func(message string) { log.Warn("warning", "warning", message) })
		if err != nil {
			return err
		}
		roots = append(roots, root)
	}
	watcher, err := core.NewWatcher(roots, config.options)
	if err != nil {
		return err
	}
	if config.listen != "" {
		stop, err := serveStatus(config.listen, watcher.Status, log)
		if err != nil {
			return err
		}
		defer stop()
	}
	return watcher.Run(ctx)
}
