package compact

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/option"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Options steer a compaction. A nil field is unset: it takes the table's lance.compaction.* config value,
// or else its default. Set fills a field from text, and DescribeOptions explains each.
type Options struct {
	TargetRowsPerFragment         *int64
	TargetBytesPerFragment        *int64
	MaxBytesPerFile               *int64
	MinBytesPerFile               *int64
	MaterializeDeletions          *bool
	MaterializeDeletionsThreshold *float64
	DroppedColumnsThreshold       *float64
	MaxFilesPerFragment           *int64
	MaxDataFilesPerFragment       *int64
	Scope                         *string
	MaxSourceFragments            *int64
	MaxSourceRows                 *int64
	MaxSourceBytes                *int64
	SourceBudgetMode              *string
	ExcludedFragmentIDs           []uint32
	IncludedFragmentIDs           []uint32
	CompactionMode                *string
	DataStorageVersion            *string
	NumThreads                    *int64
	MemoryLimit                   *int64
	DataCacheBytes                *int64
	DeferIndexRemap               *bool
	AllowIndexCoverageLoss        *bool
	MergeIndexSegments            *bool
	DefaultMergeIndexSegments     *bool
	Tiered                        *bool
	Verify                        *bool
	CommitInterval                *time.Duration
	MaxDuration                   *time.Duration
	MaxReplans                    *int64
	SkipAutoCleanup               *bool
	SortBy                        []string
	ClusterBy                     []string
	Recluster                     *bool
	SortGroupBytes                *int64
	Upkeep                        *bool

	// Stock Lance's remaining options are validated and have no effect.
	IndexRemapMode           *string
	MaxRowsPerGroup          *int64
	BatchSize                *int64
	IOBufferSize             *int64
	BinaryCopyReadBatchBytes *int64
	MaxOverlaysPerFragment   *int64
}

const (
	configPrefix = "lance.compaction."
	maxThreads   = 4096
	mostReplans  = 100
	// A fragment can come to just under twice its target, and a row's address has 32 bits for its offset.
	maxTargetRows = 1 << 31
)

const (
	modeAuto      = "auto"
	modeReencode  = "reencode"
	modeTryCopy   = "try_binary_copy"
	modeForceCopy = "force_binary_copy"
)

// The options that these belong to have no Default, which would put them in every plan, for older libraries to refuse.
const (
	scopeAll      = "all"
	scopeRewrites = "rewrite_fragments"
	scopeRepacks  = "repack_columns"
	budgetHard    = "hard"
	budgetSoft    = "soft"
)

const noEffect = "Accepted as in stock Lance; has no effect."

