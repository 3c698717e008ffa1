package cleanup

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

const (
	configPrefix = "lance.auto_cleanup."
	intervalKey  = configPrefix + "interval"
)

// configKeys maps stock Lance's keys to the options that they set.
var configKeys = [][2]string{
	{"older_than", "older_than"},
	{"retain_versions", "retain_versions"},
	{"referenced_branch", "clean_referenced_branches"},
	{"delete_rate_limit", "delete_rate_limit"},
}

// Auto cleans as the table's config asks, if that is due. It follows the last commit of a job that began at the version since.
func Auto(ctx context.Context, committed *table.Snapshot, since uint64, warn func(message string)) error {
	// A job with nothing to do gives back the version that it found.
	if committed.Version() <= since || !committed.IsOurs() || ctx.Value(withoutAuto{}) != nil {
		return nil
	}
	options, err := optionsIfDue(committed, since)
	if err != nil || options == nil {
		return err
	}
	// Readers are still on the version before, and stock Lance keeps it too.
	options.BeforeVersion = new(int64(committed.Version() - 1))
	_, err = Run(ctx, committed, *options, warn)
	return err
}

type withoutAuto struct{}

// WithoutAuto returns a context under which Auto does nothing, for a job that sees to the cleanup itself.
func WithoutAuto(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutAuto{}, true)
}

// optionsIfDue returns nil unless the interval divides a version after since, up to the snapshot's. Zero divides any.
func optionsIfDue(snapshot *table.Snapshot, since uint64) (*Options, error) {
	text, isSet := snapshot.Manifest.Config[intervalKey]
	if !isSet {
		return nil, nil
	}
	interval, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return nil, errs.New(errs.Invalid, "invalid value %q for the table's config key %s: it must be a whole number, 0 or more", text, intervalKey)
	}
	if interval != 0 && snapshot.Version()/interval == since/interval {
		return nil, nil
	}
	options, err := Options{}.Unattended(snapshot)
	if !options.selectsVersions() {
		options.OlderThan = new(time.Duration(0))
	}
	return &options, err
}

// Unattended returns the options for a cleanup that nobody watches. A tag is then no error, and unless the options
// select versions themselves, the table's config does, if it has automatic cleanup on.
func (o Options) Unattended(snapshot *table.Snapshot) (Options, error) {
	o.ErrorIfTaggedOldVersions = new(valueOr(o.ErrorIfTaggedOldVersions, false))
	if _, isOn := snapshot.Manifest.Config[intervalKey]; !isOn || o.selectsVersions() {
		return o, nil
	}
	var configured Options
	for _, names := range configKeys {
		key := configPrefix + names[0]
		if text, isSet := snapshot.Manifest.Config[key]; isSet {
			if err := configured.set(names[1], "the table's config key "+key, text); err != nil {
				return o, err
			}
		}
	}
	o.OlderThan, o.RetainVersions = configured.OlderThan, configured.RetainVersions
	o.CleanReferencedBranches = cmp.Or(o.CleanReferencedBranches, configured.CleanReferencedBranches)
	o.DeleteRateLimit = cmp.Or(o.DeleteRateLimit, configured.DeleteRateLimit)
	return o, nil
}
