package rtree

import (
	"encoding/binary"
	"errors"
	"math"
	"regexp"
	"slices"

	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/wkt"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// box is the least x and y, and then the greatest.
type box [4]float64

var emptyBox = box{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}

func (b *box) isEmpty() bool { return b[0] > b[2] || b[1] > b[3] }

// include takes a coordinate on an axis, and passes over NaN.
func (b *box) include(axis int, value float64) {
	if value < b[axis] {
		b[axis] = value
	}
	if value > b[axis+2] {
		b[axis+2] = value
	}
}

func (b *box) join(other *box) {
	for i, value := range other {
		b.include(i%2, value)
	}
}

// shape is how a column holds geometries: GeoArrow's coordinates in lists, its boxes, or WKB or WKT.
type shape struct {
	// parts are the fields to read, each with what adds one of its values to a box.
	parts []part
	isBox bool
}

type part struct {
	field *schema.Field
	add   func(b *box, value []byte) error
}

func doubleAt(value []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(value)) }

var interleaved = regexp.MustCompile(`^fixed_size_list:double:[234]$`)

func shapeOf(field *schema.Field) (s shape, ok bool) {
	switch field.LogicalType {
	case "binary", "large_binary":
		return shape{parts: []part{{field, addWKB}}}, true
	case "string", "large_string":
		return shape{parts: []part{{field, addWKT}}}, true
	}
	inner := field
	for inner.IsList() {
		inner = inner.Children[0]
	}
	if interleaved.MatchString(inner.LogicalType) {
		return shape{parts: []part{{inner, func(b *box, value []byte) error {
			b.include(0, doubleAt(value))
			b.include(1, doubleAt(value[8:]))
			return nil
		}}}}, true
	}
	count := len(inner.Children)
	if !inner.IsStruct() || count < 2 || slices.ContainsFunc(inner.Children, func(f *schema.Field) bool { return f.LogicalType != "double" }) {
		return s, false
	}
	if s.isBox = inner == field && inner.Children[0].Name == "xmin" && count >= 4; !s.isBox {
		for axis, child := range inner.Children[:2] {
			s.parts = append(s.parts, part{child, func(b *box, value []byte) error {
				b.include(axis, doubleAt(value))
				return nil
			}})
		}
		return s, count <= 4
	}
	for i := range emptyBox {
		s.parts = append(s.parts, part{inner.Children[i/2*(count/2)+i%2], func(b *box, value []byte) error {
			b[i] = doubleAt(value)
			return nil
		}})
	}
	return s, true
}

func checkField(field *schema.Field) error {
	if _, ok := shapeOf(field); !ok {
		return errs.New(errs.Invalid, "an RTREE index needs a column of GeoArrow coordinates or boxes, WKB or WKT, but %q has the type %s",
			field.Path(), field.LogicalType)
	}
	return segment.CheckOnePerRow(field)
}

func addWKT(b *box, text []byte) error {
	geometry, err := wkt.Unmarshal(string(text))
	if err != nil {
		return errors.New("it is not WKT")
	}
	b.addGeometry(geometry)
	return nil
}

func (b *box) addGeometry(geometry geom.T) {
	if collection, isCollection := geometry.(*geom.GeometryCollection); isCollection {
		for _, each := range collection.Geoms() {
			b.addGeometry(each)
		}
		return
	}
	for point := range slices.Chunk(geometry.FlatCoords(), max(2, geometry.Stride())) {
		b.include(0, point[0])
		b.include(1, point[1])
	}
}
