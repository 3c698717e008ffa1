package core

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

const maintainPrefix = compact.MaintainPrefix

var errSwitchedOff = errors.New("the table's config has " + maintainPrefix + "enabled = false")

// forTable adds what a table's config says. It fails if that switches the upkeep off, or cannot be read.
func (o MaintainOptions) forTable(config map[string]string) (MaintainOptions, error) {
	var enabled, full, skipCompaction, skipIndices, skipCleanup *bool
	var merged *int64
	keys := option.List{
		{Name: "enabled", Value: option.Flag(&enabled)},
		{Name: "full", Value: option.Flag(&full)},
		{Name: "skip_compaction", Value: option.Flag(&skipCompaction)},
		{Name: "skip_indices", Value: option.Flag(&skipIndices)},
		{Name: "skip_cleanup", Value: option.Flag(&skipCleanup)},
		{Name: compact.SortsStableIDs, Value: option.Flag(new(*bool))},
		{Name: numIndicesToMerge, Value: option.Count(&merged, 0, math.MaxInt32)},
	}
	var fault error
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if name, isOurs := strings.CutPrefix(key, maintainPrefix); isOurs {
			if err := keys.Set("maintenance", name, config[key]); err != nil && fault == nil {
				fault = errs.New(errs.Invalid, "nothing was done, since the table's config key %s cannot be followed: %w", key, err)
			}
		}
	}
	if enabled != nil && !*enabled {
		return o, errSwitchedOff
	}
	for field, configured := range map[*bool]*bool{&o.Full: full, &o.SkipCompaction: skipCompaction, &o.SkipIndices: skipIndices, &o.SkipCleanup: skipCleanup} {
		*field = *field || configured != nil && *configured
	}
	o.NumIndicesToMerge = cmp.Or(o.NumIndicesToMerge, merged)
	return o, fault
}
