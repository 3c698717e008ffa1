package bitmap

import (
	"context"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// ListRows passes on the rows of every key, and those whose list is null.
func ListRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	from, err := Lookup.Open(ctx, s.Folder)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := listNullLists(from, visit); err != nil {
		return err
	}
	return rowrefs.ListSets(ctx, b, from, rowset.Treemap, visit)
}

func listNullLists(from *indexfile.File, visit segment.VisitRows) error {
	set, recorded, err := readNullLists(from)
	if !recorded {
		return err
	}
	err = new(rowset.Reader).Each(rowset.Treemap, set, func(rows []uint64) error {
		visit(rows)
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", from.Name, err)
	}
	return nil
}

// Verify decodes the keys.
func Verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	from, err := Lookup.Open(ctx, s.Folder)
	if err != nil {
		return err
	}
	defer from.Close()
	return from.CheckPages(ctx, b, from.Leaves[0])
}
