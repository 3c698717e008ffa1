package index

import (
	"context"
	"math"
	"strings"

	"github.com/x448/float16"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/bitmap"
	"github.com/lancecompact/lancecompact/core/internal/index/btree"
	"github.com/lancecompact/lancecompact/core/internal/index/labellist"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/vector"
	"github.com/lancecompact/lancecompact/core/internal/index/zones"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// eachRow passes the row ids or addresses in a segment to use, from any goroutine, some at a time.
// A remap visits them all, so it runs one that drops every row and keeps no file.
func eachRow(ctx context.Context, kind *segment.Type, opened *segment.Segment, share *budget.Budget, use func([]uint64)) (err error) {
	defer errs.Recover(&err)
	if readsRows(kind) {
		return eachZonedRow(ctx, opened, use)
	}
	to := &segment.Output{Folder: segment.Folder{Store: nowhere{}}, Blocks: share.Blocks}
	defer func() { _ = to.Remove(ctx) }()
	_, err = kind.Remap(ctx, &segment.Remap{Budget: share, From: opened, To: to, Addresses: segment.Observing(use)})
	return err
}

// eachZonedRow takes a segment that passed CheckRemap, and so has one file.
func eachZonedRow(ctx context.Context, opened *segment.Segment, use func([]uint64)) error {
	listed, err := opened.Store.List(ctx, opened.Path)
	for _, info := range listed {
		f, err := opened.Open(ctx, info.Name)
		if err != nil {
			return err
		}
		err = zones.EachAddress(ctx, f, use)
		if f.Close(); err != nil {
			return err
		}
	}
	return err
}

// nowhere is as much of a store as a segment's output needs, and forgets what it is given.
type nowhere struct{ store.Store }

func (nowhere) Create(context.Context, string, int64) (store.Writer, error) { return nowhere{}, nil }
func (nowhere) Delete(context.Context, string) error                        { return nil }
func (nowhere) WritePart(store.Part, []byte) error                          { return nil }
func (nowhere) Commit(int64) error                                          { return nil }
func (nowhere) Abort()                                                      {}

// rule says which rows a type of index holds.
type rule struct {
	// holds is nil for every row, null or not. Otherwise it is the rows that have a value which passes.
	holds func(leaf *file.Leaf, value []byte) bool
	// isCertain is false if some of those may be left out too.
	isCertain bool
}

func ruleOf(e *entry) rule {
	kind := e.kind
	if details := new(pb.JsonIndexDetails); kind == &jsonType && proto.Unmarshal(e.Details.Value, details) == nil {
		if wrapped := typeOf(details.Wrapped.GetTypeUrl()); wrapped == &btree.Type || wrapped == &bitmap.Type {
			kind = wrapped
		}
	}
	switch {
	case kind == &btree.Type, kind == &bitmap.Type, readsRows(kind):
		return rule{}
	case kind == &labellist.Type:
		return rule{func(*file.Leaf, []byte) bool { return true }, true}
	case kind == &vector.Type:
		return rule{isOrdinaryVector, true}
	}
	return rule{holds: func(_ *file.Leaf, text []byte) bool { return len(text) > 0 }}
}

// isOrdinaryVector turns down the vectors that a build may skip, since their length is zero, infinite or not a
// number, or comes out so in the arithmetic of their type.
func isOrdinaryVector(leaf *file.Leaf, value []byte) bool {
	switch itemType := leaf.Field.LogicalType; {
	case strings.Contains(itemType, ":halffloat:"):
		return isWithin(file.View[uint16](value), 1e2, func(bits uint16) float64 { return float64(float16.Frombits(bits).Float32()) })
	case strings.Contains(itemType, ":float:"):
		return isWithin(file.View[uint32](value), 1e15, func(bits uint32) float64 { return float64(math.Float32frombits(bits)) })
	case strings.Contains(itemType, ":double:"):
		return isWithin(file.View[uint64](value), 1e15, math.Float64frombits)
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
