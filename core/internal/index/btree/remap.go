package btree

import (
	"context"
	"math"

	"github.com/bits-and-blooms/bitset"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// remapper rewrites the addresses first. Only if that drops rows do the values and the bounds change.
type remapper struct {
	*segment.Remap
	*stored
	out     *file.Writer
	stripes []stripe
}

// stripe is some old rows that one worker takes.
type stripe struct {
	from, to int
	// gone has the dropped rows, counted from the stripe's first.
	gone bitset.BitSet
}

func (s *stripe) survivors() int { return s.to - s.from - int(s.gone.Count()) }

func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	old, err := open(ctx, job.From)
	if err != nil {
		return segment.Written{}, err
	}
	defer old.close()
	r := &remapper{Remap: job, stored: old}
	return segment.Written{Details: job.From.Details, Version: job.From.Version}, r.run(ctx)
}

func (r *remapper) run(ctx context.Context) error {
	values, err := r.pages.Column(r.pages.Leaves[0])
	if err != nil {
		return err
	}
	ids, err := r.pages.Column(r.pages.Leaves[1])
	if err != nil {
		return err
	}
	if r.out, err = r.To.Create(ctx, pagesName, r.pages.Version, r.pages.Leaves, r.pages.Size/int64(max(1, r.Range.Count))); err != nil {
		return err
	}
	first, end := r.Range.Of(r.pages.Rows)
	for from, step := first, r.Budget.PageBytes/16; from < end; from += step {
		r.stripes = append(r.stripes, stripe{from: from, to: min(from+step, end)})
	}
	if err := r.moveAddresses(ctx, ids); err != nil {
		return err
	}
	bounds := &lookup{leaves: r.lookup.Leaves, pageRows: r.pageRows}
	for i := range r.stripes {
		bounds.extend(r.stripes[i].survivors())
	}
	if bounds.rows == r.pages.Rows && !r.Range.IsPart() {
		return r.copyValues(ctx, values)
	}
	if err := r.filterValues(ctx, values, bounds); err != nil {
		return err
	} else if r.Range.IsPart() {
		return r.out.Finish(uint64(bounds.rows), nil)
	}
	return finish(ctx, r.Budget, r.out, bounds.rows, func(ctx context.Context, _ *parallel.Worker) error {
		return bounds.write(ctx, r.To, r.lookup.Version, r.lookup.Schema.Metadata)
	})
}

// eachStripe gives every stripe its place in one of the output's leaves.
func (r *remapper) eachStripe(ctx context.Context, leaf *batch.Leaf, job func(context.Context, *parallel.Worker, int, *file.PageWriter) error) error {
	outputs := make([]*file.PageWriter, len(r.stripes))
	for i := range outputs {
		outputs[i] = r.out.NewPageWriter(leaf)
	}
	return parallel.Run(ctx, r.Budget, len(outputs), func(ctx context.Context, w *parallel.Worker, i int) error {
		return job(ctx, w, i, outputs[i])
	})
}

func (r *remapper) moveAddresses(ctx context.Context, ids *file.Column) error {
	leaf := r.pages.Leaves[1]
	return r.eachStripe(ctx, leaf, func(ctx context.Context, w *parallel.Worker, i int, out *file.PageWriter) error {
		s, done := &r.stripes[i], 0
		return w.Each(ctx, ids, leaf, s.from, s.to, func(b *batch.Batch) error {
			b.Flatten()
			for row := range b.Def {
				if indexfile.IsNull(b, row) {
					return errs.New(errs.Corrupt, "%s: corrupt file: a row has no address", r.pages.Name)
				}
			}
			addresses := buf.View[uint64](b.Data)
			if r.Addresses.MapAll(addresses) > 0 {
				addresses = s.dropGone(addresses, done)
			}
			done += b.Rows
			return writeAddresses(w, out, leaf, addresses)
		})
	})
}

func (s *stripe) dropGone(addresses []uint64, first int) []uint64 {
	kept := addresses[:0]
	for i, address := range addresses {
		if address == rowmap.Gone {
			s.gone.Set(uint(first + i))
		} else {
			kept = append(kept, address)
		}
	}
	return kept
}

func (r *remapper) copyValues(ctx context.Context, values *file.Column) error {
	w := &parallel.Worker{PageBytes: r.Budget.PageBytes}
	if err := w.CopyColumn(ctx, values, r.pages.Leaves[0], r.out); err != nil {
		return err
	}
	return finish(ctx, r.Budget, r.out, r.pages.Rows, r.copyLookup)
}

// copyLookup decodes the file first, so that damage is not carried into the new segment.
func (r *remapper) copyLookup(ctx context.Context, w *parallel.Worker) error {
	for _, leaf := range r.lookup.Leaves {
		if err := r.lookup.Each(ctx, w, leaf, func(*batch.Batch) error { return nil }); err != nil {
			return err
		}
	}
	return r.To.CopyFile(ctx, r.From.Folder, lookupName)
}

func (r *remapper) filterValues(ctx context.Context, values *file.Column, bounds *lookup) error {
	leaf, scratch := r.pages.Leaves[0], make([]batch.Batch, r.Budget.Workers)
	return r.eachStripe(ctx, leaf, func(ctx context.Context, w *parallel.Worker, i int, out *file.PageWriter) error {
		s, kept, done := &r.stripes[i], &scratch[w.Index], 0
		return w.Each(ctx, values, leaf, s.from, s.to, func(b *batch.Batch) error {
			kept.Reset(leaf)
			for row := 0; row < b.Rows; {
				end := min(b.Rows, s.nextGone(done+row)-done)
				if end > row {
					kept.AppendRows(b, row, end)
				}
				row = end + 1
			}
			done += b.Rows
			return writeValues(w, out, bounds.ranges[i], kept)
		})
	})
}

func (s *stripe) nextGone(from int) int {
	if row, found := s.gone.NextSet(uint(from)); found {
		return int(row)
	}
	return math.MaxInt
}
