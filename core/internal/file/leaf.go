package file

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// maxWidth is the widest fixed value: a page states its width in bits, in 32 bits.
const maxWidth = 1 << 28

// BlobKind says whether a leaf's values describe payloads that lie elsewhere.
type BlobKind uint8

const (
	// NoBlob is an ordinary leaf.
	NoBlob BlobKind = iota
	// LegacyBlob values are a position and a size, 64 bits each.
	LegacyBlob
	// BlobV2 values are packed structs of kind, position, size, blob id and URI.
	BlobV2
)

// Shape is how one value lies in memory.
type Shape struct {
	// Width is the bytes of a fixed value, with a whole byte for each boolean.
	// It is zero for a variable value, and for the null type and empty structs, which have no values.
	Width    int
	Variable bool

	// itemBits is the stored size of a fixed scalar, or of one item of a vector.
	itemBits int
	// dimensions makes the value a vector, or a vector of vectors; outermost first.
	dimensions  []int
	offsetBytes int
	text, float bool
	// children makes the value a packed struct: theirs end to end, each variable one led by its length.
	children []Shape
	hints    hints
}

func (s *Shape) isBool() bool    { return s.itemBits == 1 }
func (s *Shape) hasValues() bool { return s.Variable || s.Width > 0 }
func (s *Shape) isScalar() bool  { return s.dimensions == nil && s.children == nil }

// storedBits is the size of a fixed value in a file.
func (s *Shape) storedBits() int {
	if s.isBool() {
		return s.Width
	}
	return 8 * s.Width
}

// validityStride counts the flags that one vector needs for its items, at every depth.
func (s *Shape) validityStride() int {
	stride, items := 0, 1
	for _, dimension := range s.dimensions {
		items *= dimension
		stride += items
	}
	return stride
}

func fixedShape(bytes int) Shape { return Shape{Width: bytes, itemBits: 8 * bytes} }

func packedShape(children []Shape) Shape {
	shape := Shape{children: children, offsetBytes: 4}
	for _, child := range children {
		shape.Width += child.Width
		shape.Variable = shape.Variable || child.Variable
	}
	if shape.Variable {
		shape.Width = 0
	}
	return shape
}

// Leaf is a field that holds values, with the nesting above it.
//
// Its levels have one numbering, whatever a page used. Repetition 0 continues the innermost list and MaxRep
// starts a row. Definition 0 is a value; counting outward from the leaf, each field then takes one level for
// null, and each list a second for empty. Levels up to VisibleDef have a value slot, even if they are null.
type Leaf struct {
	Shape
	Field *schema.Field
	// Path runs from the top-level field down to Field.
	Path       []*schema.Field
	MaxRep     uint16
	VisibleDef uint16
	// Fanout is the leaf's rows for each row of the file: more than 1 under a fixed-size list of structs.
	Fanout int
	Blob   BlobKind
	// AlwaysNullable makes every page declare nulls where PagesMustAgree says that they matter.
	AlwaysNullable bool

	// nullDefs holds the definition level at which each field of Path is null.
	nullDefs []uint16
	// keyBytes and maxKeys are set for an Arrow dictionary, whose Shape is that of its values.
	keyBytes int
	maxKeys  int
	// ownedFrom is the first place in Path that no earlier leaf shares.
	ownedFrom int
}

// NullDef is the definition level at which the field at a place in Path is null. A list is empty at one more.
func (l *Leaf) NullDef(depth int) uint16 { return l.nullDefs[depth] }

// Leaves lists the leaves under some top-level fields, in column order.
func Leaves(roots []*schema.Field) ([]*Leaf, error) {
	var leaves []*Leaf
	var visit func(path []*schema.Field, ownedFrom int) error
	visit = func(path []*schema.Field, ownedFrom int) error {
		field := path[len(path)-1]
		if len(field.Children) == 0 || field.IsPacked() || field.IsBlobV2() {
			leaf, err := newLeaf(slices.Clone(path), ownedFrom)
			leaves = append(leaves, leaf)
			return err
		}
		for _, child := range field.Children {
			if err := visit(append(path, child), ownedFrom); err != nil {
				return err
			}
			ownedFrom = len(path)
		}
		return nil
	}
	for _, root := range roots {
		if _, err := root.Type(); err != nil {
			return nil, err
		}
		if err := visit([]*schema.Field{root}, 0); err != nil {
			return nil, err
		}
	}
	return leaves, nil
}

