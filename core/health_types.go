package core

import (
	"github.com/lancecompact/lancecompact/core/internal/health"
	"github.com/lancecompact/lancecompact/core/internal/index"
)

// Inspection reports one version's health. A part that is nil or empty may be named in Unavailable.
type Inspection struct {
	Version uint64 `json:"version"`
	// DataStorageVersion is the format of the table's new data files.
	DataStorageVersion string `json:"data_storage_version"`
	StableRowIDs       bool   `json:"stable_row_ids"`
	Fragments          int64  `json:"fragments"`
	// Rows counts live rows.
	Rows        uint64 `json:"rows"`
	DeletedRows uint64 `json:"deleted_rows"`
	DataFiles   int64  `json:"data_files"`
	// MostFilesInFragment is the number of data files of the fragment that has the most.
	MostFilesInFragment int64 `json:"most_files_in_fragment"`
	// Bytes is the size of the data files, and SidecarBytes that of the blob files beside them.
	Bytes        int64 `json:"bytes"`
	SidecarBytes int64 `json:"sidecar_bytes"`
	// DeletedBytes estimates the part of both that deleted rows hold, taking a fragment's rows as equal.
	DeletedBytes int64 `json:"deleted_bytes"`

	// Histogram runs from the smallest fragments to the largest.
	Histogram      []SizeBucket    `json:"histogram"`
	DroppedColumns *DroppedColumns `json:"dropped_columns"`
	OldVersions    *OldVersions    `json:"old_versions"`
	Indexes        []IndexCoverage `json:"indexes"`
	Compaction     *CompactionGain `json:"compaction"`
	// Upkeep is what the next Maintain would write. It is nil if Compaction is.
	Upkeep      *Upkeep       `json:"upkeep"`
	Unavailable []Unavailable `json:"unavailable"`
	// UpkeepIsOff says that the table's config keeps Maintain away.
	UpkeepIsOff bool `json:"upkeep_is_off,omitempty"`
	// Clustering is nil unless the options or the table's config ask for an order.
	Clustering *Clustering `json:"clustering,omitempty"`
}

// Clustering says how far a table has the order of sort_by or cluster_by.
type Clustering struct {
	// Method is "sort", "curve" or "vector".
	Method string   `json:"method"`
	Keys   []string `json:"keys"`
	// Runs counts the sets of fragments that were sorted together. Any key lies in about one fragment of each.
	Runs              int64  `json:"runs"`
	SortedRows        uint64 `json:"sorted_rows"`
	LargestRunRows    uint64 `json:"largest_run_rows"`
	UnsortedRows      uint64 `json:"unsorted_rows"`
	UnsortedFragments int64  `json:"unsorted_fragments"`
}

func newInspection(i health.Inspection) Inspection {
	return Inspection{
		i.Version, i.DataStorageVersion, i.StableRowIDs, i.Fragments, i.Rows, i.DeletedRows, i.DataFiles, i.MostFilesInFragment,
		i.Bytes, i.SidecarBytes, i.DeletedBytes,
		convertAll(i.Histogram, func(b health.SizeBucket) SizeBucket { return SizeBucket(b) }),
		(*DroppedColumns)(i.DroppedColumns), (*OldVersions)(i.OldVersions),
		convertAll(i.Indexes, func(c index.Coverage) IndexCoverage { return IndexCoverage(c) }),
		(*CompactionGain)(i.Compaction), newUpkeep(i.Upkeep),
		convertAll(i.Unavailable, func(u health.Unavailable) Unavailable { return Unavailable(u) }), i.UpkeepIsOff,
		(*Clustering)(i.Clustering),
	}
}

// SizeBucket is the fragments that have from MinRows to MaxRows live rows.
type SizeBucket struct {
	MinRows     uint64 `json:"min_rows"`
	MaxRows     uint64 `json:"max_rows"`
	Fragments   int64  `json:"fragments"`
	Rows        uint64 `json:"rows"`
	DeletedRows uint64 `json:"deleted_rows"`
	// Bytes counts data files and sidecars.
	Bytes int64 `json:"bytes"`
}

// DroppedColumns is the space that dropped or replaced columns hold in the version's files.
type DroppedColumns struct {
	Fragments int64 `json:"fragments"`
	Bytes     int64 `json:"bytes"`
}

// OldVersions is what a cleanup would remove if it kept only what it must.
type OldVersions struct {
	Versions int64 `json:"versions"`
	Bytes    int64 `json:"bytes"`
}

