package file

import (
	"context"
	"iter"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// NumberLeaf describes a column of unsigned 64-bit numbers, never null, that is in no table's schema.
func NumberLeaf(id int32, name string) *batch.Leaf {
	const fixedWidth = 1
	field := schema.NewField(&pb.Field{Id: id, ParentId: -1, Name: name, LogicalType: "uint64", LegacyEncoding: fixedWidth})
	leaves, _ := batch.Leaves([]*schema.Field{field}) // The type is known.
	return leaves[0]
}

// Numbers is the values of a NumberLeaf, one for each row.
type Numbers struct {
	Leaf   *batch.Leaf
	Values iter.Seq[uint64]
}

// AddNumbers writes a whole column after all the others. Nobody else may be writing.
func (w *Writer) AddNumbers(e *Encoder, b *batch.Batch, column Numbers, pageBytes int) error {
	leaf := column.Leaf
	w.columnOf[leaf.Field] = len(w.columns)
	w.Leaves, w.roots, w.columns = append(slices.Clip(w.Leaves), leaf), append(w.roots, leaf.Field), append(w.columns, leaf.Field)
	out := w.NewPageWriter(leaf)
	b.Reset(leaf)
	for value := range column.Values {
		if len(b.Data) >= pageBytes {
			if err := out.Write(e, b); err != nil {
				return err
			}
			b.Reset(leaf)
		}
		b.Data, b.Count, b.Rows = le.AppendUint64(b.Data, value), b.Count+1, b.Rows+1
	}
	return out.Write(e, b)
}

// ReadNumbers passes the values of a NumberLeaf to use, some at a time.
func (f *File) ReadNumbers(ctx context.Context, leaf *batch.Leaf, index int, rows uint64, use func([]uint64) error) error {
	column, err := f.Column(leaf, rows, func(*schema.Field) int { return index })
	if err != nil {
		return err
	}
	var cursor Cursor
	var decoded batch.Batch
	cursor.Open(ctx, column, leaf)
	for left := column.Rows(); left > 0 && err == nil; left -= decoded.Rows {
		decoded.Reset(leaf)
		if _, err := cursor.Read(&decoded, left, pages.PieceBytes); err != nil {
			return err
		} else if batch.CountAbove(decoded.Def, 0) > 0 {
			return f.namedIn(leaf, pages.Corrupt("it has a null"))
		}
		decoded.Flatten()
		err = use(buf.View[uint64](decoded.Data))
	}
	return err
}
