package rewrite

import (
	"context"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// openOverhead is about what an open file holds besides its bytes and its list of columns.
const openOverhead = 2 << 10

// piece is the offsets [from, to) of one source.
type piece struct {
	source   *Source
	from, to int
	fragment *scan.Fragment
}

// offsetOf returns the offset of a source's n-th live row, or its end.
func offsetOf(source *Source, n int) int {
	return sort.Search(int(source.Rows), func(offset int) bool { return source.LiveBefore(offset+1) > n })
}

// openCost is the budget that a source takes while open.
func openCost(source *Source) (cost int64) {
	for _, data := range source.Files {
		cost += file.HeldBytes(data.Store, data.Size, len(data.Fields)) + openOverhead + 16*int64(len(data.Fields))
	}
	return cost
}

// nextStripe takes as many sources, from a live row on, as may be open together. Two stripes fit the budget,
// so that one can be opened while the other is worked on.
func (r *run) nextStripe(from, to int) (pieces []piece, cost int64, end int) {
	for end = from; end < to; {
		i := r.weights.sourceOf(end)
		source, first, last := &r.Sources[i], r.weights.rowsBefore[i], r.weights.rowsBefore[i+1]
		if len(pieces) > 0 && cost+openCost(source) > r.OpenBytes/2 {
			break
		}
		p := piece{source: source, to: int(source.Rows)}
		if end > first {
			p.from = offsetOf(source, end-first)
		}
		if to < last {
			p.to = offsetOf(source, to-first)
		}
		pieces, cost, end = append(pieces, p), cost+openCost(source), min(to, last)
	}
	if r.held != nil {
		cost = 0
	}
	return pieces, min(cost, r.OpenBytes/2), end
}

func (r *run) openPieces(ctx context.Context, pieces []piece) error {
	return r.each(ctx, len(pieces), func(i int) (err error) {
		if pieces[i].fragment = r.held[pieces[i].source]; pieces[i].fragment == nil {
			pieces[i].fragment, err = r.selection.Open(ctx, pieces[i].source)
		}
		return err
	})
}

func (r *run) closePieces(pieces []piece) {
	for _, p := range pieces {
		if p.fragment != nil && r.held[p.source] == nil {
			p.fragment.Close()
		}
	}
}

// appendRows adds the rewrite's live rows [from, to) to the file.
func (o *output) appendRows(ctx context.Context, from, to int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer errs.Recover(&err)
		for from < to && err == nil {
			pieces, cost, end := o.nextStripe(from, to)
			from, err = end, o.startStripe(ctx, group, pieces, cost)
		}
		return err
	})
	return group.Wait()
}

// startStripe opens a stripe's sources and starts its jobs, column by column. The last to end closes them.
func (o *output) startStripe(ctx context.Context, group *errgroup.Group, pieces []piece, cost int64) error {
	if err := o.open.Acquire(ctx, cost); err != nil {
		return err
	}
	waves := &waves{output: o, ctx: ctx, group: group}
	defer group.Go(func() error {
		waves.running.Wait()
		o.closePieces(pieces)
		o.open.Release(cost)
		return nil
	})
	if err := o.openPieces(ctx, pieces); err != nil {
		return err
	}
	for _, leaf := range o.selection.Leaves {
		var jobs []job
		err := o.do(ctx, func(*workspace) (err error) {
			jobs, err = o.planColumn(ctx, leaf, pieces)
			return err
		})
		if err != nil {
			return err
		}
		for _, j := range jobs {
			if err := waves.add(j, o.NewPageWriter(leaf)); err != nil {
				return err
			}
		}
	}
	return waves.flush()
}
