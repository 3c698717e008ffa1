package listelement

import (
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// A tuple is its keys in Arrow's row format, whose bytes sort as the keys do.

// keyKind says how a value's bytes are made to sort.
type keyKind uint8

const (
	unsigned keyKind = iota + 1
	signed
	float
	text
)

// kindOf is zero for a field that cannot be a key.
func kindOf(field *schema.Field) keyKind {
	switch name, _, _ := strings.Cut(field.LogicalType, ":"); name {
	case "bool", "uint8", "uint16", "uint32", "uint64":
		return unsigned
	case "int8", "int16", "int32", "int64", "date32", "date64", "timestamp":
		return signed
	case "float", "double":
		return float
	case "string", "large_string", "binary", "large_binary":
		return text
	}
	return 0
}

func keysNamed(list *schema.Field, names []string) (keys []*schema.Field, _ error) {
	if len(names) == 0 {
		return nil, errs.New(errs.Invalid, "a LISTELEMENT index needs the parameter keys")
	}
	fields := list.Children[0].Children
	for _, name := range names {
		switch at := slices.IndexFunc(fields, func(field *schema.Field) bool { return field.Name == name }); {
		case at < 0:
			return nil, errs.New(errs.Invalid, "the key %q is no field of the structs in %q", name, list.Path())
		case kindOf(fields[at]) == 0 || fields[at].IsLegacyBlob():
			return nil, errs.New(errs.Invalid, "the key %q has the type %s, but must be a boolean, integer, float, date, timestamp, string or binary", name, fields[at].LogicalType)
		case slices.Contains(keys, fields[at]):
			return nil, errs.New(errs.Invalid, "the key %q is given twice", name)
		default:
			keys = append(keys, fields[at])
		}
	}
	return keys, nil
}

// tuplesOf gives a value for each struct, and a null for a null list.
func tuplesOf(rows *rowscan.Rows, keys []*schema.Field) (*rowscan.Rows, error) {
	leaves, err := indexfile.Leaves(indexfile.Column{Name: "value", Type: "binary", Nullable: true})
	if err == nil {
		rows, err = rows.Of(keys)
	}
	if err != nil {
		return nil, err
	}
	kinds := make([]keyKind, len(keys))
	for i, key := range keys {
		kinds[i] = kindOf(key)
	}
	return rows.Derived(leaves[0], func(chunk *rowscan.Chunk, into *batch.Batch) error {
		columns := []*batch.Batch{chunk.Batch}
		for i := range chunk.Others {
			columns = append(columns, &chunk.Others[i])
		}
		for _, column := range columns {
			if column.Flatten(); !slices.Equal(column.Rep, chunk.Rep) || column.Count != chunk.Count {
				return errs.New(errs.Corrupt, "the fields of %q have lists of different lengths", keys[0].Parent.Path())
			}
		}
		chunk.IDs = appendTuples(into, columns, kinds, chunk.Addresses)
		chunk.Addresses = chunk.IDs
		return nil
	}), nil
}

// appendTuples returns the address of each.
func appendTuples(into *batch.Batch, columns []*batch.Batch, kinds []keyKind, addresses []uint64) (owners []uint64) {
	first, row, slot := columns[0], -1, 0
	emptyList := first.Leaf.NullDef(len(first.Leaf.Path)-3) + 1
	var tuple []byte
	for level, rep := range first.Rep {
		row += int(rep)
		if def := first.DefAt(level); def == emptyList {
			continue
		} else if owners = append(owners, addresses[row]); def > first.Leaf.VisibleDef {
			into.AppendNulls(1)
			continue
		}
		tuple = tuple[:0]
		for i, column := range columns {
			if column.DefAt(level) > 0 {
				tuple = append(tuple, make([]byte, 1+column.Leaf.Width)...)
			} else {
				tuple = appendKey(tuple, kinds[i], column.At(&column.Leaf.Shape, slot))
			}
		}
		into.Append(tuple)
		slot++
	}
	return owners
}

func appendKey(tuple []byte, kind keyKind, value []byte) []byte {
	if kind == text {
		return appendText(tuple, value)
	}
	tuple = append(append(tuple, 1), value...)
	number := tuple[len(tuple)-len(value):]
	if slices.Reverse(number); kind == float && number[0] >= 0x80 {
		for i := range number {
			number[i] ^= 0xff
		}
	} else if kind != unsigned {
		number[0] ^= 0x80
	}
	return tuple
}

// appendText writes four short blocks and then long ones. A byte after each says that more follows, or how much it holds.
func appendText(tuple, value []byte) []byte {
	if len(value) == 0 {
		return append(tuple, 1)
	}
	tuple = append(tuple, 2)
	for block, size := 0, 8; ; block++ {
		if block == 4 {
			size = 32
		}
		if len(value) <= size {
			return append(append(append(tuple, value...), make([]byte, size-len(value))...), byte(len(value)))
		}
		tuple, value = append(append(tuple, value[:size]...), 0xff), value[size:]
	}
}
