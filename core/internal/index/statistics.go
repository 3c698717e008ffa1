package index

import (
	"cmp"
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Statistics returns what stock Lance's index_stats does.
func Statistics(ctx context.Context, snapshot *table.Snapshot, name string) (map[string]any, error) {
	v, err := catalog.Of(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	entries := v.Named(name)
	switch {
	case len(entries) == 0:
		return nil, noIndex(name)
	case name == table.ReuseIndex:
		return map[string]any{"num_versions": len(v.ReuseIndex.Steps)}, nil
	case table.IsSystemIndex(name):
		return map[string]any{}, nil
	}
	parts, rows := make([]map[string]any, len(entries)), make([]uint64, len(entries))
	var updated *uint64
	for i, e := range entries {
		if parts[i], err = segmentStatistics(ctx, v, e); err != nil {
			return nil, catalog.InIndex(name, err)
		}
		if rows[i], err = v.LiveRows(ctx, e.Covered); err != nil {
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
	covered := catalog.CoveredBy(entries)
	for state, ids := range map[string]*roaring.Bitmap{"indexed": roaring.And(v.Live, covered), "unindexed": roaring.AndNot(v.Live, covered)} {
		statistics["num_"+state+"_fragments"] = ids.GetCardinality()
		if statistics["num_"+state+"_rows"], err = v.LiveRows(ctx, ids); err != nil {
			return nil, err
		}
	}
	return statistics, nil
}

// segmentStatistics is empty for a segment that covers nothing, or whose files we cannot read.
func segmentStatistics(ctx context.Context, v *catalog.View, e *catalog.Entry) (map[string]any, error) {
	if e.Type == nil || e.Type.Statistics == nil || e.Covered.IsEmpty() {
		return map[string]any{}, nil
	}
	opened, err := v.Open(e.IndexMetadata)
	if err != nil {
		return nil, err
	}
	statistics, err := e.Type.Statistics(ctx, opened)
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		return map[string]any{}, nil
	}
	return statistics, err
}

// statisticsType is stock's name for the type there, which is not always that of a description.
func statisticsType(entries []*catalog.Entry, parts []map[string]any) any {
	first := entries[0]
	switch own, found := parts[0]["index_type"]; {
	case found:
		return own
	case first.Type == nil, catalog.CoveredBy(entries).IsEmpty():
		return "N/A"
	}
	return cmp.Or(first.Type.StatisticsName, first.Type.Name)
}
