package batch

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// MaxWidth is the widest fixed value: a page states its width in bits, in 32 bits.
const MaxWidth = 1 << 28

// MaxDimensions is the deepest nest of vectors: a chunk has a buffer for each depth and one for the items.
const MaxDimensions = 7

// Shape is how one value lies in memory.
type Shape struct {
	// Width is the bytes of a fixed value, with a whole byte for each boolean.
	// It is zero for a variable value, and for the null type and empty structs, which have no values.
	Width    int
	Variable bool

	// ItemBits is the stored size of a fixed scalar, or of one item of a vector.
	ItemBits int
	// Dimensions makes the value a vector, or a vector of vectors; outermost first.
	Dimensions  []int
	OffsetBytes int
	Text, Float bool
	// Children makes the value a packed struct: theirs end to end, each variable one led by its length.
	Children []Shape
	Hints    Hints
}

// IsBool reports a boolean, or a vector of them.
func (s *Shape) IsBool() bool { return s.ItemBits == 1 }

// HasValues is false for the null type and for empty structs.
func (s *Shape) HasValues() bool { return s.Variable || s.Width > 0 }

// IsScalar reports a value that is neither a vector nor a packed struct.
func (s *Shape) IsScalar() bool { return s.Dimensions == nil && s.Children == nil }

// StoredBits is the size of a fixed value in a file.
func (s *Shape) StoredBits() int {
	if s.IsBool() {
		return s.Width
	}
	return 8 * s.Width
}

// validityStride counts the flags that one vector needs for its items, at every depth.
func (s *Shape) validityStride() int {
	stride, items := 0, 1
	for _, dimension := range s.Dimensions {
		items *= dimension
		stride += items
	}
	return stride
}

// PacksByChild reports a packed struct whose pages, from 2.2 on, give each child a coding of its own.
func (s *Shape) PacksByChild() bool {
	return slices.ContainsFunc(s.Children, func(child Shape) bool { return child.Variable || child.Dimensions != nil })
}

// ItemsAt counts a vector's items at one depth.
func (s *Shape) ItemsAt(depth int) int {
	items := 1
	for _, dimension := range s.Dimensions[:depth+1] {
		items *= dimension
	}
	return items
}

// FixedShape is that of a scalar of some bytes.
func FixedShape(bytes int) Shape { return Shape{Width: bytes, ItemBits: 8 * bytes} }

func packedShape(children []Shape) Shape {
	shape := Shape{Children: children, OffsetBytes: 4}
	for _, child := range children {
		shape.Width += child.Width
		shape.Variable = shape.Variable || child.Variable
	}
	if shape.Variable {
		shape.Width = 0
	}
	return shape
}

func shapeOfField(field *schema.Field) (shape Shape, err error) {
	fieldType, err := field.Type()
	if err != nil {
		return shape, err
	}
	if dictionary, ok := fieldType.(*arrow.DictionaryType); ok {
		if shape, err = shapeOfType(dictionary.ValueType); !shape.IsScalar() || !shape.HasValues() {
			return shape, unsupported("a dictionary of %s", dictionary.ValueType)
		}
	} else if len(field.Children) > 0 {
		shape, err = shapeOfPacked(field)
	} else {
		shape, err = shapeOfType(fieldType)
	}
	shape.Hints = parseHints(field.Metadata)
	return shape, err
}

func shapeOfPacked(field *schema.Field) (Shape, error) {
	children := make([]Shape, len(field.Children))
	for i, child := range field.Children {
		childType, err := child.Type()
		if err == nil {
			children[i], err = shapeOfType(childType)
		}
		if err != nil || children[i].IsBool() || !children[i].HasValues() {
			return Shape{}, unsupported("a packed struct with a child of type %q", child.LogicalType)
		}
		children[i].Hints = parseHints(child.Metadata)
	}
	return packedShape(children), nil
}

func shapeOfType(dataType arrow.DataType) (Shape, error) {
	switch t := dataType.(type) {
	case *arrow.NullType:
		return Shape{}, nil
	case *arrow.StructType:
		if t.NumFields() == 0 {
			return Shape{}, nil
		}
	case *arrow.DictionaryType:
	case arrow.BinaryDataType:
		return Shape{Variable: true, OffsetBytes: t.Layout().Buffers[1].ByteWidth, Text: t.IsUtf8()}, nil
	case *arrow.FixedSizeListType:
		shape, err := shapeOfType(t.Elem())
		shape.Width *= int(t.Len())
		shape.Dimensions = append([]int{int(t.Len())}, shape.Dimensions...)
		if err == nil && shape.Width > 0 && shape.Width <= MaxWidth && len(shape.Dimensions) <= MaxDimensions {
			return shape, nil
		}
	case arrow.FixedWidthDataType:
		if width := buf.BitmapBytes(t.BitWidth()); width <= MaxWidth {
			return Shape{Width: width, ItemBits: t.BitWidth(), Float: arrow.IsFloating(t.ID())}, nil
		}
	}
	return Shape{}, unsupported("the type %s", dataType)
}
