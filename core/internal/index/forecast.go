package index

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Forecast is what some rewrites and an optimization would do to one index.
type Forecast struct {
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

// Forecasts takes the sources of each rewrite, and the options of the optimization, which are nil if there is none.
func Forecasts(ctx context.Context, snapshot *table.Snapshot, rewrites []*roaring.Bitmap, options *OptimizeOptions) ([]Forecast, error) {
	v, err := catalog.Of(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	all := []Forecast{}
	for _, name := range v.Names(false) {
		f := &forecaster{Forecast: Forecast{Name: name}, view: v, entries: v.Named(name), written: map[*catalog.Entry]bool{}}
		before := catalog.CoveredBy(f.entries)
		for _, sources := range rewrites {
			f.rewrite(sources)
		}
		if f.Explanation = "no rows of the other segments would move"; options != nil {
			if err := f.optimize(ctx, *options); err != nil {
				return nil, err
			}
		}
		if err := f.count(ctx, before); err != nil {
			return nil, err
		}
		all = append(all, f.Forecast)
	}
	return all, nil
}

// forecaster changes its entries as the work would, but keeps the ids of the fragments.
type forecaster struct {
	Forecast
	view    *catalog.View
	entries []*catalog.Entry
	written map[*catalog.Entry]bool
}

func (f *forecaster) rewrite(sources *roaring.Bitmap) {
	touched := slices.DeleteFunc(slices.Clone(f.entries), func(e *catalog.Entry) bool { return !e.Covered.Intersects(sources) })
	if len(touched) > 1 || len(touched) == 1 && (f.view.HoldsAddresses(touched[0]) || !catalog.Contains(touched[0].Covered, sources)) {
		f.write(touched[0], roaring.Or(catalog.CoveredBy(touched), sources))
	}
}

// write puts a segment like another in the place of those over some fragments.
func (f *forecaster) write(like *catalog.Entry, fragments *roaring.Bitmap) {
	made := catalog.NewEntry(like.IndexMetadata, like.Type, fragments)
	f.entries = slices.DeleteFunc(f.entries, func(e *catalog.Entry) bool { return catalog.Contains(fragments, roaring.And(e.Covered, f.view.Live)) })
	f.entries, f.written[made] = append(f.entries, made), true
}

func (f *forecaster) optimize(ctx context.Context, options OptimizeOptions) error {
	x := &extension{name: f.Name}
	if err := x.plan(ctx, f.view, options, TimeLimit{}); err != nil {
		return err
	}
	batches, like := x.batches, x.entries[len(x.entries)-1]
	if f.Explanation = "num_indices_to_merge leaves the other segments out"; options.Tiered {
		f.Explanation = "each other segment waits for those of about its size to catch up with it"
	}
	var err error
	if !x.retrain && len(f.written) > 0 {
		batches, err = chooseBatches(ctx, f.view, f.entries, options, false)
	}
	if err != nil || len(batches) == 0 {
		return err
	}
	if _, err := writer.RecipeOf(ctx, f.view, like, x.retrain); err != nil && errs.KindOf(err) == errs.IndexType {
		f.Explanation = err.Error()
		return nil
	} else if err != nil {
		return err
	}
	for _, each := range batches {
		f.write(like, each.fragments)
	}
	f.Retrained = x.retrain
	return nil
}

func (f *forecaster) count(ctx context.Context, before *roaring.Bitmap) (err error) {
	for _, e := range f.entries {
		if !f.written[e] {
			f.SegmentsKept++
			continue
		}
		rows, err := f.view.LiveRows(ctx, e.Covered)
		if err != nil {
			return err
		}
		f.SegmentsWritten, f.RowsWritten = f.SegmentsWritten+1, f.RowsWritten+rows
	}
	covered := catalog.CoveredBy(f.entries)
	if f.SegmentsKept == 0 && catalog.Contains(covered, f.view.Live) {
		f.Explanation = ""
	}
	f.NewRows, err = f.view.LiveRows(ctx, roaring.AndNot(covered, before))
	return err
}
