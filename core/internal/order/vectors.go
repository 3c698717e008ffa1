package order

import (
	"context"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/vector"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
)

// partitionRows is the size of the partitions that are trained where no index has any.
const partitionRows = 2048

// partitionKeys puts the rows that have no vector last.
func (s *sorting) partitionKeys(ctx context.Context) (keysFunc, error) {
	locator, err := s.indexLocator(ctx)
	if locator == nil && err == nil {
		locator, err = vector.TrainLocator(ctx, &segment.Build{Budget: s.Budget, MemoryBytes: s.MemoryBytes, Rows: s.rows}, partitionRows)
	}
	return func(chunk *rowscan.Chunk, into *sortKeys) {
		buf.Fill(buf.Resize(&into.numbers, chunk.Rows), math.MaxUint32)
		locator.Locate(chunk.Batch, func(row int, partition uint32) { into.numbers[row] = uint64(partition) })
	}, err
}

// indexLocator has the partitions of the largest segment on the key. It is nil if there is none that we can read.
func (s *sorting) indexLocator(ctx context.Context) (*vector.Locator, error) {
	v, err := catalog.Of(ctx, s.Snapshot)
	if err != nil {
		return nil, err
	}
	largest := writer.Largest(s.Snapshot, slices.DeleteFunc(slices.Clone(v.Entries), func(e *catalog.Entry) bool {
		return e.Type != &vector.Type || e.IsUntrained() || len(e.Fields) == 0 || e.Fields[0] != s.keys[0].field.Id
	}))
	if largest == nil {
		return nil, nil
	}
	opened, err := v.Open(largest.IndexMetadata)
	if err != nil {
		return nil, err
	}
	locator, err := vector.LocatorOf(ctx, opened)
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		return nil, nil
	}
	return locator, catalog.InIndex(largest.Name, err)
}
