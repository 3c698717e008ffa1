package index

import (
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/upkeep"
)

// batch is one segment for an optimization to build.
type batch struct {
	// merged is the segments that it stands in for.
	merged    []*catalog.Entry
	fragments *roaring.Bitmap
}

// chooseBatches says what to build for an index that has some segments. retrain says that they get a new model.
func chooseBatches(ctx context.Context, v *catalog.View, entries []*catalog.Entry, options OptimizeOptions, retrain bool) ([]batch, error) {
	if options.MaxRowsToConsolidate != nil {
		return consolidation(v, entries, uint64(*options.MaxRowsToConsolidate)), nil
	}
	toMerge, mostRows := 1, uint64(math.MaxUint64)
	if options.Retrain {
		toMerge = len(entries)
	} else if options.NumIndicesToMerge != nil {
		toMerge = min(*options.NumIndicesToMerge, len(entries))
	}
	if options.MaxRowsPerSegment != nil {
		mostRows = uint64(*options.MaxRowsPerSegment)
	}
	missing := roaring.AndNot(v.Live, catalog.CoveredBy(entries))
	if kind := entries[0].Type; kind != nil && (len(entries) > 1 || !missing.IsEmpty()) {
		if readers, err := v.ReadersOf(ctx, entries); err != nil {
			return nil, err
		} else if readers.Oldest < kind.ManySegmentsFrom || slices.ContainsFunc(entries, func(e *catalog.Entry) bool { return mustBeAlone(ctx, v, e) }) {
			toMerge, mostRows, options.Tiered = len(entries), math.MaxUint64, false
		}
	}
	if options.Tiered && !retrain {
		return tieredBatches(ctx, v, entries, missing, mostRows)
	}
	var pieces []batch
	for _, e := range entries[len(entries)-toMerge:] {
		if serves := roaring.And(e.Covered, v.Live); retrain {
			missing.Or(serves)
		} else {
			pieces = append(pieces, batch{[]*catalog.Entry{e}, serves})
		}
	}
	return packWith(ctx, v, pieces, missing, mostRows)
}

// mustBeAlone is for a segment beside which readers cannot search a new one. If it cannot be read, its merge says so.
func mustBeAlone(ctx context.Context, v *catalog.View, e *catalog.Entry) bool {
	if e.Details.GetTypeUrl() == "" || e.Stored == nil {
		return true
	}
	// Recent writers list the files, of which a vector index has two. That spares most segments a look.
	if len(e.Files) > 1 || len(e.Files) == 1 && e.Type != nil && e.Type.Model == nil {
		return false
	}
	r, _ := writer.RecipeOf(ctx, v, e, false)
	return r.IsOutdated
}

// tieredBatches merges the segments of like size, of which the missing rows are one.
func tieredBatches(ctx context.Context, v *catalog.View, entries []*catalog.Entry, missing *roaring.Bitmap, mostRows uint64) (batches []batch, err error) {
	rows := make([]uint64, len(entries)+1)
	for i, e := range entries {
		if rows[i], err = v.LiveRows(ctx, e.Covered); err != nil {
			return nil, err
		}
	}
	if rows[len(entries)], err = v.LiveRows(ctx, missing); err != nil {
		return nil, err
	} else if missing.IsEmpty() {
		rows = rows[:len(entries)]
	}
	// The last one takes the missing rows, unless an earlier one has.
	for _, merge := range append(policyOf(v).Segments(rows), []int{len(entries)}) {
		var pieces []batch
		added := roaring.New()
		for _, i := range merge {
			if i == len(entries) {
				added, missing = missing, added
			} else {
				pieces = append(pieces, batch{entries[i : i+1], roaring.And(entries[i].Covered, v.Live)})
			}
		}
		packed, err := packWith(ctx, v, pieces, added, mostRows)
		if err != nil {
			return nil, err
		}
		batches = append(batches, packed...)
	}
	return batches, nil
}

func policyOf(v *catalog.View) upkeep.Policy {
	var rows, bytes uint64
	for _, fragment := range v.Manifest.Fragments {
		rows += fragment.PhysicalRows
		for _, data := range fragment.Files {
			bytes += data.Size
		}
	}
	return upkeep.For(rows, bytes)
}

// packWith packs some segments and then some missing fragments, and leaves out a segment that would stay as it is.
func packWith(ctx context.Context, v *catalog.View, pieces []batch, missing *roaring.Bitmap, mostRows uint64) ([]batch, error) {
	for id := range roaring.Values(missing) {
		pieces = append(pieces, batch{fragments: roaring.BitmapOf(id)})
	}
	batches, err := pack(ctx, v, pieces, mostRows)
	changesNothing := func(b batch) bool { return len(b.merged) == 1 && !b.fragments.Intersects(missing) }
	return slices.DeleteFunc(batches, changesNothing), err
}

// pack joins neighbouring pieces for as long as their live rows stay within a limit.
func pack(ctx context.Context, v *catalog.View, pieces []batch, mostRows uint64) (batches []batch, err error) {
	var filled uint64
	for _, piece := range pieces {
		var rows uint64
		if mostRows < math.MaxUint64 {
			if rows, err = v.LiveRows(ctx, piece.fragments); err != nil {
				return nil, err
			}
		}
		if len(batches) == 0 || filled > 0 && filled+rows > mostRows {
			batches, filled = append(batches, batch{fragments: roaring.New()}), 0
		}
		last := &batches[len(batches)-1]
		last.merged, filled = append(last.merged, piece.merged...), filled+rows
		last.fragments.Or(piece.fragments)
	}
	return batches, nil
}

// consolidation merges the newest segments of a vector index, if at least two fit a number of rows, deleted ones included.
func consolidation(v *catalog.View, entries []*catalog.Entry, mostRows uint64) []batch {
	chosen, rows := batch{fragments: roaring.New()}, uint64(0)
	for i, e := range slices.Backward(entries) {
		serves := roaring.And(e.Covered, v.Live)
		for id := range roaring.Values(serves) {
			rows += v.Fragment(uint64(id)).PhysicalRows
		}
		if e.Type == nil || e.Type.Model == nil || rows > mostRows {
			break
		}
		chosen.merged = entries[i:]
		chosen.fragments.Or(serves)
	}
	if len(chosen.merged) < 2 {
		return nil
	}
	return []batch{chosen}
}
