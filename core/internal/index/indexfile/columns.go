package indexfile

import (
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// ColumnLike declares a nullable column for values of a field.
func ColumnLike(name string, field *schema.Field) Column {
	column := Column{Name: name, Type: field.LogicalType, Nullable: true}
	if column.Type == "json" {
		column.Type = "large_binary"
	}
	for _, child := range field.Children {
		like := ColumnLike(child.Name, child)
		like.Nullable = child.Nullable
		column.Children = append(column.Children, like)
	}
	return column
}

// Column declares a field of a new file.
type Column struct {
	Name string
	// Type is a Lance logical type, such as "uint64" or "list".
	Type     string
	Nullable bool
	Metadata map[string][]byte
	Children []Column
}

// Leaves numbers some columns and returns their leaves.
func Leaves(columns ...Column) ([]*batch.Leaf, error) {
	var fields []*pb.Field
	var add func(columns []Column, parent int32)
	add = func(columns []Column, parent int32) {
		for _, c := range columns {
			id := int32(len(fields))
			fields = append(fields, &pb.Field{
				Name: c.Name, Id: id, ParentId: parent, LogicalType: c.Type, Nullable: c.Nullable, Metadata: c.Metadata,
			})
			add(c.Children, id)
		}
	}
	add(columns, -1)
	declared, err := schema.New(fields, nil)
	if err != nil {
		return nil, err
	}
	return batch.Leaves(declared.Roots)
}
