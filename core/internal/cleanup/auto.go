package cleanup

import (
	"cmp"
	"context"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Auto cleans as the table's config asks, if that is due. It follows the last commit of a job that began at the version since.
func Auto(ctx context.Context, committed *table.Snapshot, since uint64, warn func(message string)) error {
	// A job with nothing to do gives back the version that it found.
	if committed.Version() <= since || !committed.IsOurs() {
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

// AfterCommit is Auto for a commit that has landed, so that a failure is only a warning.
func AfterCommit(ctx context.Context, committed *table.Snapshot, since uint64, warn func(message string)) {
	if err := Auto(ctx, committed, since, warn); err != nil {
		warn("the commit succeeded, but the automatic cleanup after it failed: " + err.Error())
	}
}

// optionsIfDue returns nil unless the config asks for a cleanup at a version after since, up to the snapshot's.
func optionsIfDue(snapshot *table.Snapshot, since uint64) (*Options, error) {
	if !config(snapshot.Manifest.Config).isDue(since, snapshot.Version()) {
		return nil, nil
	}
	options, err := Unattended(snapshot, Options{})
	if !options.selectsVersions() {
		options.OlderThan = new(time.Duration(0))
	}
	return &options, err
}

// Unattended returns the options for a cleanup that nobody watches, or ErrConfig. A tag is then no error, and unless
// the options select versions themselves, the table's config does.
func Unattended(snapshot *table.Snapshot, o Options) (Options, error) {
	settings := config(snapshot.Manifest.Config)
	configured, err := settings.options()
	o.ErrorIfTaggedOldVersions = new(valueOr(o.ErrorIfTaggedOldVersions, false))
	o.DeleteRateLimit = cmp.Or(o.DeleteRateLimit, configured.DeleteRateLimit)
	o.DeleteConcurrency = cmp.Or(o.DeleteConcurrency, configured.DeleteConcurrency)
	if err != nil || o.selectsVersions() {
		return o, err
	}
	o.OlderThan, o.RetainVersions, o.Policy = configured.OlderThan, configured.RetainVersions, configured.Policy
	o.KeepOne, o.KeepOneOlderThan, o.OverrideTableRetention = configured.KeepOne, configured.KeepOneOlderThan, nil
	if settings.isOn() {
		o.CleanReferencedBranches = cmp.Or(o.CleanReferencedBranches, configured.CleanReferencedBranches)
	} else {
		// Settings that are switched off may keep more than the default does, but never less.
		o.leastAge = defaultAge
	}
	return o, nil
}
