package core

import (
	"time"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

// CompactionOptions steer a compaction. A nil field is unset: it takes the table's lance.compaction.* config
// value, or else its default. As JSON they are an object keyed by the names that Set takes.
type CompactionOptions struct {
	// Rows that a fragment should hold. Smaller neighbours are merged. Default: 1048576.
	TargetRowsPerFragment *int64
	// Bytes that a fragment should hold, blob sidecars counted. Default: 2GiB.
	TargetBytesPerFragment *int64
	// Size at which a data file is cut short. Default: 90GiB.
	MaxBytesPerFile *int64
	// Size from which a fragment's one data file is not small. Default: 75% of max_bytes_per_file.
	MinBytesPerFile *int64
	// Rewrite a fragment for its deleted rows alone. Default: true.
	MaterializeDeletions *bool
	// Share of deleted rows above which that happens; 1 or more means never. Default: 0.1.
	MaterializeDeletionsThreshold *float64
	// Share of a fragment's bytes in dropped or replaced columns above which it is rewritten. Default: never.
	DroppedColumnsThreshold *float64
	// Data files above which a fragment is rewritten into one. Default: no limit.
	MaxFilesPerFragment *int64
	// Data files above which a fragment's columns are repacked into fewer, keeping its id and its indexes. Default: no
	// limit.
	MaxDataFilesPerFragment *int64
	// The tasks to plan: all, rewrite_fragments or repack_columns. Default: all.
	Scope *string
	// Most fragments to rewrite in one run.
	MaxSourceFragments *int64
	// Most live rows to rewrite in one run.
	MaxSourceRows *int64
	// Most bytes of data files to rewrite in one run.
	MaxSourceBytes *int64
	// hard keeps within the max_source_* budgets; soft always takes the whole first task. Default: hard.
	SourceBudgetMode *string
	// Fragments to leave alone.
	ExcludedFragmentIDs []uint32
	// The only fragments to consider. Default: all.
	IncludedFragmentIDs []uint32
	// auto, reencode, try_binary_copy or force_binary_copy. Default: auto.
	CompactionMode *string
	// File format of the new files: 2.0, 2.1 or 2.2. Default: the table's.
	DataStorageVersion *string
	// Threads to work with. Default: one for each core.
	NumThreads *int64
	// Bytes of buffers to work in. Default: grows with num_threads.
	MemoryLimit *int64
	// Bytes of decoded values to gather for the pages of a new file. Default: what memory_limit allows.
	DataCacheBytes *int64
	// Leave indexes to catch up later. Refused with stable row ids. Default: false.
	DeferIndexRemap *bool
	// Also compact fragments under an index that cannot be remapped, which then stops serving their rows. Default:
	// false.
	AllowIndexCoverageLoss *bool
	// Merge the segments of an index that would keep small fragments apart. Default: false.
	MergeIndexSegments *bool
	// What MergeIndexSegments is where the table's config does not set it either. Maintain and Spark make it true.
	DefaultMergeIndexSegments *bool
	// Merge only fragments of like size, neighbours or not, so that the cost follows the change. Default: false.
	Tiered *bool
	// Read the new files back and compare their rows with the old ones before committing. Default: false.
	Verify *bool
	// How often a long job commits the tasks that it has finished. Default: 5m.
	CommitInterval *time.Duration
	// Time after which no task is started. What is done is committed. Default: no limit.
	MaxDuration *time.Duration
	// How often to plan again the fragments that another writer took from a job. Default: 3.
	MaxReplans *int64
	// Ignore the table's lance.auto_cleanup.* config. Default: false.
	SkipAutoCleanup *bool
	// Columns to order the rows by, each with asc or desc if wanted. An empty list sets the table's config aside.
	SortBy []string
	// Up to four columns whose near values are to lie together, or one of vectors.
	ClusterBy []string
	// Also sort the fragments that are in that order already. Default: false.
	Recluster *bool
	// Most bytes of fragments to sort together. Default: 16GiB.
	SortGroupBytes *int64
	// Says that the compaction is a step of Maintain, which sets it.
	Upkeep *bool

	// Stock Lance's remaining options are validated and have no effect.
	IndexRemapMode           *string
	MaxRowsPerGroup          *int64
	BatchSize                *int64
	IOBufferSize             *int64
	BinaryCopyReadBatchBytes *int64
	MaxOverlaysPerFragment   *int64
}

func (o *CompactionOptions) internal() *compact.Options { return (*compact.Options)(o) }

// Set parses and checks one option, by stock Lance's name for it, such as target_rows_per_fragment.
func (o *CompactionOptions) Set(name, text string) error { return o.internal().Set(name, text) }

// Check refuses the values that Set would.
func (o *CompactionOptions) Check() error { return o.internal().Check() }

// MarshalJSON writes the options that are set.
func (o CompactionOptions) MarshalJSON() ([]byte, error) { return o.internal().MarshalJSON() }

// UnmarshalJSON passes each member of an object to Set. A null leaves its option alone.
func (o *CompactionOptions) UnmarshalJSON(data []byte) error { return o.internal().UnmarshalJSON(data) }

// DescribeCompactionOptions lists every option that [CompactionOptions.Set] takes, the most used first.
func DescribeCompactionOptions() []OptionInfo {
	return convertAll(compact.DescribeOptions(), newOptionInfo)
}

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

func newOptionInfo(o option.Info) OptionInfo {
	return OptionInfo{o.Name, OptionType(o.Type), o.Default, o.Help, o.InConfig}
}

// OptionType says what text an option takes.
type OptionType string

// The types of option.
const (
	// OptionInteger is a whole number.
	OptionInteger = OptionType(option.Integer)
	// OptionBytes is a whole number, with or without a unit such as MiB or GB.
	OptionBytes = OptionType(option.Bytes)
	// OptionFloat is a decimal number.
	OptionFloat = OptionType(option.Float)
	// OptionBool is true or false, in any case.
	OptionBool = OptionType(option.Bool)
	// OptionDuration is a number of seconds, or a time with units such as 90s or 1h30m.
	OptionDuration = OptionType(option.Duration)
	// OptionString is one of a few names.
	OptionString = OptionType(option.String)
	// OptionIntegerList is whole numbers separated by commas. It may be empty.
	OptionIntegerList = OptionType(option.IntegerList)
	// OptionStringList is texts separated by commas, or a JSON array of strings. It may be empty.
	OptionStringList = OptionType(option.StringList)
)
