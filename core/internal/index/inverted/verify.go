package inverted

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// listRows leaves out the documents of hidden fragments, as queries do.
func listRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	h, err := readSupportedHead(ctx, s)
	if err != nil {
		return err
	}
	return h.eachPartition(ctx, s.Folder, func(p *partition) error {
		addresses, err := p.docs.Leaf(addressColumn)
		if err != nil {
			return err
		}
		return rowrefs.ListColumn(ctx, b, p.docs, addresses, func(rows []uint64) {
			if !h.hidden.IsEmpty() {
				rows = slices.DeleteFunc(rows, func(address uint64) bool { return h.hidden.Contains(uint32(address >> 32)) })
			}
			visit(rows)
		})
	})
}

func verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	h, err := readSupportedHead(ctx, s)
	if err != nil {
		return err
	}
	return h.eachPartition(ctx, s.Folder, func(p *partition) error { return p.verify(ctx, b) })
}

func (p *partition) verify(ctx context.Context, b *budget.Budget) error {
	if p.docs.Rows == 0 {
		return nil
	}
	if err := eachCount(ctx, p.docs, docLengthColumn, func(int, []uint32) {}); err != nil {
		return err
	}
	if err := p.docs.CheckPages(ctx, b, p.docs.LeavesBut(addressColumn, docLengthColumn)...); err != nil {
		return err
	}
	tokens, err := p.verifyPostings(ctx, b)
	if err != nil || tokens == 0 {
		return err
	}
	return p.eachToken(ctx, tokens, func([]byte, int) {})
}

// verifyPostings decodes every block, and returns the number of tokens.
func (p *partition) verifyPostings(ctx context.Context, b *budget.Budget) (tokens int, _ error) {
	r, err := p.readPostings(ctx, rowrefs.NoSurvivors(p.docs.Rows), b.PageBytes)
	if err != nil {
		return 0, err
	}
	filters := make([]*postingFilter, b.Workers)
	return len(r.counts), parallel.Run(ctx, b, len(r.stripes)-1, func(ctx context.Context, w *parallel.Worker, stripe int) error {
		if filters[w.Index] == nil {
			filters[w.Index] = r.newFilter(func(_, _, _ []uint32) {})
		}
		return r.filterStripe(ctx, w, filters[w.Index], stripe, func(int) {})
	})
}
