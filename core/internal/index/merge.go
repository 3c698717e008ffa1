package index

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// Merge builds one segment, from the latest version, over the rows that some others cover. It commits nothing.
func (j *Job) Merge(ctx context.Context, segments []Segment) (Segment, error) {
	merged, err := j.merge(ctx, segments)
	if err != nil {
		return Segment{}, j.Finish(ctx, nil, err)
	}
	return exportSegment(merged.IndexMetadata, merged.Covered), nil
}

func (j *Job) merge(ctx context.Context, segments []Segment) (*part, error) {
	entries, err := importSegments(segments)
	if err != nil {
		return nil, err
	}
	v, err := j.latestView(ctx)
	if err != nil {
		return nil, err
	}
	parts, err := loadParts(ctx, v, entries)
	if err != nil {
		return nil, err
	}
	if err := parts[0].checkColumn(v); err != nil {
		return nil, err
	}
	if err := checkOneVariant(ctx, v, entries); err != nil {
		return nil, err
	}
	r, err := writer.RecipeOf(ctx, v, entries[0], false)
	if err != nil {
		return nil, err
	}
	unchanged := make([]*catalog.Entry, len(parts))
	for i, p := range parts {
		unchanged[i] = p.trimmed(v)
	}
	if r.MergeInputs, err = j.MergeInputs(v, unchanged, v.Snapshot, nil); err != nil {
		return nil, err
	}
	if !catalog.Contains(v.Live, catalog.CoveredBy(entries)) {
		_, err = v.Table.History(ctx, oldestVersion(parts), func(version uint64, transaction *pb.Transaction) error {
			if version > v.Version() {
				return nil
			}
			return j.noteMoves(version, transaction)
		})
	}
	if err != nil {
		return nil, err
	}
	return j.buildPart(ctx, v, r, nil, roaring.And(catalog.Destinations(catalog.CoveredBy(entries), j.movesUpTo(v)), v.Live))
}
