package batch

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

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
	// AlwaysNullable makes every page declare nulls in the fields for which the pages of a column must be alike.
	AlwaysNullable bool

	// nullDefs holds the definition level at which each field of Path is null.
	nullDefs []uint16
	// KeyBytes and MaxKeys are set for an Arrow dictionary, whose Shape is that of its values.
	KeyBytes int
	MaxKeys  int
	// OwnedFrom is the first place in Path that no earlier leaf shares.
	OwnedFrom int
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
	l := &Leaf{Field: path[len(path)-1], Path: path, Fanout: 1, nullDefs: make([]uint16, len(path)), OwnedFrom: ownedFrom}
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
			if l.Fanout *= int(list.(*arrow.FixedSizeListType).Len()); l.Fanout > MaxWidth {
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
		uri := Shape{Variable: true, OffsetBytes: 4, Text: true, Hints: parseHints(nil)}
		l.Shape = packedShape([]Shape{FixedShape(1), FixedShape(8), FixedShape(8), FixedShape(4), uri})
		l.Hints = parseHints(nil)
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
			l.KeyBytes = keyBits / 8
			if arrow.IsSignedInteger(dictionary.IndexType.ID()) {
				keyBits--
			}
			l.MaxKeys = 1 << min(keyBits, 31)
		}
	}
	return err
}

// IsEmptyStruct reports a struct with no fields.
func (l *Leaf) IsEmptyStruct() bool { return l.Field.IsStruct() && len(l.Field.Children) == 0 }

// InStruct reports whether any field above the leaf is a struct.
func (l *Leaf) InStruct() bool {
	return slices.ContainsFunc(l.Path[:len(l.Path)-1], (*schema.Field).IsStruct)
}

// MayBeDamaged reports a leaf whose nesting the first release of lancecompact could write wrongly.
func (l *Leaf) MayBeDamaged() bool { return l.InStruct() || l.Fanout > 1 }

func unsupported(format string, args ...any) error {
	return errs.New(errs.Unsupported, format+" is not supported", args...)
}
