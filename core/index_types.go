package core

import (
	"encoding/json"

	"github.com/lancecompact/lancecompact/core/internal/index"
)

// IndexSpec says what to build.
type IndexSpec struct {
	// Column is a name or a dotted path. Backquotes go around a name that has a dot in it.
	Column string `json:"column"`
	// IndexType is a name from [IndexTypes], such as BTREE, INVERTED or IVF_PQ, in any case.
	IndexType string `json:"index_type"`
	// Name defaults to <column>_idx, with a number added if another type or column has that name.
	Name string `json:"name,omitempty"`
	// Replace allows a name that is taken. It defaults to true for a scalar or text index, and to false for a
	// vector index or a segment.
	Replace *bool `json:"replace,omitempty"`
	// Train, if false, makes an empty index for a later optimization to fill.
	Train *bool `json:"train,omitempty"`
	// FragmentIDs is what a segment covers. A whole index takes none.
	FragmentIDs []uint32 `json:"fragment_ids"`
	// UUID names the segment's folder. It defaults to a random one.
	UUID string `json:"index_uuid,omitempty"`
	// Parameters is a JSON object of the type's own parameters, such as {"rows_per_zone": 4096}.
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

// IndexPlan is an index divided into segments that any machines can build.
type IndexPlan struct {
	// Spec is that of every segment, but for its fragments. It has the index's final name, and any trained model.
	Spec IndexSpec `json:"spec"`
	// FragmentIDs has an entry for each segment. With no rows to index, there are none.
	FragmentIDs [][]uint32 `json:"fragment_ids"`
}

// Segment gives the spec of one segment, for [Dataset.BuildIndexSegment].
func (p IndexPlan) Segment(i int) IndexSpec {
	return IndexSpec(index.Plan{Spec: index.Spec(p.Spec), FragmentIDs: p.FragmentIDs}.Segment(i))
}

// OptimizeOptions steer the extending of indexes over new rows.
type OptimizeOptions struct {
	// IndexNames is nil for every index. Unknown names are reported as skipped.
	IndexNames []string `json:"index_names"`
	// NumIndicesToMerge is how many of an index's newest segments are merged with the new rows.
	// It defaults to 1, and 0 gives the new rows a segment of their own.
	NumIndicesToMerge *int `json:"num_indices_to_merge,omitempty"`
	// Retrain rebuilds each index as one segment, and gives a vector index a new model.
	Retrain bool `json:"retrain,omitempty"`
	// MaxRowsPerSegment divides the new segment into several. A fragment or an older segment is never divided.
	MaxRowsPerSegment *int64 `json:"max_rows_per_segment,omitempty"`
	// MaxRowsToConsolidate only merges the newest segments of each vector index, as many as have this many rows.
	// It excludes the three options above.
	MaxRowsToConsolidate *int64 `json:"max_rows_to_consolidate,omitempty"`
	// Tiered merges the segments that are of like size, and no others, so that the cost follows the change.
	// It excludes NumIndicesToMerge, Retrain and MaxRowsToConsolidate.
	Tiered bool `json:"tiered,omitempty"`
	// MaxRowsPerTask divides the new rows among the tasks of a plan or a run. A fragment is never divided.
	MaxRowsPerTask *int64 `json:"max_rows_per_task,omitempty"`
}

// IndexDescription is one index: a name and its segments. The JSON keys are pylance's attributes.
type IndexDescription struct {
	Name    string `json:"name"`
	TypeURL string `json:"type_url"`
	// IndexType is stock Lance's name for the type, such as "BTree" or "IVF_PQ".
	IndexType string `json:"index_type"`
	// NumRowsIndexed counts the live rows of the fragments covered.
	NumRowsIndexed uint64                    `json:"num_rows_indexed"`
	Fields         []int32                   `json:"fields"`
	FieldNames     []string                  `json:"field_names"`
	Segments       []IndexSegmentDescription `json:"segments"`
	Details        map[string]any            `json:"details"`
	// TotalSizeBytes is nil if a segment does not list its files.
	TotalSizeBytes *uint64 `json:"total_size_bytes"`
	// MaxSegmentSeq is the highest number ever given under this name, or nil if none was.
	MaxSegmentSeq *uint64 `json:"max_segment_seq"`
}

func newIndexDescription(d index.Description) IndexDescription {
	segments := convertAll(d.Segments, func(s index.SegmentDescription) IndexSegmentDescription { return IndexSegmentDescription(s) })
	return IndexDescription{
		d.Name, d.TypeURL, d.IndexType, d.NumRowsIndexed, d.Fields, d.FieldNames, segments, d.Details, d.TotalSizeBytes, d.MaxSegmentSeq,
	}
}

// IndexSegmentDescription is one committed segment.
type IndexSegmentDescription struct {
	UUID                       string `json:"uuid"`
	DatasetVersionAtLastUpdate uint64 `json:"dataset_version_at_last_update"`
	// FragmentIDs is what the segment covers, deferred compactions followed. It may name fragments that are gone.
	FragmentIDs  []uint32 `json:"fragment_ids"`
	IndexVersion int32    `json:"index_version"`
	// CreatedAtMillis counts from the Unix epoch.
	CreatedAtMillis *uint64 `json:"created_at_ms"`
	SizeBytes       *uint64 `json:"size_bytes"`
	BaseID          *uint32 `json:"base_id"`
	CoveringFields  []int32 `json:"covering_fields"`
	// SegmentSeq orders the segments of one name. It is nil until a commit of ours numbers the segment.
	SegmentSeq *uint64 `json:"segment_seq"`
}

// IndexSegment names the files of one segment, and travels as JSON. It has the attributes of pylance's Index,
// so either side can commit what the other built.
type IndexSegment struct {
	UUID   string  `json:"uuid"`
	Name   string  `json:"name"`
	Fields []int32 `json:"fields"`
	// DatasetVersion is the version that the segment was built from.
	DatasetVersion uint64   `json:"dataset_version"`
	FragmentIDs    []uint32 `json:"fragment_ids"`
	IndexVersion   int32    `json:"index_version"`
	// CreatedAtMillis counts from the Unix epoch.
	CreatedAtMillis *uint64       `json:"created_at_ms"`
	BaseID          *uint32       `json:"base_id"`
	Files           []IndexFile   `json:"files"`
	IndexDetails    *IndexDetails `json:"index_details"`
	CoveringFields  []int32       `json:"covering_fields"`
	// ClusteringID and Metadata are the builder's own. A commit and a remap keep them.
	ClusteringID *uint32           `json:"clustering_id,omitempty"`
	Metadata     map[string]string `json:"metadata,omitempty"`
}

func newIndexSegment(s index.Segment) IndexSegment {
	return IndexSegment{
		s.UUID, s.Name, s.Fields, s.DatasetVersion, s.FragmentIDs, s.IndexVersion, s.CreatedAtMillis, s.BaseID,
		convertAll(s.Files, func(f index.File) IndexFile { return IndexFile(f) }),
		(*IndexDetails)(s.IndexDetails), s.CoveringFields, s.ClusteringID, s.Metadata,
	}
}

func (s IndexSegment) internal() index.Segment {
	return index.Segment{
		UUID: s.UUID, Name: s.Name, Fields: s.Fields, DatasetVersion: s.DatasetVersion, FragmentIDs: s.FragmentIDs,
		IndexVersion: s.IndexVersion, CreatedAtMillis: s.CreatedAtMillis, BaseID: s.BaseID,
		Files:        convertAll(s.Files, func(f IndexFile) index.File { return index.File(f) }),
		IndexDetails: (*index.Details)(s.IndexDetails), CoveringFields: s.CoveringFields, ClusteringID: s.ClusteringID, Metadata: s.Metadata,
	}
}

// IndexFile is one file of a segment.
type IndexFile struct {
	// Path is relative to the segment's folder.
	Path      string `json:"path"`
	SizeBytes uint64 `json:"size_bytes"`
}

// IndexDetails is the protobuf message that says what type a segment has. In JSON its value is base64.
type IndexDetails struct {
	TypeURL string `json:"type_url"`
	Value   []byte `json:"value"`
}

// CommittedIndexSegment is a segment with its type and its number.
type CommittedIndexSegment struct {
	Segment
	// IndexType is as in an IndexDescription.
	IndexType  string  `json:"index_type"`
	SegmentSeq *uint64 `json:"segment_seq"`
}

// Segment is the name under which [CommittedIndexSegment] embeds an [IndexSegment].
type Segment = IndexSegment

func newCommittedIndexSegment(s index.CommittedSegment) CommittedIndexSegment {
	return CommittedIndexSegment{newIndexSegment(s.Segment), s.IndexType, s.SegmentSeq}
}

// IndexReport says what a call did to a table's indexes.
type IndexReport struct {
	// Changed names the indexes that got new segments. If it is empty, no index file was written.
	Changed      []string       `json:"changed"`
	Skipped      []SkippedIndex `json:"skipped"`
	LostCoverage []LostCoverage `json:"lost_coverage"`
}

func newIndexReport(r index.Report) IndexReport {
	return IndexReport{r.Changed, convertAll(r.Skipped, func(s index.Skipped) SkippedIndex { return SkippedIndex(s) }), newLostCoverage(r.LostCoverage)}
}

// SkippedIndex is an index that a call left as it was.
type SkippedIndex struct {
	Index  string `json:"index"`
	Reason string `json:"reason"`
}

// LostCoverage is rows that an index served before a commit and no longer does. Queries scan them instead.
type LostCoverage struct {
	Index string `json:"index"`
	// FragmentIDs are the fragments that hold those rows now.
	FragmentIDs []uint32 `json:"fragment_ids"`
	Reason      string   `json:"reason"`
}

func newLostCoverage(lost []index.LostCoverage) []LostCoverage {
	return convertAll(lost, func(l index.LostCoverage) LostCoverage { return LostCoverage(l) })
}
