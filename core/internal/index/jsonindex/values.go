package jsonindex

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/jsonb"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// valueType is what the values at a path are indexed as.
type valueType struct {
	// name is that of the parameter, and logical that of a column.
	name, logical string
	stored        pb.JsonIndexDetails_ValueType
}

var (
	booleans, integers = &valueType{"Boolean", "bool", pb.JsonIndexDetails_BOOLEAN}, &valueType{"Int64", "int64", pb.JsonIndexDetails_INT64}
	floats, texts      = &valueType{"Float64", "double", pb.JsonIndexDetails_FLOAT64}, &valueType{"Utf8", "string", pb.JsonIndexDetails_UTF8}
)

// findType returns nil if none matches.
func findType(matches func(*valueType) bool) *valueType {
	for _, each := range []*valueType{booleans, integers, floats, texts} {
		if matches(each) {
			return each
		}
	}
	return nil
}

func (t *valueType) leaf() (*batch.Leaf, error) {
	leaves, err := indexfile.Leaves(indexfile.Column{Name: "value", Type: t.logical, Nullable: true})
	if err != nil {
		return nil, err
	}
	return leaves[0], nil
}

// convert returns the type of a value that is not null, and appends it as a column of the wanted type would have it.
func convert(dst []byte, value jsonb.Value, wanted *valueType) (_ []byte, found *valueType, _ error) {
	switch value.Type {
	case jsonb.False, jsonb.True:
		return append(dst, byte(value.Type-jsonb.False)), booleans, nil
	case jsonb.String:
		return append(dst, value.Data...), texts, nil
	case jsonb.Number:
		n, err := jsonb.ParseNumber(value.Data)
		if !n.IsFloat && wanted != floats && (n.IsNegative || n.Bits <= math.MaxInt64) {
			return binary.LittleEndian.AppendUint64(dst, n.Bits), integers, err
		} else if n.IsNegative {
			n.Float = float64(int64(n.Bits))
		} else if !n.IsFloat {
			n.Float = float64(n.Bits)
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(n.Float)), floats, err
	default:
		return dst, nil, errs.New(errs.Invalid, "it is an array or an object, and only single values can be indexed")
	}
}

// eachFound passes on what each row of a chunk has at a path.
func (p jsonPath) eachFound(chunk *rowscan.Chunk, use func(jsonb.Value) error) (err error) {
	chunk.Flatten()
	for row, id := range chunk.IDs {
		var value jsonb.Value
		if !indexfile.IsNull(chunk.Batch, row) {
			value, err = p.find(chunk.At(&chunk.Leaf.Shape, row))
		}
		if err == nil {
			err = use(value)
		}
		if err != nil {
			return fmt.Errorf("the value at the JSON path in the row with id %d: %w", id, err)
		}
	}
	return nil
}

// valuesIn gives rows whose values are those at a path.
func (p jsonPath) valuesIn(rows *rowscan.Rows, wanted *valueType) (*rowscan.Rows, error) {
	leaf, err := wanted.leaf()
	if err != nil {
		return nil, err
	}
	return rows.Derived(leaf, func(chunk *rowscan.Chunk, into *batch.Batch) error {
		var converted []byte
		err := p.eachFound(chunk, func(value jsonb.Value) (err error) {
			if value.Type == jsonb.Null {
				into.AppendNulls(1)
				return nil
			}
			var found *valueType
			if converted, found, err = convert(converted[:0], value, wanted); err == nil && found != wanted {
				err = errs.New(errs.Invalid, "it is of the type %s, but the index has the target_data_type %s", found.name, wanted.name)
			} else if err == nil {
				into.Append(converted)
			}
			return err
		})
		if err != nil && errs.KindOf(err) != errs.Corrupt {
			return segment.RefusingRows(err)
		}
		return err
	}), nil
}

var errFound = errors.New("a value was found")

// inferType takes that of the first value at a path, as stock Lance does. Without any, they are texts.
func (p jsonPath) inferType(ctx context.Context, job *segment.Build) (found *valueType, err error) {
	rows, w := *job.Rows, &parallel.Worker{PageBytes: min(job.Budget.PageBytes, 64<<10)}
	rows.Progress = nil
	for i := 0; i < len(rows.Fragments) && err == nil; i++ {
		err = rows.Scan(ctx, w, &rows.Fragments[i], func(chunk *rowscan.Chunk) error {
			return p.eachFound(chunk, func(value jsonb.Value) (err error) {
				if value.Type == jsonb.Null {
					return nil
				}
				_, found, err = convert(nil, value, nil)
				return cmp.Or(err, errFound)
			})
		})
	}
	if errors.Is(err, errFound) {
		return found, nil
	}
	return texts, err
}
