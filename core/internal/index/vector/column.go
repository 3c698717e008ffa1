package vector

import (
	"bytes"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// column is the type of the vectors that are indexed.
type column struct {
	*element
	// items counts the elements of a vector, and dim the numbers that we compute with: for bytes, their bits.
	items, dim int
	// several says that each row has a list of vectors.
	several bool
}

// vectorsOf returns a nil element for a type that is no vector of known numbers.
func vectorsOf(logicalType string) (c column) {
	if words := strings.Split(logicalType, ":"); len(words) == 3 && words[0] == "fixed_size_list" {
		if c.items, _ = strconv.Atoi(words[2]); c.items > 0 {
			c.element = findElement(func(e *element) bool { return e.logical == words[1] && e != bfloat16s })
		}
	}
	if c.dim = c.items; c.element == uint8s {
		c.dim *= 8
	}
	return c
}

func columnOf(field *schema.Field) (column, error) {
	vectors := field
	if field.IsList() && len(field.Children) == 1 {
		vectors = field.Children[0]
	}
	c := vectorsOf(vectors.LogicalType)
	if c.several = vectors != field; c.element == nil {
		return c, errs.New(errs.ColumnType, "the column %q has the type %s, but a vector index needs fixed-size lists of "+
			"float16, float32, float64 or uint8", field.Path(), vectors.LogicalType)
	}
	for above := field.Parent; above != nil; above = above.Parent {
		if !above.IsStruct() {
			return c, errs.New(errs.ColumnType, "the column %q is inside a list, where a vector index cannot reach", field.Path())
		}
	}
	return c, nil
}

func checkField(field *schema.Field) error {
	_, err := columnOf(field)
	return err
}

// each yields the vectors of a batch that are not null and have no null item, with their rows.
func (c column) each(b *batch.Batch) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		b.Flatten()
		row, slot := -1, -1
		for level := range b.Levels() {
			if len(b.Rep) == 0 || b.Rep[level] == b.Leaf.MaxRep {
				row++
			}
			var def uint16
			if len(b.Def) > 0 {
				def = b.Def[level]
			}
			if def <= b.Leaf.VisibleDef {
				slot++
			}
			if def > 0 || (len(b.ItemValid) > 0 && bytes.IndexByte(b.ItemValid[slot*c.items:][:c.items], 0) >= 0) {
				continue
			}
			if !yield(row, b.At(&b.Leaf.Shape, slot)) {
				return
			}
		}
	}
}

// expand turns stored vectors into the numbers that we compute with. Between bits, a squared distance is Hamming's.
func (c column) expand(dst []float32, stored []byte) {
	if c.element != uint8s {
		c.widen(dst, stored)
		return
	}
	for i := range dst {
		dst[i] = float32(stored[i/8] >> (i % 8) & 1)
	}
}

// contract undoes expand, with rounding.
func (c column) contract(vectors []float32) *array {
	count := len(vectors) / c.dim
	if c.element != uint8s {
		return arrayOf(c.element, vectors, count, c.items)
	}
	a := &array{uint8s, []int{count, c.items}, make([]byte, count*c.items)}
	for i, share := range vectors {
		if share > 0.5 {
			a.data[i/8] |= 1 << (i % 8)
		}
	}
	return a
}

func isFinite(value float32) bool { return value-value == 0 }

func allFinite(values []float32) bool {
	return !slices.ContainsFunc(values, func(value float32) bool { return !isFinite(value) })
}

// normalize gives a vector the length 1. It reports false for one that has no direction.
func normalize(v []float32) bool {
	square := float64(kernel.Dot(v, v))
	if !(square > 1e-30 && square < 1e30) {
		square = 0
		for _, value := range v {
			square += float64(value) * float64(value)
		}
	}
	scale := 1 / math.Sqrt(square)
	for i, value := range v {
		v[i] = float32(float64(value) * scale)
	}
	return square > 0 && !math.IsInf(square, 0)
}
