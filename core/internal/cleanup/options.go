// Package cleanup removes a table's old versions, and the files that no kept version needs.
package cleanup

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

// Options steer a cleanup. A version is removed only if it meets every selector that is set: OlderThan,
// RetainVersions, Versions, BeforeVersion, BeforeTimestampMillis and Policy. KeepOne also thins the versions that
// are too young for OlderThan and BeforeTimestampMillis. With none of these, OlderThan is 14 days.
type Options struct {
	// OlderThan selects the versions that were committed more than this long ago.
	OlderThan *time.Duration
	// RetainVersions selects all but this many of the newest versions.
	RetainVersions *int64
	// Versions selects these, unless it is nil.
	Versions []uint64
	// BeforeVersion selects the versions below it.
	BeforeVersion *int64
	// BeforeTimestampMillis selects the versions committed before this time, counted from the Unix epoch.
	BeforeTimestampMillis *int64
	// KeepOne selects all but the newest version in each interval of this length, counted from the Unix epoch. It does
	// so among those that are KeepOneOlderThan older than the latest commit. That is at least two days, the default.
	KeepOne, KeepOneOlderThan *time.Duration
	// Policy selects by rules, in order of rising age, unless it is nil. It stands in place of OlderThan,
	// BeforeTimestampMillis and KeepOne.
	Policy []Rule

	// DeleteUnverified also removes files that no version names and that are under seven days old.
	// Those may be a running writer's, so it is safe only while nobody writes.
	DeleteUnverified *bool
	// ErrorIfTaggedOldVersions, true by default, refuses the cleanup if it selects a tagged version.
	// A tagged version stays either way.
	ErrorIfTaggedOldVersions *bool
	// OverrideTableRetention, unless it is false, lets the selectors remove what the table's config would keep.
	OverrideTableRetention *bool
	// CleanReferencedBranches first cleans each branch that holds a selected version, by the branch's own
	// lance.auto_cleanup config.
	CleanReferencedBranches *bool
	// DeleteRateLimit is the most delete requests in a second.
	DeleteRateLimit *int64
	// DeleteConcurrency is the most delete requests at once.
	DeleteConcurrency *int64

	// IncludeFiles has a dry run list the files, and MaxFiles, 1000 by default, bounds that list.
	IncludeFiles *bool
	MaxFiles     *int64

	// BareOlderThan says that OlderThan was given as a number with no unit.
	BareOlderThan bool
	// leastAge spares younger versions, whatever selects them.
	leastAge time.Duration
	// retention is the table's own. Unless it is nil, it must select a version too.
	retention *Options
}

const (
	day             = 24 * time.Hour
	defaultAge      = 14 * day
	defaultMaxFiles = 1000
)

func (o *Options) all() option.List {
	return option.List{
		{Name: "older_than", Value: option.Period(&o.OlderThan),
			Help: "Remove versions older than this, such as 7d or 12h. Default, if nothing else selects: 14d."},
		{Name: "retain_versions", Value: option.Count(&o.RetainVersions, 1, math.MaxInt64),
			Help: "Keep this many of the newest versions."},
		{Name: "versions", Value: option.IDs(&o.Versions, "version", false),
			Help: "Remove only these versions."},
		{Name: "before_version", Value: option.Count(&o.BeforeVersion, 0, math.MaxInt64),
			Help: "Remove only versions below this one."},
		{Name: "before_timestamp_millis", Value: option.Count(&o.BeforeTimestampMillis, math.MinInt64, math.MaxInt64),
			Help: "Remove only versions from before this Unix time in milliseconds."},
		{Name: "keep_one", Value: option.Time(&o.KeepOne, time.Nanosecond),
			Help: "Thin old versions to one in each interval of this length, such as 1d. older_than still removes all."},
		{Name: "keep_one_older_than", Value: option.Time(&o.KeepOneOlderThan, leastThinningAge),
			Help: "Thin only versions this much older than the latest. Default, and the least: 2d."},
		{Name: "policy", Value: rulesValue(&o.Policy),
			Help: `Remove by retention rules, such as {"rules": [{"type": "remove_all", "older_than": "30d"}]}.`},
		{Name: "delete_unverified", Default: "false", Value: option.Flag(&o.DeleteUnverified),
			Help: "Also remove young files that no version names. Unsafe beside any writer."},
		{Name: "error_if_tagged_old_versions", Default: "true", Value: option.Flag(&o.ErrorIfTaggedOldVersions),
			Help: "Fail if a selected version has a tag. It stays either way."},
		{Name: "override_table_retention", Value: option.Flag(&o.OverrideTableRetention),
			Help: "Remove what the table's lance.auto_cleanup.* config would keep. Default: true for a table, false under a root."},
		{Name: "clean_referenced_branches", Default: "false", Value: option.Flag(&o.CleanReferencedBranches),
			Help: "First clean the branches that hold selected versions, by their own config."},
		{Name: "delete_rate_limit", Value: option.Count(&o.DeleteRateLimit, 1, math.MaxInt64),
			Help: "Most delete requests in a second."},
		{Name: "delete_concurrency", Value: option.Count(&o.DeleteConcurrency, 1, math.MaxInt64),
			Help: "Most delete requests at once. Default: 8, or 64 on an object store."},
		{Name: "include_files", Default: "false", Value: option.Flag(&o.IncludeFiles),
			Help: "In a dry run, list the files."},
		{Name: "max_files", Default: strconv.Itoa(defaultMaxFiles), Value: option.Count(&o.MaxFiles, 1, math.MaxInt64),
			Help: "Most files that a dry run lists."},
	}
}

// Describe lists every option, the most used first.
func Describe() []option.Info { return new(Options).all().Describe(false) }

// Set parses and checks one option, given by its name. If it fails, the options are as they were.
func (o *Options) Set(name, text string) error { return o.set(name, name, text) }

func (o *Options) set(name, origin, text string) error {
	found, err := o.all().Find("cleanup", name)
	if err != nil {
		return err
	}
	if err = found.Set(origin, text); err == nil && name == "older_than" {
		o.BareOlderThan = option.IsBareNumber(text)
	}
	return err
}

// Check refuses the values that Set would, and selectors that contradict each other.
func (o *Options) Check() error {
	switch {
	case o.Policy != nil && (o.selectsByAge() || o.KeepOne != nil):
		return errs.New(errs.Invalid, "policy cannot be combined with older_than or keep_one, nor with before_timestamp_millis")
	case o.KeepOneOlderThan != nil && o.KeepOne == nil:
		return errs.New(errs.Invalid, "keep_one_older_than needs keep_one")
	}
	return o.all().CopyTo(new(Options).all())
}

// WarnOfBareAge warns if older_than was given with no unit, since people who write 7 often mean days.
func WarnOfBareAge(o Options, warn func(message string)) {
	if o.OlderThan != nil && o.BareOlderThan {
		number := strconv.FormatFloat(o.OlderThan.Seconds(), 'f', -1, 64)
		warn(fmt.Sprintf("older_than is %[1]s with no unit, which means %[1]s seconds: write %[1]sd for days, or %[1]ss for seconds", number))
	}
}

// UnmarshalJSON passes each member of an object to Set. A null leaves its option alone.
func (o *Options) UnmarshalJSON(data []byte) error { return option.SetEach(data, o.Set) }

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