func (o *Options) all() option.List {
	return option.List{
		{Name: "target_rows_per_fragment", Default: "1048576", Value: option.Count(&o.TargetRowsPerFragment, 1, math.MaxInt64),
			Help: "Rows that a fragment should hold. Smaller neighbours are merged."},
		{Name: "target_bytes_per_fragment", Default: "2GiB", Value: option.Size(&o.TargetBytesPerFragment, 1),
			Help: "Bytes that a fragment should hold, blob sidecars counted."},
		{Name: "max_bytes_per_file", Default: "90GiB", Value: option.Size(&o.MaxBytesPerFile, 1),
			Help: "Size at which a data file is cut short."},
		{Name: "min_bytes_per_file", Value: option.Size(&o.MinBytesPerFile, 1),
			Help: "Size from which a fragment's one data file is not small. Default: 75% of max_bytes_per_file."},
		{Name: "materialize_deletions", Default: "true", Value: option.Flag(&o.MaterializeDeletions),
			Help: "Rewrite a fragment for its deleted rows alone."},
		{Name: "materialize_deletions_threshold", Default: "0.1", Value: option.Share(&o.MaterializeDeletionsThreshold),
			Help: "Share of deleted rows above which that happens; 1 or more means never."},
		{Name: "dropped_columns_threshold", Value: option.Share(&o.DroppedColumnsThreshold),
			Help: "Share of a fragment's bytes in dropped or replaced columns above which it is rewritten. Default: never."},
		{Name: "max_files_per_fragment", Value: option.Count(&o.MaxFilesPerFragment, 1, math.MaxInt64),
			Help: "Data files above which a fragment is rewritten into one. Default: no limit."},
		{Name: "max_data_files_per_fragment", Value: option.Count(&o.MaxDataFilesPerFragment, 1, math.MaxInt64),
			Help: "Data files above which a fragment's columns are repacked into fewer, keeping its id and its indexes. Default: no limit."},
		{Name: "scope", CallOnly: true, Value: anyCase(&o.Scope, scopeAll, scopeRewrites, scopeRepacks),
			Help: "The tasks to plan: all, rewrite_fragments or repack_columns. Default: all."},
		{Name: "max_source_fragments", Value: option.Count(&o.MaxSourceFragments, 1, math.MaxInt64),
			Help: "Most fragments to rewrite in one run."},
		{Name: "max_source_rows", Value: option.Count(&o.MaxSourceRows, 1, math.MaxInt64),
			Help: "Most live rows to rewrite in one run."},
		{Name: "max_source_bytes", Value: option.Size(&o.MaxSourceBytes, 1),
			Help: "Most bytes of data files to rewrite in one run."},
		{Name: "source_budget_mode", Value: anyCase(&o.SourceBudgetMode, budgetHard, budgetSoft),
			Help: "hard keeps within the max_source_* budgets; soft always takes the whole first task. Default: hard."},
		{Name: "excluded_fragment_ids", CallOnly: true, Value: option.IDs(&o.ExcludedFragmentIDs, "fragment id", true),
			Help: "Fragments to leave alone."},
		{Name: "included_fragment_ids", CallOnly: true, Value: option.IDs(&o.IncludedFragmentIDs, "fragment id", true),
			Help: "The only fragments to consider. Default: all."},
		{Name: "compaction_mode", Default: modeAuto,
			Value: anyCase(&o.CompactionMode, modeAuto, modeReencode, modeTryCopy, modeForceCopy),
			Help:  "auto, reencode, try_binary_copy or force_binary_copy."},
		{Name: "data_storage_version", Value: fileVersion(&o.DataStorageVersion),
			Help: "File format of the new files: 2.0, 2.1 or 2.2. Default: the table's."},
		{Name: "num_threads", CallOnly: true, Value: option.Count(&o.NumThreads, 1, maxThreads),
			Help: "Threads to work with. Default: one for each core."},
		{Name: "memory_limit", CallOnly: true, Value: option.Size(&o.MemoryLimit, rewrite.MinMemoryLimit),
			Help: "Bytes of buffers to work in. Default: grows with num_threads."},
		{Name: "data_cache_bytes", Value: option.Size(&o.DataCacheBytes, 0),
			Help: "Bytes of decoded values to gather for the pages of a new file. Default: what memory_limit allows."},
		{Name: "defer_index_remap", Default: "false", Value: option.Flag(&o.DeferIndexRemap),
			Help: "Leave indexes to catch up later. Refused with stable row ids."},
		{Name: "allow_index_coverage_loss", Default: "false", Value: option.Flag(&o.AllowIndexCoverageLoss),
			Help: "Also compact fragments under an index that cannot be remapped, which then stops serving their rows."},
		{Name: "merge_index_segments", Default: "false", Value: option.Flag(&o.MergeIndexSegments),
			Help: "Merge the segments of an index that would keep small fragments apart."},
		{Name: "default_merge_index_segments", CallOnly: true, Unlisted: true, Value: option.Flag(&o.DefaultMergeIndexSegments)},
		{Name: "tiered", CallOnly: true, Value: option.Flag(&o.Tiered),
			Help: "Merge only fragments of like size, neighbours or not, so that the cost follows the change. Default: false."},
		{Name: "sort_by", Value: option.Strings(&o.SortBy),
			Help: "Columns to order the rows by, each with asc or desc if wanted. Nulls come last."},
		{Name: "cluster_by", Value: option.Strings(&o.ClusterBy),
			Help: "Up to four columns whose near values are to lie together, or one of vectors."},
		{Name: "recluster", Value: option.Flag(&o.Recluster),
			Help: "Also sort the fragments that are in that order already. Default: false."},
		{Name: "sort_group_bytes", Value: option.Size(&o.SortGroupBytes, 1),
			Help: "Most bytes of fragments to sort together. Default: 16GiB."},
		{Name: "upkeep", CallOnly: true, Unlisted: true, Value: option.Flag(&o.Upkeep)},
		{Name: "verify", Default: "false", Value: option.Flag(&o.Verify),
			Help: "Read the new files back and compare their rows with the old ones before committing."},
		{Name: "commit_interval", Default: "5m", Value: option.Period(&o.CommitInterval),
			Help: "How often a long job commits the tasks that it has finished."},
		{Name: "max_duration", Value: option.Period(&o.MaxDuration),
			Help: "Time after which no task is started. What is done is committed. Default: no limit."},
		{Name: "max_replans", Default: "3", Value: option.Count(&o.MaxReplans, 0, mostReplans),
			Help: "How often to plan again the fragments that another writer took from a job."},
		{Name: "skip_auto_cleanup", CallOnly: true, Default: "false", Value: option.Flag(&o.SkipAutoCleanup),
			Help: "Ignore the table's lance.auto_cleanup.* config."},
		{Name: "index_remap_mode", Value: anyCase(&o.IndexRemapMode, "compact", "direct"), Help: noEffect},
		{Name: "max_rows_per_group", Value: option.Count(&o.MaxRowsPerGroup, 1, math.MaxInt64), Help: noEffect},
		{Name: "batch_size", Value: option.Count(&o.BatchSize, 1, math.MaxInt64), Help: noEffect},
		{Name: "io_buffer_size", Value: option.Size(&o.IOBufferSize, 1), Help: noEffect},
		{Name: "binary_copy_read_batch_bytes", Value: option.Size(&o.BinaryCopyReadBatchBytes, 1), Help: noEffect},
		{Name: "max_overlays_per_fragment", Value: overlayLimit(&o.MaxOverlaysPerFragment), Help: noEffect},
	}
}

