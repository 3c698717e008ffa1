package ngram

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

func listRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	from, err := postings.Open(ctx, s.Folder)
	if err != nil {
		return err
	}
	defer from.Close()
	return rowrefs.ListSets(ctx, b, from, rowset.Roaring64, visit)
}

func verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	from, err := postings.Open(ctx, s.Folder)
	if err != nil {
		return err
	}
	defer from.Close()
	return from.CheckPages(ctx, b, from.Leaves[0])
}
