package file

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// These names have moved, and stay only until their users follow.

type (
	Batch      = batch.Batch
	Leaf       = batch.Leaf
	Values     = batch.Values
	Shape      = batch.Shape
	BlobKind   = batch.BlobKind
	Comparison = batch.Comparison
	Number     = buf.Number
)

const (
	NoBlob     = batch.NoBlob
	LegacyBlob = batch.LegacyBlob
	BlobV2     = batch.BlobV2
)

func Leaves(roots []*schema.Field) ([]*Leaf, error) { return batch.Leaves(roots) }

func Bytes[T buf.Number](numbers []T) []byte { return buf.Bytes(numbers) }

func View[T buf.Number](data []byte) []T { return buf.View[T](data) }

type Segment = PageWriter

func (w *Writer) NewSegment(leaf *Leaf) *PageWriter { return w.NewPageWriter(leaf) }

func (c *Column) Portable(leaf *Leaf, version Version) (bool, error) {
	return c.CanCopyTo(leaf, version)
}
