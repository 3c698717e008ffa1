package rewrite

import (
	"context"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// A stripe is the consecutive sources that are open together.

// sourceRange is the offsets [from, to) of one source.
type sourceRange struct {
	source   *Source
	from, to int
	fragment *scan.Fragment
}

// offsetOf returns the offset of a source's n-th live row, or its end.
func offsetOf(source *Source, n int) int {
	return sort.Search(int(source.Rows), func(offset int) bool { return source.LiveBefore(offset+1) > n })
}

// nextStripe takes as many sources, from a live row on, as may be open together. Two stripes fit the budget,
// so that one can be opened while the other is worked on.
func (r *run) nextStripe(from, to int) (ranges []sourceRange, cost int64, end int) {
	for end = from; end < to; {
		i := r.estimate.sourceOf(end)
		source, first, last := &r.Sources[i], r.estimate.rowsBefore[i], r.estimate.rowsBefore[i+1]
		if len(ranges) > 0 && cost+openCost(source) > r.OpenBytes/2 {
			break
		}
		p := sourceRange{source: source, to: int(source.Rows)}
		if end > first {
			p.from = offsetOf(source, end-first)
		}
		if to < last {
			p.to = offsetOf(source, to-first)
		}
		ranges, cost, end = append(ranges, p), cost+openCost(source), min(to, last)
	}
	if r.keptOpen != nil {
		cost = 0
	}
	return ranges, min(cost, r.OpenBytes/2), end
}

// pass is one reading of some leaves, a stripe at a time.
type pass struct {
	*run
	leaves []*batch.Leaf
	mode   Mode
	// sink is where pages are copied to, and healed may be nil.
	sink   *file.Sink
	healed *healedLeaves
	// prepare is called for a column's jobs in order, with the first live row of each.
	prepare func(j job, row int) jobFunc
}

type jobFunc func(ctx context.Context, w *workspace) error

// over reads the live rows [from, to).
func (s *pass) over(ctx context.Context, from, to int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer errs.Recover(&err)
		for from < to && err == nil {
			ranges, cost, end := s.nextStripe(from, to)
			from, err = end, s.startStripe(ctx, group, ranges, from, cost)
		}
		return err
	})
	return group.Wait()
}

// startStripe opens a stripe's sources and starts its jobs, column by column. The last to end closes them.
func (s *pass) startStripe(ctx context.Context, group *errgroup.Group, ranges []sourceRange, first int, cost int64) error {
	if err := s.open.Acquire(ctx, cost); err != nil {
		return err
	}
	dispatch := &dispatcher{pass: s, ctx: ctx, goroutines: group}
	defer group.Go(func() error {
		dispatch.running.Wait()
		s.closeRanges(ranges)
		s.open.Release(cost)
		return nil
	})
	if err := s.openRanges(ctx, ranges); err != nil {
		return err
	}
	for _, leaf := range s.leaves {
		var jobs []job
		err := s.do(ctx, func(*workspace) (err error) {
			jobs, err = s.planColumn(ctx, leaf, ranges)
			return err
		})
		for i, row := 0, first; i < len(jobs) && err == nil; i++ {
			err, row = dispatch.add(jobs[i], s.prepare(jobs[i], row)), row+jobs[i].rows
		}
		if err != nil {
			return err
		}
	}
	return dispatch.flush()
}

// visitFunc takes the workspace's batch, whose rows start at a live row. They are all of one column if they are blobs
// or have a dictionary.
type visitFunc func(ctx context.Context, w *workspace, column *scan.Column, row int) error

// visitAll decodes every live row of some leaves.
func (r *run) visitAll(ctx context.Context, leaves []*batch.Leaf, healed *healedLeaves, visit visitFunc) error {
	decoding := &pass{run: r, leaves: leaves, mode: Reencode, healed: healed, prepare: func(j job, row int) jobFunc {
		return func(ctx context.Context, w *workspace) error { return r.visitJob(ctx, w, j, row, visit) }
	}}
	return decoding.over(ctx, 0, r.estimate.rows())
}

func (r *run) visitJob(ctx context.Context, w *workspace, j job, row int, visit visitFunc) error {
	leaf, b := j.leaf(), &w.batch
	admitted, err := r.wide.admit(ctx, leaf, j.rowBytes())
	if err != nil {
		return err
	}
	defer admitted.shrinkTo(0)
	b.Reset(leaf)
	for i, s := range j.spans {
		pass := func() error {
			defer b.Reset(leaf)
			admitted.note(b)
			first := row
			row += b.Rows / leaf.Fanout
			return visit(ctx, w, s.column, first)
		}
		err := w.reader.Read(ctx, s.column, s.from, s.to, b, r.PageBytes, pass)
		if err == nil && (i == len(j.spans)-1 || leaf.Blob != batch.NoBlob || leaf.KeyBytes > 0) {
			err = pass()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
