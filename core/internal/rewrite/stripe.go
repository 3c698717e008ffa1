package rewrite

import (
	"context"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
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

// appendRows adds the rewrite's live rows [from, to) to the file.
func (o *output) appendRows(ctx context.Context, from, to int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer errs.Recover(&err)
		for from < to && err == nil {
			ranges, cost, end := o.nextStripe(from, to)
			from, err = end, o.startStripe(ctx, group, ranges, cost)
		}
		return err
	})
	return group.Wait()
}

// startStripe opens a stripe's sources and starts its jobs, column by column. The last to end closes them.
func (o *output) startStripe(ctx context.Context, group *errgroup.Group, ranges []sourceRange, cost int64) error {
	if err := o.open.Acquire(ctx, cost); err != nil {
		return err
	}
	dispatch := &dispatcher{output: o, ctx: ctx, goroutines: group}
	defer group.Go(func() error {
		dispatch.running.Wait()
		o.closeRanges(ranges)
		o.open.Release(cost)
		return nil
	})
	if err := o.openRanges(ctx, ranges); err != nil {
		return err
	}
	for _, leaf := range o.selection.Leaves {
		var jobs []job
		err := o.do(ctx, func(*workspace) (err error) {
			jobs, err = o.planColumn(ctx, leaf, ranges)
			return err
		})
		if err != nil {
			return err
		}
		for _, j := range jobs {
			if err := dispatch.add(j, o.NewPageWriter(leaf)); err != nil {
				return err
			}
		}
	}
	return dispatch.flush()
}