func newLeaf(path []*schema.Field, ownedFrom int) (*Leaf, error) {
	l := &Leaf{Field: path[len(path)-1], Path: path, Fanout: 1, nullDefs: make([]uint16, len(path)), ownedFrom: ownedFrom}
	if err := l.numberLevels(); err != nil {
		return nil, fmt.Errorf("column %q: %w", l.Field.Path(), err)
	}
	if err := l.findShape(); err != nil {
		return nil, fmt.Errorf("column %q: %w", l.Field.Path(), err)
	}
	return l, nil
}

func (l *Leaf) numberLevels() error {
	var def uint16
	for depth, field := range slices.Backward(l.Path) {
		def++
		l.nullDefs[depth] = def
		switch {
		case field.IsList():
			if l.Fanout > 1 {
				return unsupported("a fixed-size list of structs inside a list")
			}
			def++
			l.MaxRep++
		case field.Kind == schema.FixedStructList:
			list, _ := field.Type() // Leaves has checked it.
			if l.Fanout *= int(list.(*arrow.FixedSizeListType).Len()); l.Fanout > maxWidth {
				return unsupported("a fixed-size list of %d structs", l.Fanout)
			}
		}
		if l.MaxRep == 0 {
			l.VisibleDef = def
		}
	}
	return nil
}

func (l *Leaf) findShape() (err error) {
	switch {
	case l.Field.IsBlobV2():
		l.Blob = BlobV2
		uri := Shape{Variable: true, offsetBytes: 4, text: true, hints: parseHints(nil)}
		l.Shape = packedShape([]Shape{fixedShape(1), fixedShape(8), fixedShape(8), fixedShape(4), uri})
		l.hints = parseHints(nil)
	case l.Field.IsLegacyBlob():
		if l.MaxRep > 0 {
			return unsupported("a legacy blob inside a list")
		}
		l.Blob = LegacyBlob
		l.Shape = blobDescription
	default:
		l.Shape, err = shapeOfField(l.Field)
		fieldType, _ := l.Field.Type()
		if dictionary, ok := fieldType.(*arrow.DictionaryType); ok {
			keyBits := dictionary.IndexType.(arrow.FixedWidthDataType).BitWidth()
			l.keyBytes = keyBits / 8
			if arrow.IsSignedInteger(dictionary.IndexType.ID()) {
				keyBits--
			}
			l.maxKeys = 1 << min(keyBits, 31)
		}
	}
	return err
}

var blobDescription = func() Shape {
	shape := packedShape([]Shape{fixedShape(8), fixedShape(8)})
	shape.hints = parseHints(nil)
	return shape
}()

func shapeOfField(field *schema.Field) (shape Shape, err error) {
	fieldType, err := field.Type()
	if err != nil {
		return shape, err
	}
	if dictionary, ok := fieldType.(*arrow.DictionaryType); ok {
		if shape, err = shapeOfType(dictionary.ValueType); !shape.isScalar() || !shape.hasValues() {
			return shape, unsupported("a dictionary of %s", dictionary.ValueType)
		}
	} else if len(field.Children) > 0 {
		shape, err = shapeOfPacked(field)
	} else {
		shape, err = shapeOfType(fieldType)
	}
	shape.hints = parseHints(field.Metadata)
	return shape, err
}

func shapeOfPacked(field *schema.Field) (Shape, error) {
	children := make([]Shape, len(field.Children))
	for i, child := range field.Children {
		childType, err := child.Type()
		if err == nil {
			children[i], err = shapeOfType(childType)
		}
		if err != nil || children[i].isBool() || !children[i].hasValues() {
			return Shape{}, unsupported("a packed struct with a child of type %q", child.LogicalType)
		}
		children[i].hints = parseHints(child.Metadata)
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
		return Shape{Variable: true, offsetBytes: t.Layout().Buffers[1].ByteWidth, text: t.IsUtf8()}, nil
	case *arrow.FixedSizeListType:
		shape, err := shapeOfType(t.Elem())
		shape.Width *= int(t.Len())
		shape.dimensions = append([]int{int(t.Len())}, shape.dimensions...)
		if err == nil && shape.Width > 0 && shape.Width <= maxWidth && len(shape.dimensions) < maxValueBuffers {
			return shape, nil
		}
	case arrow.FixedWidthDataType:
		if width := bitmapBytes(t.BitWidth()); width <= maxWidth {
			return Shape{Width: width, itemBits: t.BitWidth(), float: arrow.IsFloating(t.ID())}, nil
		}
	}
	return Shape{}, unsupported("the type %s", dataType)
}

// packsByChild reports a packed struct whose pages, from 2.2 on, give each child a coding of its own.
func (s *Shape) packsByChild() bool {
	return slices.ContainsFunc(s.children, func(child Shape) bool { return child.Variable || child.dimensions != nil })
}
