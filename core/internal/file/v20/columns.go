package v20

import (
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Written counts what the pages of a new column hold.
type Written struct{ Rows, Items uint64 }

// FinishColumns checks that every column has as many rows as its parent calls for. It passes emit the one page,
// without buffers, that readers expect of each struct.
func FinishColumns(fields []*schema.Field, rows uint64, written func(*schema.Field) Written, emit func(pages.Encoded)) error {
	for _, field := range fields {
		column, childRows := written(field), rows
		switch {
		case field.IsStruct() && (!field.IsPacked() || len(field.Children) == 0):
			header := &pb.Array{Kind: &pb.Array_Struct_{Struct: &pb.Array_Struct{}}}
			emit(pages.Encoded{Field: field, Rows: int(rows), Encoding: pages.Typed(URL, header)})
		case column.Rows != rows:
			return pages.Corrupt("column %q has %d values where its lists call for %d", field.Path(), column.Rows, rows)
		case field.IsList():
			childRows = column.Items
		default:
			continue
		}
		if err := FinishColumns(field.Children, childRows, written, emit); err != nil {
			return err
		}
	}
	return nil
}
