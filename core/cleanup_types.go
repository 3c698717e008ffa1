package core

import (
	"time"

	"github.com/lancecompact/lancecompact/core/internal/cleanup"
	"github.com/lancecompact/lancecompact/core/internal/option"
)

// CleanupOptions steer a cleanup. A version is removed only if it meets every selector that is set: OlderThan,
// RetainVersions, Versions, BeforeVersion, BeforeTimestampMillis and Policy. KeepOne also thins the versions that
// are too young for OlderThan and BeforeTimestampMillis. With none of these, OlderThan is 14 days.
//
// A nil field is unset. They are read from a JSON object keyed by the names that Set takes, in which older_than is text
// such as "7d". A number there means seconds, and causes a warning unless it is zero.
type CleanupOptions struct {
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
	Policy []CleanupRule

	// DeleteUnverified also removes files that no version names and that are under seven days old.
	// Those may be a running writer's, so it is safe only while nobody writes.
	DeleteUnverified *bool
	// ErrorIfTaggedOldVersions, true by default, refuses the cleanup if it selects a tagged version.
	// A tagged version stays either way.
	ErrorIfTaggedOldVersions *bool
	// OverrideTableRetention lets the selectors remove versions that the table's lance.auto_cleanup config would keep.
	// By default it is true, but false where a [Root] gives the options to its tables.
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
	// BareOlderThan says that Set was given older_than with no unit, of which the cleanup warns.
	BareOlderThan bool
}

func (o *CleanupOptions) internal() cleanup.Options {
	return cleanup.Options{
		OlderThan: o.OlderThan, RetainVersions: o.RetainVersions, Versions: o.Versions, BeforeVersion: o.BeforeVersion,
		BeforeTimestampMillis: o.BeforeTimestampMillis, KeepOne: o.KeepOne, KeepOneOlderThan: o.KeepOneOlderThan,
		DeleteUnverified: o.DeleteUnverified, ErrorIfTaggedOldVersions: o.ErrorIfTaggedOldVersions,
		CleanReferencedBranches: o.CleanReferencedBranches, DeleteRateLimit: o.DeleteRateLimit,
		DeleteConcurrency: o.DeleteConcurrency, IncludeFiles: o.IncludeFiles, MaxFiles: o.MaxFiles,
		OverrideTableRetention: o.OverrideTableRetention,
		BareOlderThan:          o.BareOlderThan, Policy: convertAll(o.Policy, func(r CleanupRule) cleanup.Rule { return cleanup.Rule(r) }),
	}
}

func newCleanupOptions(o cleanup.Options) CleanupOptions {
	return CleanupOptions{
		OlderThan: o.OlderThan, RetainVersions: o.RetainVersions, Versions: o.Versions, BeforeVersion: o.BeforeVersion,
		BeforeTimestampMillis: o.BeforeTimestampMillis, KeepOne: o.KeepOne, KeepOneOlderThan: o.KeepOneOlderThan,
		DeleteUnverified: o.DeleteUnverified, ErrorIfTaggedOldVersions: o.ErrorIfTaggedOldVersions,
		CleanReferencedBranches: o.CleanReferencedBranches, DeleteRateLimit: o.DeleteRateLimit,
		DeleteConcurrency: o.DeleteConcurrency, IncludeFiles: o.IncludeFiles, MaxFiles: o.MaxFiles,
		OverrideTableRetention: o.OverrideTableRetention,
		BareOlderThan:          o.BareOlderThan, Policy: convertAll(o.Policy, func(r cleanup.Rule) CleanupRule { return CleanupRule(r) }),
	}
}

// Set parses and checks one option, by the name that pylance or Lance's Java gives it, such as older_than.
func (o *CleanupOptions) Set(name, text string) error {
	changed := o.internal()
	err := changed.Set(name, text)
	*o = newCleanupOptions(changed)
	return err
}

// Check refuses the values that Set would, and selectors that contradict each other.
func (o *CleanupOptions) Check() error { return new(o.internal()).Check() }

// UnmarshalJSON passes each member of an object to Set. A null leaves its option alone.
func (o *CleanupOptions) UnmarshalJSON(data []byte) error { return option.SetEach(data, o.Set) }

// CleanupRule says what becomes of the versions over some age, up to that of the next rule.
type CleanupRule struct {
	// Type is keep_one, which keeps the newest version of each PerInterval, or remove_all, which has no PerInterval.
	Type                   string
	PerInterval, OlderThan time.Duration
}

// The types of CleanupRule.
const (
	// RuleKeepOne keeps the newest version in each PerInterval. Its age is at least two days.
	RuleKeepOne = cleanup.RuleKeepOne
	// RuleRemoveAll keeps none. It can only be the last rule.
	RuleRemoveAll = cleanup.RuleRemoveAll
)

// CleanupStats count what a cleanup removed, or would.
type CleanupStats struct {
	BytesRemoved int64 `json:"bytes_removed"`
	OldVersions  int64 `json:"old_versions"`
	// DataFilesRemoved counts blob sidecars too.
	DataFilesRemoved        int64 `json:"data_files_removed"`
	TransactionFilesRemoved int64 `json:"transaction_files_removed"`
	IndexFilesRemoved       int64 `json:"index_files_removed"`
	DeletionFilesRemoved    int64 `json:"deletion_files_removed"`
	// FailedDeletes counts the files that the storage would not remove. They are in no other count.
	FailedDeletes int64 `json:"failed_deletes"`
}

// CleanupExplanation says what a cleanup would remove.
type CleanupExplanation struct {
	ReadVersion uint64       `json:"read_version"`
	Stats       CleanupStats `json:"stats"`
	// CandidateFiles is empty unless the option include_files is set. It holds at most CandidateFileLimit files.
	CandidateFiles          []CleanupCandidateFile `json:"candidate_files"`
	CandidateFilesTruncated bool                   `json:"candidate_files_truncated"`
	CandidateFileLimit      int64                  `json:"candidate_file_limit"`
	// ReferencedBranches start from versions that the options select.
	ReferencedBranches []CleanupReferencedBranch `json:"referenced_branches"`
	Warnings           []string                  `json:"warnings"`
}

func newCleanupExplanation(e cleanup.Explanation) CleanupExplanation {
	files := convertAll(e.CandidateFiles, func(f cleanup.File) CleanupCandidateFile { return CleanupCandidateFile(f) })
	branches := convertAll(e.ReferencedBranches, func(b cleanup.Branch) CleanupReferencedBranch { return CleanupReferencedBranch(b) })
	return CleanupExplanation{e.ReadVersion, CleanupStats(e.Stats), files, e.CandidateFilesTruncated, e.CandidateFileLimit, branches, e.Warnings}
}

// CleanupCandidateFile is one that a cleanup would remove.
type CleanupCandidateFile struct {
	// Path is as stock Lance gives it: from the root of the file system or the bucket, with no leading slash.
	Path string `json:"path"`
	// Kind is manifest, data, transaction, index, deletion or temporary_manifest.
	Kind string `json:"kind"`
	// Unverified says that no version names the file.
	Unverified bool  `json:"unverified"`
	SizeBytes  int64 `json:"size_bytes"`
}

// CleanupReferencedBranch is one that descends from a version of the table being cleaned.
type CleanupReferencedBranch struct {
	Name              string `json:"name"`
	ReferencedVersion uint64 `json:"referenced_version"`
	// CleanupCandidate says that the branch would be cleaned first.
	CleanupCandidate bool `json:"cleanup_candidate"`
}
