package compact

import (
	"math"
	"slices"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Options steer a compaction. A nil field is unset: it takes the table's lance.compaction.* config value,
// or else its default. Set fills a field from text, and DescribeOptions explains each.
type Options struct {
	TargetRowsPerFragment         *int64
	TargetBytesPerFragment        *int64
	MaxBytesPerFile               *int64
	MaterializeDeletions          *bool
	MaterializeDeletionsThreshold *float64
	DroppedColumnsThreshold       *float64
	MaxFilesPerFragment           *int64
	MaxSourceFragments            *int64
	MaxSourceRows                 *int64
	MaxSourceBytes                *int64
	ExcludedFragmentIDs           []uint32
	IncludedFragmentIDs           []uint32
	CompactionMode                *string
	DataStorageVersion            *string
	NumThreads                    *int64
	MemoryLimit                   *int64
	DeferIndexRemap               *bool
	AllowIndexCoverageLoss        *bool
	MergeIndexSegments            *bool
	Verify                        *bool
	CommitInterval                *time.Duration
	MaxDuration                   *time.Duration
	MaxReplans                    *int64
	SkipAutoCleanup               *bool

	// Stock Lance's remaining options are validated and have no effect.
	IndexRemapMode           *string
	MaxRowsPerGroup          *int64
	BatchSize                *int64
	IOBufferSize             *int64
	BinaryCopyReadBatchBytes *int64
	MaxOverlaysPerFragment   *int64
}

// OptionType says what text an option takes.
type OptionType string

const (
	// OptionInteger is a whole number.
	OptionInteger OptionType = "integer"
	// OptionBytes is a whole number, with or without a unit such as MiB or GB.
	OptionBytes OptionType = "bytes"
	// OptionFloat is a decimal number.
	OptionFloat OptionType = "float"
	// OptionBool is true or false, in any case.
	OptionBool OptionType = "bool"
	// OptionDuration is a number of seconds, or a time with units such as 90s or 1h30m.
	OptionDuration OptionType = "duration"
	// OptionString is one of a few names.
	OptionString OptionType = "string"
	// OptionIntegerList is whole numbers separated by commas. It may be empty.
	OptionIntegerList OptionType = "integer_list"
)

// OptionInfo describes one option.
type OptionInfo struct {
	Name string     `json:"name"`
	Type OptionType `json:"type"`
	// Default is text that Set accepts, or empty if the option has no fixed default.
	Default string `json:"default"`
	Help    string `json:"help"`
	// InConfig says that the table's config key lance.compaction.<Name> is read.
	InConfig bool `json:"in_config"`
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

// option ties a description to the field that it fills.
type option struct {
	name, fallback, help string
	// callOnly keeps the option out of the table's config.
	callOnly bool
	value    value
}

const noEffect = "Accepted as in stock Lance; has no effect."

func (o *Options) all() []option {
	return []option{
		{name: "target_rows_per_fragment", fallback: "1048576", value: count(&o.TargetRowsPerFragment, 1, math.MaxInt64),
			help: "Rows that a fragment should hold. Smaller neighbours are merged."},
		{name: "target_bytes_per_fragment", fallback: "2GiB", value: size(&o.TargetBytesPerFragment, 1),
			help: "Bytes that a fragment should hold, blob sidecars counted."},
		{name: "max_bytes_per_file", fallback: "90GiB", value: size(&o.MaxBytesPerFile, 1),
			help: "Size at which a data file is cut short."},
		{name: "materialize_deletions", fallback: "true", value: boolean(&o.MaterializeDeletions),
			help: "Rewrite a fragment for its deleted rows alone."},
		{name: "materialize_deletions_threshold", fallback: "0.1", value: share(&o.MaterializeDeletionsThreshold),
			help: "Share of deleted rows above which that happens; 1 or more means never."},
		{name: "dropped_columns_threshold", value: share(&o.DroppedColumnsThreshold),
			help: "Share of a fragment's bytes in dropped or replaced columns above which it is rewritten. Default: never."},
		{name: "max_files_per_fragment", value: count(&o.MaxFilesPerFragment, 1, math.MaxInt64),
			help: "Data files above which a fragment is rewritten into one. Default: no limit."},
		{name: "max_source_fragments", value: count(&o.MaxSourceFragments, 1, math.MaxInt64),
			help: "Most fragments to rewrite in one run."},
		{name: "max_source_rows", value: count(&o.MaxSourceRows, 1, math.MaxInt64),
			help: "Most live rows to rewrite in one run."},
		{name: "max_source_bytes", value: size(&o.MaxSourceBytes, 1),
			help: "Most bytes of data files to rewrite in one run."},
		{name: "excluded_fragment_ids", callOnly: true, value: idList{&o.ExcludedFragmentIDs},
			help: "Fragments to leave alone."},
		{name: "included_fragment_ids", callOnly: true, value: idList{&o.IncludedFragmentIDs},
			help: "The only fragments to consider. Default: all."},
		{name: "compaction_mode", fallback: modeAuto,
			value: choice(&o.CompactionMode, modeAuto, modeReencode, modeTryCopy, modeForceCopy),
			help:  "auto, reencode, try_binary_copy or force_binary_copy."},
		{name: "data_storage_version", value: fileVersion(&o.DataStorageVersion),
			help: "File format of the new files: 2.0, 2.1 or 2.2. Default: the table's."},
		{name: "num_threads", callOnly: true, value: count(&o.NumThreads, 1, maxThreads),
			help: "Threads to work with. Default: one for each core."},
		{name: "memory_limit", callOnly: true, value: size(&o.MemoryLimit, rewrite.MinMemoryLimit),
			help: "Bytes of buffers to work in. Default: grows with num_threads."},
		{name: "defer_index_remap", fallback: "false", value: boolean(&o.DeferIndexRemap),
			help: "Leave indexes to catch up later. Refused with stable row ids."},
		{name: "allow_index_coverage_loss", fallback: "false", value: boolean(&o.AllowIndexCoverageLoss),
			help: "Also compact fragments under an index that cannot be remapped, which then stops serving their rows."},
		{name: "merge_index_segments", fallback: "false", value: boolean(&o.MergeIndexSegments),
			help: "Merge the segments of an index that would keep small fragments apart."},
		{name: "verify", fallback: "false", value: boolean(&o.Verify),
			help: "Read the new files back and compare their rows with the old ones before committing."},
		{name: "commit_interval", fallback: "5m", value: duration(&o.CommitInterval),
			help: "How often a long job commits the tasks that it has finished."},
		{name: "max_duration", value: duration(&o.MaxDuration),
			help: "Time after which no task is started. What is done is committed. Default: no limit."},
		{name: "max_replans", fallback: "3", value: count(&o.MaxReplans, 0, mostReplans),
			help: "How often to plan again the fragments that another writer took from a job."},
		{name: "skip_auto_cleanup", callOnly: true, fallback: "false", value: boolean(&o.SkipAutoCleanup),
			help: "Ignore the table's lance.auto_cleanup.* config."},
		{name: "index_remap_mode", value: choice(&o.IndexRemapMode, "compact", "direct"), help: noEffect},
		{name: "max_rows_per_group", value: count(&o.MaxRowsPerGroup, 1, math.MaxInt64), help: noEffect},
		{name: "batch_size", value: count(&o.BatchSize, 1, math.MaxInt64), help: noEffect},
		{name: "io_buffer_size", value: size(&o.IOBufferSize, 1), help: noEffect},
		{name: "binary_copy_read_batch_bytes", value: size(&o.BinaryCopyReadBatchBytes, 1), help: noEffect},
		{name: "max_overlays_per_fragment", value: overlayLimit(&o.MaxOverlaysPerFragment), help: noEffect},
	}
}

// DescribeOptions lists every option, the most used first.
func DescribeOptions() []OptionInfo {
	var infos []OptionInfo
	for _, each := range new(Options).all() {
		infos = append(infos, OptionInfo{each.name, each.value.kind(), each.fallback, each.help, !each.callOnly})
	}
	return infos
}

// Set parses and checks one option, given by stock Lance's name for it.
func (o *Options) Set(name, text string) error {
	options := o.all()
	at := slices.IndexFunc(options, func(each option) bool { return each.name == name })
	if at < 0 {
		return errs.New(errs.Invalid, "unknown compaction option %q%s", name, didYouMean(name, options))
	}
	return options[at].set(name, text)
}

func (o option) set(origin, text string) error {
	err := o.value.parse(text)
	if err == nil {
		return nil
	}
	kind := errs.Invalid
	if errs.KindOf(err) == errs.Unsupported {
		kind = errs.Unsupported
	}
	return errs.New(kind, "invalid value %q for %s: %w", text, origin, err)
}

// resolve checks the options and fills the unset ones from the table's config, then from the defaults.
// The result shares no memory with o.
func (o *Options) resolve(config map[string]string) (*Options, error) {
	resolved := new(Options)
	given := o.all()
	for i, each := range resolved.all() {
		origin := each.name
		text, isSet := given[i].value.text()
		if !isSet && !each.callOnly {
			origin = "the table's config key " + configPrefix + each.name
			text, isSet = config[configPrefix+each.name]
		}
		if !isSet {
			text, isSet = each.fallback, each.fallback != ""
		}
		if isSet {
			if err := each.set(origin, text); err != nil {
				return nil, err
			}
		}
	}
	return resolved, nil
}

func (o *Options) resources() (resources work.Resources) {
	if o.NumThreads != nil {
		resources.NumThreads = *o.NumThreads
	}
	if o.MemoryLimit != nil {
		resources.MemoryLimit = *o.MemoryLimit
	}
	return resources
}

// indexPolicy takes resolved options.
func (o *Options) indexPolicy() index.Policy {
	return index.Policy{Defer: *o.DeferIndexRemap, AllowLoss: *o.AllowIndexCoverageLoss, Merge: *o.MergeIndexSegments}
}

func (o *Options) targetRows() uint64 { return uint64(min(*o.TargetRowsPerFragment, maxTargetRows)) }
