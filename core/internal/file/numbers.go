package file

import (
	"context"
	"iter"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// NumberLeaf describes a column of unsigned 64-bit numbers, never null, that is in no table's schema.
func NumberLeaf(id int32, name string) *Leaf {
	const fixedWidth = 1
	field := schema.NewField(&pb.Field{Id: id, ParentId: -1, Name: name, LogicalType: "uint64", LegacyEncoding: fixedWidth})
	leaf, _ := newLeaf([]*schema.Field{field}, 0) // The type is known.
	return leaf
}

// Numbers is the values of a NumberLeaf, one for each row.
type Numbers struct {
	Leaf   *Leaf
	Values iter.Seq[uint64]
}

// AddNumbers writes a whole column after all the others. Nobody else may be writing.
func (w *Writer) AddNumbers(e *Encoder, b *Batch, column Numbers, pageBytes int) error {
	leaf := column.Leaf
	w.columnOf[leaf.Field] = len(w.columns)
	w.Leaves, w.roots, w.columns = append(slices.Clip(w.Leaves), leaf), append(w.roots, leaf.Field), append(w.columns, leaf.Field)
	segment := w.NewSegment(leaf)
	b.Reset(leaf)
	for value := range column.Values {
		if len(b.Data) >= pageBytes {
			if err := segment.Write(e, b); err != nil {
				return err
			}
			b.Reset(leaf)
		}
		b.Data, b.Count, b.Rows = le.AppendUint64(b.Data, value), b.Count+1, b.Rows+1
	}
	return segment.Write(e, b)
}

// ReadNumbers passes the values of a NumberLeaf to use, some at a time.
func (f *File) ReadNumbers(ctx context.Context, leaf *Leaf, index int, rows uint64, use func([]uint64) error) error {
	column, err := f.Column(leaf, rows, func(*schema.Field) int { return index })
	if err != nil {
		return err
	}
	var cursor Cursor
	var batch Batch
	cursor.Open(ctx, column, leaf)
	for left := column.Rows(); left > 0 && err == nil; left -= batch.Rows {
		batch.Reset(leaf)
		if _, err := cursor.Read(&batch, left, pieceBytes); err != nil {
			return err
		} else if countAbove(batch.Def, 0) > 0 {
			return f.namedIn(leaf, corrupt("it has a null"))
		}
		batch.Flatten()
		err = use(View[uint64](batch.Data))
	}
	return err
}
