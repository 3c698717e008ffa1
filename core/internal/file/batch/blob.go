package batch

import (
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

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

var blobDescription = func() Shape {
	shape := packedShape([]Shape{FixedShape(8), FixedShape(8)})
	shape.Hints = parseHints(nil)
	return shape
}()

// DescriptionLeaf holds the descriptions of legacy blobs as plain pairs, with no nulls.
var DescriptionLeaf = &Leaf{
	Shape:      blobDescription,
	Path:       []*schema.Field{schema.NewField(&pb.Field{LogicalType: "struct"})},
	VisibleDef: 1,
	Fanout:     1,
	nullDefs:   []uint16{1},
}

// DescribeBlobs returns a batch's descriptions with its nulls folded in. nullAt gives a null row's position.
func DescribeBlobs(b *Batch, nullAt func(row int) uint64) *Batch {
	described := &Batch{}
	described.Reset(DescriptionLeaf)
	described.AppendFixed(b.Data)
	pairs := buf.View[uint64](described.Data)
	for row := range b.Rows {
		if len(b.Def) > 0 && b.Def[row] > 0 {
			pairs[2*row], pairs[2*row+1] = nullAt(row), 0
		} else if pairs[2*row+1] == 0 {
			pairs[2*row] = 0
		}
	}
	return described
}

// AsLegacyBlob returns a blob leaf as it was before its table turned the column into version 2.
func (l *Leaf) AsLegacyBlob() Leaf {
	legacy := *l
	legacy.Shape, legacy.Blob = blobDescription, LegacyBlob
	return legacy
}
