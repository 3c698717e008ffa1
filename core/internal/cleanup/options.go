// Package cleanup removes a table's old versions, and the files that no kept version needs.
package cleanup

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Options steer a cleanup. A version is removed only if it meets every selector that is set: OlderThan,
// RetainVersions, Versions, BeforeVersion and BeforeTimestampMillis. With none, OlderThan is 14 days.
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

	// DeleteUnverified also removes files that no version names and that are under seven days old.
	// Those may be a running writer's, so it is safe only while nobody writes.
	DeleteUnverified *bool
	// ErrorIfTaggedOldVersions, true by default, refuses the cleanup if it selects a tagged version.
	// A tagged version stays either way.
	ErrorIfTaggedOldVersions *bool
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
}

// Option describes one option. Its Type is that of a compaction's options.
type Option struct {
	Name, Type, Default, Help string

	parse func(text string) error
	// check is nil if every value of the field's type will do.
	check func() error
}

const (
	defaultAge      = 14 * day
	defaultMaxFiles = 1000
)

func (o *Options) all() []Option {
	return []Option{
		age(&o.OlderThan, "older_than", "Remove versions older than this, such as 7d or 12h. Default, if nothing else selects: 14d."),
		count(&o.RetainVersions, 1, "retain_versions", "", "Keep this many of the newest versions."),
		versionList(&o.Versions, "versions", "Remove only these versions."),
		count(&o.BeforeVersion, 0, "before_version", "", "Remove only versions below this one."),
		count(&o.BeforeTimestampMillis, math.MinInt64, "before_timestamp_millis", "", "Remove only versions from before this Unix time in milliseconds."),
		flag(&o.DeleteUnverified, "delete_unverified", "false", "Also remove young files that no version names. Unsafe beside any writer."),
		flag(&o.ErrorIfTaggedOldVersions, "error_if_tagged_old_versions", "true", "Fail if a selected version has a tag. It stays either way."),
		flag(&o.CleanReferencedBranches, "clean_referenced_branches", "false", "First clean the branches that hold selected versions, by their own config."),
		count(&o.DeleteRateLimit, 1, "delete_rate_limit", "", "Most delete requests in a second."),
		count(&o.DeleteConcurrency, 1, "delete_concurrency", "", "Most delete requests at once."),
		flag(&o.IncludeFiles, "include_files", "false", "In a dry run, list the files."),
		count(&o.MaxFiles, 1, "max_files", strconv.Itoa(defaultMaxFiles), "Most files that a dry run lists."),
	}
}

// Describe lists every option, the most used first.
func Describe() []Option { return new(Options).all() }

func age(field **time.Duration, name, help string) Option {
	return Option{Name: name, Type: "duration", Help: help, parse: into(field, parseAge), check: func() error {
		if *field != nil && **field < 0 {
			return errors.New("it must not be negative")
		}
		return nil
	}}
}

func count(field **int64, least int64, name, fallback, help string) Option {
	return Option{Name: name, Type: "integer", Default: fallback, Help: help, parse: into(field, parseCount), check: func() error {
		if *field != nil && **field < least {
			return errors.New("it must be at least " + strconv.FormatInt(least, 10))
		}
		return nil
	}}
}

func parseCount(text string) (int64, error) {
	if number, err := strconv.ParseUint(text, 10, 64); err == nil {
		return int64(min(number, math.MaxInt64)), nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errors.New("it must be a whole number of at most 64 bits")
	}
	return number, nil
}

func flag(field **bool, name, fallback, help string) Option {
	return Option{Name: name, Type: "bool", Default: fallback, Help: help, parse: into(field, ParseBool)}
}

// ParseBool takes true or false, in any case.
func ParseBool(text string) (bool, error) {
	if text = strings.ToLower(text); text != "true" && text != "false" {
		return false, errors.New("it must be true or false")
	}
	return text == "true", nil
}

func versionList(field *[]uint64, name, help string) Option {
	return Option{Name: name, Type: "integer_list", Help: help, parse: func(text string) error {
		versions := []uint64{}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			version, err := strconv.ParseUint(item, 10, 64)
			if err != nil {
				return errors.New("it must be version numbers separated by commas")
			}
			versions = append(versions, version)
		}
		*field = versions
		return nil
	}, check: func() error {
		if *field != nil && len(*field) == 0 {
			return errors.New("it must not be empty")
		}
		return nil
	}}
}

func into[T any](field **T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		*field = &value
		return err
	}
}

// Set parses and checks one option, given by its name. If it fails, the options are as they were.
func (o *Options) Set(name, text string) error { return o.set(name, name, text) }

func (o *Options) set(name, origin, text string) error {
	changed := *o
	options := changed.all()
	at := slices.IndexFunc(options, func(each Option) bool { return each.Name == name })
	if at < 0 {
		return errs.New(errs.Invalid, "unknown cleanup option %q", name)
	}
	err := options[at].parse(strings.TrimSpace(text))
	if err == nil && options[at].check != nil {
		err = options[at].check()
	}
	if err != nil {
		return errs.New(errs.Invalid, "invalid value %q for %s: %w", text, origin, err)
	}
	*o = changed
	return nil
}

// Check refuses the values that Set would.
func (o *Options) Check() error {
	for _, each := range o.all() {
		if each.check == nil {
			continue
		}
		if err := each.check(); err != nil {
			return errs.New(errs.Invalid, "invalid value for %s: %w", each.Name, err)
		}
	}
	return nil
}

// UnmarshalJSON passes each member of an object to Set. A null leaves its option alone.
func (o *Options) UnmarshalJSON(data []byte) error { return SetEach(data, o.Set) }

// SetEach passes each member of a JSON object that is not null to set, as text.
func SetEach(data []byte, set func(name, text string) error) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return errs.New(errs.Invalid, "the options must be a JSON object: %w", err)
	}
	for name, raw := range object {
		if string(raw) == "null" {
			continue
		}
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = strings.Trim(string(raw), "[]")
		}
		if err := set(name, text); err != nil {
			return err
		}
	}
	return nil
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
