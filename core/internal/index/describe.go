package index

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

var systemTypes = map[string]string{table.ReuseIndex: "FragmentReuse", table.MemWALIndex: "MemWal"}

// Describe describes every index of a version, in order of name.
func Describe(ctx context.Context, snapshot *table.Snapshot) ([]Description, error) {
	numbered := *snapshot
	var err error
	if numbered.Indexes, err = snapshot.Numbered(ctx); err != nil {
		return nil, err
	}
	v, err := newView(ctx, &numbered)
	if err != nil {
		return nil, err
	}
	descriptions := []Description{}
	for _, name := range v.names(true) {
		description, err := v.describe(ctx, v.named(name))
		if err != nil {
			return nil, err
		}
		descriptions = append(descriptions, description)
	}
	return descriptions, nil
}

func (v *view) describe(ctx context.Context, entries []*entry) (d Description, err error) {
	first := entries[0]
	d = Description{
		Name: first.Name, TypeURL: first.Details.GetTypeUrl(), Fields: append([]int32{}, first.Fields...), FieldNames: []string{},
		TotalSizeBytes: new(uint64),
	}
	if d.IndexType, d.Details, err = v.describeType(ctx, first); err != nil {
		return d, err
	}
	for _, id := range first.Fields {
		if field := v.schema.Field(id); field != nil {
			d.FieldNames = append(d.FieldNames, columnPath(field))
		}
	}
	for _, logical := range v.Indexes.LogicalIndexes {
		if logical.IndexName == d.Name {
			d.MaxSegmentSeq = new(logical.MaxSegmentSeq)
		}
	}
	known := roaring.New()
	for _, e := range entries {
		described := describeSegment(e)
		d.Segments = append(d.Segments, described)
		known.AddMany(described.FragmentIDs)
		if described.SizeBytes == nil || d.TotalSizeBytes == nil {
			d.TotalSizeBytes = nil
		} else {
			*d.TotalSizeBytes += *described.SizeBytes
		}
	}
	d.NumRowsIndexed, err = v.liveRows(ctx, known)
	return d, err
}

func describeSegment(e *entry) SegmentDescription {
	own := proto.CloneOf(e.IndexMetadata)
	described := SegmentDescription{
		UUID: table.SegmentID(e.Id), DatasetVersionAtLastUpdate: e.DatasetVersion, FragmentIDs: []uint32{}, IndexVersion: e.GetIndexVersion(),
		CreatedAtMillis: own.CreatedAt, BaseID: own.BaseId, CoveringFields: append([]int32{}, e.CoveringFields...), SegmentSeq: own.SegmentSeq,
	}
	if e.stored != nil {
		described.FragmentIDs = e.covered.ToArray()
	}
	if len(e.Files) > 0 {
		described.SizeBytes = new(sizeOf(e.IndexMetadata))
	}
	return described
}

func (v *view) describeType(ctx context.Context, e *entry) (name string, details map[string]any, err error) {
	switch {
	case e.kind == nil:
		name = cmp.Or(systemTypes[e.Name], segment.ShortName(e.Details.GetTypeUrl()))
	case e.kind.Describe == nil:
		name = e.kind.Name
	default:
		var opened *segment.Segment
		if opened, err = v.open(e.IndexMetadata); err == nil {
			name, details, err = e.kind.Describe(ctx, opened)
		}
	}
	if details == nil {
		details = map[string]any{}
	}
	return name, details, inIndex(e.Name, err)
}

func noIndex(name string) error { return errs.New(errs.NoIndex, "the index %q was not found", name) }

// Statistics returns what stock Lance's index_stats does.
func Statistics(ctx context.Context, snapshot *table.Snapshot, name string) (map[string]any, error) {
	v, err := newView(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	entries := v.named(name)
	switch {
	case len(entries) == 0:
		return nil, noIndex(name)
	case name == table.ReuseIndex:
		return map[string]any{"num_versions": len(v.reuse.Steps)}, nil
	case table.IsSystemIndex(name):
		return map[string]any{}, nil
	}
	parts, rows := make([]map[string]any, len(entries)), make([]uint64, len(entries))
	var updated *uint64
	for i, e := range entries {
		if parts[i], err = v.segmentStatistics(ctx, e); err != nil {
			return nil, inIndex(name, err)
		}
		if rows[i], err = v.liveRows(ctx, e.covered); err != nil {
			return nil, err
		}
		if e.CreatedAt != nil && (updated == nil || *e.CreatedAt > *updated) {
			updated = new(*e.CreatedAt)
		}
	}
	statistics := map[string]any{
		"name": name, "index_type": statisticsType(entries, parts), "num_indices": len(entries), "num_segments": len(entries),
		"indices": parts, "segments": parts, "num_indexed_rows_per_delta": rows, "updated_at_timestamp_ms": updated,
	}
	covered := coveredBy(entries)
	for state, ids := range map[string]*roaring.Bitmap{"indexed": roaring.And(v.live, covered), "unindexed": roaring.AndNot(v.live, covered)} {
		statistics["num_"+state+"_fragments"] = ids.GetCardinality()
		if statistics["num_"+state+"_rows"], err = v.liveRows(ctx, ids); err != nil {
			return nil, err
		}
	}
	return statistics, nil
}

// segmentStatistics is empty for a segment that covers nothing, or whose files we cannot read.
func (v *view) segmentStatistics(ctx context.Context, e *entry) (map[string]any, error) {
	if e.kind == nil || e.kind.Statistics == nil || e.covered.IsEmpty() {
		return map[string]any{}, nil
	}
	opened, err := v.open(e.IndexMetadata)
	if err != nil {
		return nil, err
	}
	statistics, err := e.kind.Statistics(ctx, opened)
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		return map[string]any{}, nil
	}
	return statistics, err
}

// statisticsType is stock's name for the type there, which is not always that of a description.
func statisticsType(entries []*entry, parts []map[string]any) any {
	first := entries[0]
	switch own, found := parts[0]["index_type"]; {
	case found:
		return own
	case first.kind == nil, coveredBy(entries).IsEmpty():
		return "N/A"
	case first.kind.StatisticsName != nil:
		return first.kind.StatisticsName(first.Details.GetValue())
	}
	return first.kind.Name
}

// Drop removes every segment of an index.
func Drop(ctx context.Context, snapshot *table.Snapshot, name string) (*table.Snapshot, error) {
	return snapshot.Table.Commit(ctx, table.Change{
		ReadVersion: snapshot.Version(),
		Apply: func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
			doomed := slices.DeleteFunc(slices.Clone(draft.Indexes.Segments), func(each *pb.IndexMetadata) bool { return each.Name != name })
			switch {
			case len(doomed) == 0:
				return nil, noIndex(name)
			case name == table.ReuseIndex:
				return nil, errs.New(errs.Refused, "the other indexes need %s to find their rows: remap them, which removes it", name)
			case table.IsSystemIndex(name):
				return nil, errs.New(errs.Refused, "%s belongs to the table's write-ahead log, and cannot be dropped", name)
			}
			draft.RemoveSegments(doomed...)
			return table.CreateIndex(nil, doomed), fenceAddresses(ctx, draft)
		},
	})
}