// anyCase is a choice that stock Lance takes in capitals too.
func anyCase(field **string, names ...string) option.Value {
	return option.Scalar(field, option.String, func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(names, text) {
			return "", fmt.Errorf("it must be one of %s", strings.Join(names, ", "))
		}
		return text, nil
	})
}

func overlayLimit(field **int64) option.Value {
	return option.Scalar(field, option.Integer, func(text string) (int64, error) {
		if text == "none" {
			return math.MaxInt64, nil
		}
		return option.ReadInteger(text, 0, math.MaxInt64)
	})
}

func fileVersion(field **string) option.Value {
	return option.Scalar(field, option.String, func(text string) (string, error) {
		version, err := file.ParseVersion(text)
		return version.String(), err
	})
}

// DescribeOptions lists every option, the most used first.
func DescribeOptions() []option.Info { return new(Options).all().Describe(true) }

// Set parses and checks one option, given by stock Lance's name for it.
func (o *Options) Set(name, text string) error { return o.all().Set("compaction", name, text) }

// MarshalJSON writes the options that are set, as an object keyed by their names.
func (o Options) MarshalJSON() ([]byte, error) { return o.all().MarshalJSON() }

// UnmarshalJSON passes each member of an object to Set. A null leaves its option alone.
func (o *Options) UnmarshalJSON(data []byte) error { return option.SetEach(data, o.Set) }

// Check refuses the values that Set would.
func (o *Options) Check() error { return o.all().CopyTo(new(Options).all()) }

