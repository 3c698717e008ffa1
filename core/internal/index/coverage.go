package index

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Coverage says how much of a table an index serves.
type Coverage struct {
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
	// Outgrown marks a vector index whose partitions were trained for far fewer rows.
	Outgrown bool `json:"outgrown"`
}

// Coverages describes the indexes that are not the system's own, in order of name.
func Coverages(ctx context.Context, snapshot *table.Snapshot) ([]Coverage, error) {
	v, err := catalog.Of(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	var all []Coverage
	for _, name := range v.Names(false) {
		entries := v.Named(name)
		d, err := describeIndex(ctx, v, entries)
		if err != nil {
			// Only the exact name of the type needs the index's files.
			plain := *entries[0]
			plain.Type = nil
			d, err = describeIndex(ctx, v, slices.Concat([]*catalog.Entry{&plain}, entries[1:]))
		}
		if err != nil {
			return nil, err
		}
		covered := catalog.CoveredBy(entries)
		unindexed := roaring.AndNot(v.Live, covered)
		c := Coverage{
			Name: name, IndexType: d.IndexType, Columns: d.FieldNames, Segments: int64(len(entries)), Bytes: d.TotalSizeBytes,
			UnindexedFragments: int64(unindexed.GetCardinality()), DeferredRemaps: deferredRemaps(v, entries),
		}
		if c.IndexedRows, err = v.LiveRows(ctx, covered); err != nil {
			return nil, err
		}
		if c.UnindexedRows, err = v.LiveRows(ctx, unindexed); err != nil {
			return nil, err
		}
		// A damaged index is for verify to report.
		c.Outgrown, _ = isOutgrown(ctx, v, entries)
		all = append(all, c)
	}
	return all, nil
}

// deferredRemaps counts the deferred compactions that moved rows of a segment after it was written.
func deferredRemaps(v *catalog.View, entries []*catalog.Entry) (count int64) {
	// origins grows, newest step first, into every fragment that each segment's rows have been in.
	origins := make([]*roaring.Bitmap, len(entries))
	for i, e := range entries {
		origins[i] = e.Covered.Clone()
	}
	for _, step := range slices.Backward(v.ReuseIndex.Steps) {
		isBehind := false
		for _, group := range step.Groups {
			m := catalog.MoveOf(group.OldFragments, group.NewFragments)
			for i, e := range entries {
				if e.DatasetVersion <= step.DatasetVersion && origins[i].Intersects(m.To) {
					origins[i].Or(m.From)
					isBehind = true
				}
			}
		}
		if isBehind {
			count++
		}
	}
	return count
}
