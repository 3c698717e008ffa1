package core

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/namespace"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

const (
	defaultInterval  = time.Minute
	shortestInterval = 10 * time.Millisecond
)

// WatchOptions steer a [Watcher]. The zero value is the default.
type WatchOptions struct {
	// Interval is the time from one poll to the next. It defaults to a minute.
	Interval time.Duration
	// Maintain is as in [Root.Maintain], but max_duration bounds each run on a table.
	// It can have neither DryRun nor DeleteUnverified.
	Maintain MaintainOptions
	// Tables change those options for some tables. Where several match, the later ones win.
	Tables []TableSettings
	// Logger gets the events. It defaults to the engine's.
	Logger *slog.Logger
}

// TableSettings has options, as [MaintainOptions.Set] takes them, for the tables that match a pattern of [TableFilter].
type TableSettings struct {
	Pattern string
	Options map[string]string
}

var unwatchable = named("dry_run", "delete_unverified")

// DescribeWatchOptions lists every option that WatchOptions.Set takes.
func DescribeWatchOptions() []OptionInfo {
	interval := OptionInfo{Name: "interval", Type: OptionDuration, Default: "1m", Help: "Time from one look at the tables to the next."}
	return append([]OptionInfo{interval}, slices.DeleteFunc(DescribeMaintainOptions(), unwatchable)...)
}

// Set parses and checks interval, or an option of Maintain.
func (o *WatchOptions) Set(name, text string) error {
	if name != "interval" {
		return cmp.Or(o.Maintain.Set(name, text), o.Maintain.checkWatchable())
	}
	var interval *time.Duration
	if err := (option.Option{Value: option.Period(&interval)}).Set(name, text); err != nil {
		return err
	}
	o.Interval = *interval
	return checkInterval(o.Interval)
}

func checkInterval(interval time.Duration) error {
	if interval < shortestInterval {
		return errs.New(errs.Invalid, "interval must be at least %v, but is %v", shortestInterval, interval)
	}
	return nil
}

func (o *MaintainOptions) checkWatchable() error {
	switch {
	case o.DryRun:
		return errs.New(errs.Invalid, "watch has no dry_run: use that of maintain")
	case o.Cleanup.DeleteUnverified != nil && *o.Cleanup.DeleteUnverified:
		return errs.New(errs.Invalid, "watch cannot have delete_unverified, which would remove the files of a running writer")
	}
	return nil
}

// Check refuses the values that Set would, bad patterns, and options that contradict each other.
func (o *WatchOptions) Check() error {
	if err := cmp.Or(checkInterval(cmp.Or(o.Interval, defaultInterval)), o.Maintain.check(), o.Maintain.checkWatchable()); err != nil {
		return err
	}
	for _, settings := range o.Tables {
		options := o.Maintain
		if err := cmp.Or(namespace.Pattern(settings.Pattern).Check(), settings.apply(&options), options.check(), options.checkWatchable()); err != nil {
			return fmt.Errorf("for the tables %q: %w", settings.Pattern, err)
		}
	}
	return nil
}

func (s TableSettings) apply(options *MaintainOptions) error {
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		if name == numThreads || name == memoryLimit {
			return errs.New(errs.Invalid, "%s bounds all tables together, and cannot be set for some", name)
		} else if err := options.Set(name, s.Options[name]); err != nil {
			return err
		}
	}
	return nil
}

// forID takes checked options, and an id below a root. Tables that match no pattern share one result.
func (o *WatchOptions) forID(id []string) *MaintainOptions {
	options := &o.Maintain
	for _, settings := range o.Tables {
		if namespace.Pattern(settings.Pattern).Matches(id) {
			options = new(*options)
			_ = settings.apply(options)
		}
	}
	return options
}