// Resolve checks the options and fills the unset ones from the table's config, then from the defaults.
// The result shares no memory with o.
func (o *Options) Resolve(config map[string]string) (*Options, error) {
	resolved := new(Options)
	all := resolved.all()
	err := o.all().CopyTo(all)
	// An order that is given replaces the config's, whichever option each uses.
	isOrderGiven := o.SortBy != nil || o.ClusterBy != nil
	for _, each := range all {
		text, isConfigured := config[configPrefix+each.Name]
		_, isSet := each.Text()
		if isSet = isSet || isOrderGiven && (each.Name == "sort_by" || each.Name == "cluster_by"); isConfigured && !isSet && !each.CallOnly && err == nil {
			err = each.Set("the table's config key "+configPrefix+each.Name, text)
		}
	}
	if resolved.sorts() {
		resolved.DefaultMergeIndexSegments = cmp.Or(resolved.DefaultMergeIndexSegments, new(true))
	}
	resolved.MergeIndexSegments, resolved.DefaultMergeIndexSegments = cmp.Or(resolved.MergeIndexSegments, resolved.DefaultMergeIndexSegments), nil
	for _, each := range all {
		if _, isSet := each.Text(); !isSet && each.Default != "" && err == nil {
			err = each.Set(each.Name, each.Default)
		}
	}
	return resolved, err
}

// checkTogether refuses resolved options that cannot be planned with.
func (o *Options) checkTogether() error {
	switch {
	case o.MinBytesPerFile != nil && *o.MinBytesPerFile > *o.MaxBytesPerFile:
		return errs.New(errs.Invalid, "min_bytes_per_file must be at most max_bytes_per_file, %d, but is %d", *o.MaxBytesPerFile, *o.MinBytesPerFile)
	case is(o.Scope, scopeRepacks) && o.MaxDataFilesPerFragment == nil:
		return errs.New(errs.Invalid, "the scope %s needs max_data_files_per_fragment, in the call or in the table's config", scopeRepacks)
	case is(o.Scope, scopeRepacks) && *o.CompactionMode == modeForceCopy:
		return errs.New(errs.Invalid, "the scope %s cannot be used with %s", scopeRepacks, modeForceCopy)
	case o.sorts() && *o.DeferIndexRemap:
		return errs.New(errs.Invalid, "defer_index_remap cannot be used with sort_by or cluster_by: the fragment reuse index cannot record a new order")
	case o.sorts() && *o.CompactionMode == modeForceCopy:
		return errs.New(errs.Invalid, "%s cannot be used with sort_by or cluster_by", modeForceCopy)
	}
	return nil
}

func isOn(flag *bool) bool { return flag != nil && *flag }

func (o *Options) sorts() bool { return len(o.SortBy)+len(o.ClusterBy) > 0 }

func is(choice *string, name string) bool { return choice != nil && *choice == name }

func (o *Options) plansRepacks() bool {
	return o.MaxDataFilesPerFragment != nil && !is(o.Scope, scopeRewrites) && *o.CompactionMode != modeForceCopy
}

// Resources returns num_threads and memory_limit.
func (o *Options) Resources() (resources work.Resources) {
	if o.NumThreads != nil {
		resources.NumThreads = *o.NumThreads
	}
	if o.MemoryLimit != nil {
		resources.MemoryLimit = *o.MemoryLimit
	}
	return resources
}

// indexPolicy takes resolved options.
func (o *Options) indexPolicy() follow.Policy {
	return follow.Policy{Defer: *o.DeferIndexRemap, AllowLoss: *o.AllowIndexCoverageLoss, Merge: *o.MergeIndexSegments, Extend: o.isTiered() || o.sorts()}
}

func (o *Options) isTiered() bool { return isOn(o.Tiered) }

// HasBudget says whether any max_source_* option is set.
func (o *Options) HasBudget() bool {
	return cmp.Or(o.MaxSourceFragments, o.MaxSourceRows, o.MaxSourceBytes) != nil
}

func (o *Options) targetRows() uint64 { return uint64(min(*o.TargetRowsPerFragment, maxTargetRows)) }
