// Package health reports the state of a table, and checks that its parts agree. It never writes.
package health

import (
	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/index"
)

// Inspection is a report of one version's health. A part that is nil or empty may be named in Unavailable.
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
	Histogram      []SizeBucket        `json:"histogram"`
	DroppedColumns *DroppedColumns     `json:"dropped_columns"`
	OldVersions    *OldVersions        `json:"old_versions"`
	Indexes        []index.Coverage    `json:"indexes"`
	Compaction     *CompactionGain     `json:"compaction"`
	Upkeep         *Upkeep             `json:"upkeep"`
	Clustering     *compact.Clustering `json:"clustering,omitempty"`
	Unavailable    []Unavailable       `json:"unavailable"`
	// UpkeepIsOff says that the table's config keeps Maintain away.
	UpkeepIsOff bool `json:"upkeep_is_off,omitempty"`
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

// Unavailable is a part of an Inspection that could not be made.
type Unavailable struct {
	// Part is its JSON key.
	Part   string `json:"part"`
	Reason string `json:"reason"`
}