// IndexCoverage says how much of a table an index serves.
type IndexCoverage struct {
	Name      string   `json:"name"`
	IndexType string   `json:"index_type"`
	Columns   []string `json:"columns"`
	Segments  int64    `json:"segments"`
	// Bytes is nil if the manifest does not record it.
	Bytes              *uint64 `json:"bytes"`
	IndexedRows        uint64  `json:"indexed_rows"`
	UnindexedRows      uint64  `json:"unindexed_rows"`
	UnindexedFragments int64   `json:"unindexed_fragments"`
	// DeferredRemaps counts the compactions that the index has yet to catch up with.
	DeferredRemaps int64 `json:"deferred_remaps"`
	// Outgrown marks a vector index whose partitions were trained for far fewer rows. Maintain trains it again.
	Outgrown bool `json:"outgrown"`
}

// CompactionGain is what a compaction would do.
type CompactionGain struct {
	Tasks            int64 `json:"tasks"`
	FragmentsRemoved int64 `json:"fragments_removed"`
	// FragmentsRepacked keep their ids and rows, and count in none of the other figures.
	FragmentsRepacked int64 `json:"fragments_repacked,omitempty"`
	// FragmentsAdded is an estimate where a byte limit cuts the outputs.
	FragmentsAdded     int64  `json:"fragments_added"`
	RowsRewritten      uint64 `json:"rows_rewritten"`
	DeletedRowsRemoved uint64 `json:"deleted_rows_removed"`
	// BytesRewritten is the size of the fragments that would be replaced.
	BytesRewritten int64 `json:"bytes_rewritten"`
	// BytesShed estimates the part of it that deleted rows and dropped columns hold.
	BytesShed int64 `json:"bytes_shed"`
	// Reasons counts the table's fragments by the plan's reason for each.
	Reasons map[string]int64 `json:"reasons"`
}

// Upkeep is what Maintain would write. Its compaction's Reasons say why it would leave the other fragments.
type Upkeep struct {
	Compaction *CompactionGain `json:"compaction"`
	Indexes    []IndexUpkeep   `json:"indexes"`
}

func newUpkeep(u *health.Upkeep) *Upkeep {
	if u == nil {
		return nil
	}
	return &Upkeep{(*CompactionGain)(u.Compaction), convertAll(u.Indexes, func(f index.Forecast) IndexUpkeep { return IndexUpkeep(f) })}
}

// IndexUpkeep is what Maintain would do to one index.
type IndexUpkeep struct {
	Name string `json:"name"`
	// NewRows are those that it would gain.
	NewRows uint64 `json:"new_rows"`
	// SegmentsWritten counts the new and the remapped segments, which would hold RowsWritten. SegmentsKept stay as they are.
	SegmentsWritten int64  `json:"segments_written"`
	RowsWritten     uint64 `json:"rows_written"`
	SegmentsKept    int64  `json:"segments_kept"`
	// Retrained says that a vector index would get new partitions.
	Retrained bool `json:"retrained"`
	// Explanation says why segments or rows would be left as they are. It is for people.
	Explanation string `json:"explanation"`
}

// Unavailable is a part of an Inspection that could not be made.
type Unavailable struct {
	// Part is its JSON key.
	Part   string `json:"part"`
	Reason string `json:"reason"`
}

// VerifyOptions steer Verify. The zero value is the default.
type VerifyOptions struct {
	// Deep also decodes every live value of every column.
	Deep bool `json:"deep"`
	// MaxFindings bounds each of the two lists of findings. Zero means 100.
	MaxFindings int `json:"max_findings"`
}

// Verification is what Verify found.
type Verification struct {
	Version uint64 `json:"version"`
	// OK says that there is no fault. Something may still be unchecked.
	OK bool `json:"ok"`
	// These count what was examined. Rows are live rows.
	Fragments     int64  `json:"fragments"`
	Rows          uint64 `json:"rows"`
	DataFiles     int64  `json:"data_files"`
	DeletionFiles int64  `json:"deletion_files"`
	IndexSegments int64  `json:"index_segments"`
	// Faults are the first of FaultCount, in an order that depends only on the table.
	Faults     []Finding `json:"faults"`
	FaultCount int64     `json:"fault_count"`
	// Unchecked are the first of UncheckedCount things that this library cannot judge.
	Unchecked      []Finding `json:"unchecked"`
	UncheckedCount int64     `json:"unchecked_count"`
}

func newVerification(v health.Verification) Verification {
	finding := func(f health.Finding) Finding { return Finding(f) }
	return Verification{
		v.Version, v.OK, v.Fragments, v.Rows, v.DataFiles, v.DeletionFiles, v.IndexSegments,
		convertAll(v.Faults, finding), v.FaultCount, convertAll(v.Unchecked, finding), v.UncheckedCount,
	}
}

// Finding is a fault, or something that could not be checked.
type Finding struct {
	// Check is a stable word for programs: "manifest", "data_file", "blob", "deletion_file", "row_ids" or "index".
	Check string `json:"check"`
	// FragmentID and Index say where it is, if it is in one.
	FragmentID *uint64 `json:"fragment_id"`
	Index      *string `json:"index"`
	// Message is for people. It names the file, if there is one.
	Message string `json:"message"`
}
