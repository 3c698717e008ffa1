package btree

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// sortRows takes what it can from the pages of the merge inputs, and the rest from the table.
func sortRows(ctx context.Context, job *segment.Build, order extsort.Order) (*rowscan.Sorted, error) {
	inputs, rest, err := job.ChooseInputs(ctx, func(s *segment.Segment) (bool, error) { return canCopy(ctx, job, s) })
	if err != nil {
		return nil, err
	}
	var feeds []rowscan.Feed
	for _, input := range inputs {
		count, err := input.CountRows(ctx, pagesName)
		if err != nil {
			return nil, err
		}
		for from, step := 0, job.Budget.PageBytes/16; from < count; from += step {
			feeds = append(feeds, func(ctx context.Context, w *parallel.Worker, add rowscan.AddRows) error {
				return feedStripe(ctx, w, input, from, min(from+step, count), add)
			})
		}
	}
	rows := *job.Rows
	rows.Fragments = rest
	return rows.Sort(ctx, job.Budget, job.MemoryBytes, order, feeds...)
}

func canCopy(ctx context.Context, job *segment.Build, s *segment.Segment) (bool, error) {
	old, err := open(ctx, s)
	if err != nil {
		return false, err
	}
	defer old.close()
	sameType := old.pages.Schema.Roots[0].LogicalType == indexfile.ColumnLike("", job.Rows.Field).Type
	return sameType && job.NamesRowsLike(s, addressVersion), nil
}

// feedStripe passes on those of an input's rows [from, to) that are still there.
func feedStripe(ctx context.Context, w *parallel.Worker, input segment.CopiedInput, from, to int, add rowscan.AddRows) error {
	pages, err := input.Open(ctx, pagesName)
	if err != nil {
		return err
	}
	defer pages.Close()
	values, err := pages.Column(pages.Leaves[0])
	if err != nil {
		return err
	}
	ids, err := pages.Column(pages.Leaves[1])
	if err != nil {
		return err
	}
	w.IDs = w.IDs[:0]
	err = w.EachFixed(ctx, ids, pages.Leaves[1], from, to, func(_ int, stored []byte) error {
		w.IDs = append(w.IDs, buf.View[uint64](stored)...)
		return nil
	})
	if err != nil {
		return err
	}
	input.Map(w.IDs)
	var kept batch.Batch
	unread := w.IDs
	return w.Each(ctx, values, pages.Leaves[0], from, to, func(b *batch.Batch) error {
		own := unread[:b.Rows]
		if unread = unread[b.Rows:]; !slices.Contains(own, rowmap.Gone) {
			return add(b, own)
		}
		kept.Reset(b.Leaf)
		for start, end := 0, 0; start < b.Rows; start = end + 1 {
			for end = start; end < b.Rows && own[end] != rowmap.Gone; {
				end++
			}
			if start < end {
				kept.AppendRows(b, start, end)
			}
		}
		if kept.Rows == 0 {
			return nil
		}
		return add(&kept, slices.DeleteFunc(own, func(id uint64) bool { return id == rowmap.Gone }))
	})
}
