package zones

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// keep copies the zones and the null rows of some fragments, from a file with the same columns.
func (o *output) keep(ctx context.Context, b *budget.Budget, old *indexfile.File, keeps func(fragment uint32) bool) error {
	w := &parallel.Worker{PageBytes: b.PageBytes}
	runs, err := keptRuns(ctx, w, old, keeps)
	if err != nil {
		return err
	}
	for _, run := range runs {
		o.zones += run.to - run.from
	}
	for i, leaf := range old.Leaves {
		column, err := old.Column(leaf)
		if err == nil {
			err = o.copyRuns(ctx, w, column, o.Leaves[i], runs)
		}
		if err != nil {
			return err
		}
	}
	return o.keepNulls(ctx, old, keeps)
}

// run is some consecutive zones.
type run struct{ from, to int }

func keptRuns(ctx context.Context, w *parallel.Worker, old *indexfile.File, keeps func(fragment uint32) bool) (runs []run, err error) {
	leaf, err := old.Leaf(Bounds[0].Name)
	if err != nil {
		return nil, err
	}
	zone := 0
	err = old.Each(ctx, w, leaf, func(b *batch.Batch) error {
		b.Flatten()
		for row, fragment := range buf.View[uint64](b.Data) {
			switch {
			case fragment > math.MaxUint32 || indexfile.IsNull(b, row):
				return errs.New(errs.Corrupt, "%s: corrupt file: zone %d is in no possible fragment", old.Name, zone)
			case !keeps(uint32(fragment)):
			case len(runs) > 0 && runs[len(runs)-1].to == zone:
				runs[len(runs)-1].to++
			default:
				runs = append(runs, run{zone, zone + 1})
			}
			zone++
		}
		return nil
	})
	return runs, err
}

func (o *output) copyRuns(ctx context.Context, w *parallel.Worker, column *file.Column, leaf *batch.Leaf, runs []run) (err error) {
	cursor, out := &w.Reader.Cursor, o.NewPageWriter(leaf)
	cursor.Open(ctx, column, leaf)
	w.Batch.Reset(leaf)
	for _, r := range runs {
		for err = cursor.Seek(r.from); err == nil && r.from < r.to; {
			var n int
			n, err = cursor.Read(&w.Batch, r.to-r.from, w.PageBytes)
			if r.from += n; err == nil && r.from < r.to {
				err = out.Write(&w.Encoder, &w.Batch)
				w.Batch.Reset(leaf)
			}
		}
		if err != nil {
			return err
		}
	}
	return out.Write(&w.Encoder, &w.Batch)
}

// keepNulls copies the null rows of some fragments, if the old file lists them.
func (o *output) keepNulls(ctx context.Context, old *indexfile.File, keeps func(fragment uint32) bool) error {
	if _, listed := old.Schema.Metadata[nullsKey]; !listed {
		return nil
	}
	set, err := old.GlobalBuffer(1)
	if err != nil {
		return err
	}
	err = new(rowset.Reader).Each(rowset.Treemap, set, func(rows []uint64) error {
		if len(rows) > 0 && keeps(uint32(rows[0]>>32)) {
			o.nulls.Add(rows)
		}
		return nil
	})
	if err != nil {
		err = fmt.Errorf("%s: %w", old.Name, err)
	}
	return cmp.Or(err, ctx.Err())
}
