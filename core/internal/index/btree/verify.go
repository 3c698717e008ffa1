package btree

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

func listRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	opened, err := open(ctx, s)
	if err != nil {
		return err
	}
	defer opened.close()
	return rowrefs.ListColumn(ctx, b, opened.pages, opened.pages.Leaves[1], visit)
}

func verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	opened, err := open(ctx, s)
	if err != nil {
		return err
	}
	defer opened.close()
	if err := opened.pages.CheckPages(ctx, b, opened.pages.Leaves[0]); err != nil {
		return err
	}
	return opened.lookup.CheckPages(ctx, b, opened.lookup.Leaves...)
}
