package cleanup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

const (
	configPrefix = "lance.auto_cleanup."
	// Rules have an interval key of their own, so that a Lance that does not know them runs no cleanup.
	intervalKey       = configPrefix + "interval"
	policyIntervalKey = configPrefix + "policy_interval"
)

// ErrConfig marks a cleanup that did not run, since the table's config may ask to keep what it would remove.
var ErrConfig = errors.New("no version was removed, since the table's retention settings cannot be followed")

// configKeys maps stock Lance's other keys to the options that they set.
var configKeys = map[string]string{
	"older_than":            "older_than",
	"retain_versions":       "retain_versions",
	"policy":                "policy",
	"keep_one.per_interval": "keep_one",
	"keep_one.older_than":   "keep_one_older_than",
	"referenced_branch":     "clean_referenced_branches",
	"delete_rate_limit":     "delete_rate_limit",
	"delete_concurrency":    "delete_concurrency",
}

// config is a table's lance.auto_cleanup.* keys.
type config map[string]string

func (c config) has(key string) bool {
	_, isSet := c[key]
	return isSet
}

func (c config) isOn() bool { return c.has(intervalKey) || c.has(policyIntervalKey) }

// isDue says whether an interval divides a version after since, up to latest. Zero divides any.
// So does an interval that cannot be read, for options to report it.
func (c config) isDue(since, latest uint64) bool {
	return slices.ContainsFunc([]string{intervalKey, policyIntervalKey}, func(key string) bool {
		interval, err := strconv.ParseUint(c[key], 10, 64)
		return c.has(key) && (err != nil || interval == 0 || latest/interval != since/interval)
	})
}

// options fails with ErrConfig unless it understands every key.
func (c config) options() (options Options, err error) {
	var faults []string
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if err := c.set(&options, key); err != nil {
			faults = append(faults, err.Error())
		}
	}
	if faults == nil {
		faults = c.contradictions(options)
	}
	if faults != nil {
		return Options{}, errs.New(errs.Invalid, "%w: %s. Correct the table's config, or run a cleanup with selectors of your own",
			ErrConfig, strings.Join(faults, "; "))
	}
	return options, nil
}

func (c config) set(options *Options, key string) error {
	name, isCleanups := strings.CutPrefix(key, configPrefix)
	switch {
	case !isCleanups:
		return nil
	case key == intervalKey || key == policyIntervalKey:
		if _, err := strconv.ParseUint(c[key], 10, 64); err != nil {
			return fmt.Errorf("invalid value %q for %s: it must be a whole number, 0 or more", c[key], key)
		}
		return nil
	case name == "older_than": // stock Lance reads no bare number here, and whoever wrote 30 hardly meant seconds
		return option.Option{Value: option.Time(&options.OlderThan, 0)}.Set(key, c[key])
	case configKeys[name] == "":
		return fmt.Errorf("this lancecompact does not know the key %s", key)
	}
	return options.set(configKeys[name], key, c[key])
}

// contradictions names the keys that stock Lance refuses together. An older Lance can still write them.
func (c config) contradictions(o Options) (faults []string) {
	hasRules := o.Policy != nil || o.KeepOne != nil
	for fault, found := range map[string]bool{
		"keep_one.older_than needs keep_one.per_interval":         o.KeepOneOlderThan != nil && o.KeepOne == nil,
		"policy cannot be combined with older_than or keep_one.*": o.Policy != nil && (o.OlderThan != nil || o.KeepOne != nil),
		"interval cannot be combined with policy or keep_one.*":   c.has(intervalKey) && hasRules,
		"policy_interval needs policy or keep_one.per_interval":   c.has(policyIntervalKey) && !hasRules,
	} {
		if found {
			faults = append(faults, configPrefix+fault)
		}
	}
	slices.Sort(faults)
	return faults
}
