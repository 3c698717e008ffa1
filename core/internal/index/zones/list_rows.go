package zones

import (
	"context"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// atOnce is how many zones are read, and how many addresses passed on, at a time.
const atOnce = 8192

// ListRows returns that of a type whose file has the given name. It lists every row in the span of a zone.
func ListRows(name string) func(context.Context, *budget.Budget, *segment.Segment, segment.VisitRows) error {
	return func(ctx context.Context, _ *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
		f, err := s.Open(ctx, name)
		if err != nil {
			return err
		}
		defer f.Close()
		return eachAddress(ctx, f, visit)
	}
}

func eachAddress(ctx context.Context, f *indexfile.File, use segment.VisitRows) error {
	var cursors [3]file.Cursor
	var batches [3]batch.Batch
	for i, bound := range Bounds {
		leaf, err := f.Leaf(bound.Name)
		if err != nil {
			return err
		}
		column, err := f.Column(leaf)
		if err != nil {
			return err
		}
		cursors[i].Open(ctx, column, leaf)
		batches[i].Leaf = leaf
	}
	addresses := make([]uint64, 0, atOnce)
	for first := 0; first < f.Rows; first += atOnce {
		var bounds [3][]uint64
		for i := range bounds {
			b := &batches[i]
			b.Reset(b.Leaf)
			if err := cursors[i].ReadAll(b, min(atOnce, f.Rows-first)); err != nil {
				return err
			}
			b.Flatten()
			bounds[i] = buf.View[uint64](b.Data)
		}
		for zone, fragment := range bounds[0] {
			start, length := bounds[1][zone], bounds[2][zone]
			if max(fragment, start, length, start+length) > math.MaxUint32 {
				return errs.New(errs.Corrupt, "%s: corrupt file: zone %d is in no possible fragment", f.Name, first+zone)
			}
			for offset := start; offset < start+length; offset++ {
				if addresses = append(addresses, fragment<<32|offset); len(addresses) < atOnce {
					continue
				}
				if use(addresses); ctx.Err() != nil {
					return ctx.Err()
				}
				addresses = addresses[:0]
			}
		}
	}
	use(addresses)
	return nil
}
