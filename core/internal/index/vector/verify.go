package vector

import (
	"context"
	"math"
	"strings"

	"github.com/x448/float16"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

func listRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	x, err := openForRemap(ctx, s)
	if err != nil {
		return err
	}
	defer x.close()
	addresses, err := x.codes.Leaf(addressColumn)
	if err != nil {
		return err
	}
	return rowrefs.ListColumn(ctx, b, x.codes, addresses, visit)
}

func verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	opened, err := openForRemap(ctx, s)
	if err != nil {
		return err
	}
	defer opened.close()
	x, err := opened.findPartitions()
	if err != nil {
		return err
	}
	if err := x.codes.CheckPages(ctx, b, x.codes.LeavesBut(addressColumn)...); err != nil || x.codes.Rows == 0 || x.main.Rows == 0 {
		return err
	}
	graphs, err := x.openGraphs(ctx)
	for p := 0; err == nil && p < len(graphs.heads); p++ {
		_, err = graphs.next(p)
	}
	return err
}

// isOrdinaryVector turns down the vectors that a build may skip, since their length is zero, infinite or not a
// number, or comes out so in the arithmetic of their type.
func isOrdinaryVector(leaf *batch.Leaf, value []byte) bool {
	switch itemType := leaf.Field.LogicalType; {
	case strings.Contains(itemType, ":halffloat:"):
		return isWithin(buf.View[uint16](value), 1e2, func(bits uint16) float64 { return float64(float16.Frombits(bits).Float32()) })
	case strings.Contains(itemType, ":float:"):
		return isWithin(buf.View[uint32](value), 1e15, func(bits uint32) float64 { return float64(math.Float32frombits(bits)) })
	case strings.Contains(itemType, ":double:"):
		return isWithin(buf.View[uint64](value), 1e15, math.Float64frombits)
	}
	return isWithin(value, math.MaxInt16, func(item byte) float64 { return float64(item) })
}

// isWithin says whether the largest magnitude among some items is between 1/limit and limit.
func isWithin[T any](items []T, limit float64, number func(T) float64) bool {
	var largest float64
	for _, item := range items {
		largest = max(largest, math.Abs(number(item)))
	}
	return largest > 1/limit && largest < limit
}
