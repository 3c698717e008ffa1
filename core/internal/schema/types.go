package schema

import (
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

var plainTypes = map[string]arrow.DataType{
	"null": arrow.Null, "bool": arrow.FixedWidthTypes.Boolean,
	"int8": arrow.PrimitiveTypes.Int8, "uint8": arrow.PrimitiveTypes.Uint8,
	"int16": arrow.PrimitiveTypes.Int16, "uint16": arrow.PrimitiveTypes.Uint16,
	"int32": arrow.PrimitiveTypes.Int32, "uint32": arrow.PrimitiveTypes.Uint32,
	"int64": arrow.PrimitiveTypes.Int64, "uint64": arrow.PrimitiveTypes.Uint64,
	"halffloat": arrow.FixedWidthTypes.Float16,
	"float":     arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "large_string": arrow.BinaryTypes.LargeString,
	"binary": arrow.BinaryTypes.Binary, "large_binary": arrow.BinaryTypes.LargeBinary,
	"json": arrow.BinaryTypes.LargeBinary, "blob": arrow.BinaryTypes.LargeBinary,
	"date32:day": arrow.FixedWidthTypes.Date32, "date64:ms": arrow.FixedWidthTypes.Date64,
	"time32:s": arrow.FixedWidthTypes.Time32s, "time32:ms": arrow.FixedWidthTypes.Time32ms,
	"time64:us": arrow.FixedWidthTypes.Time64us, "time64:ns": arrow.FixedWidthTypes.Time64ns,
	"duration:s": arrow.FixedWidthTypes.Duration_s, "duration:ms": arrow.FixedWidthTypes.Duration_ms,
	"duration:us": arrow.FixedWidthTypes.Duration_us, "duration:ns": arrow.FixedWidthTypes.Duration_ns,
	"lance.bfloat16": &arrow.FixedSizeBinaryType{ByteWidth: 2},
}

var timeUnits = map[string]arrow.TimeUnit{
	"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond,
}

// maxTypeText bounds the recursion that a type's text can cause.
const maxTypeText = 1024

// Type returns the field's Arrow type, or refuses a type that we do not know.
func (f *Field) Type() (arrow.DataType, error) {
	children := make([]arrow.Field, len(f.Children))
	for i, child := range f.Children {
		childType, err := child.Type()
		if err != nil {
			return nil, err
		}
		children[i] = arrow.Field{Name: child.Name, Type: childType, Nullable: child.Nullable}
	}
	var parsed arrow.DataType
	switch {
	case f.IsStruct():
		parsed = arrow.StructOf(children...)
	case len(children) == 1:
		parsed = parentType(f.LogicalType, children[0])
	case len(children) == 0 && len(f.LogicalType) <= maxTypeText:
		parsed = leafType(f.LogicalType)
	}
	if parsed == nil {
		return nil, errs.New(errs.Unsupported, "column %q has the type %q, which is not supported", f.Path(), f.LogicalType)
	}
	return parsed, nil
}

// parentType gives a map as the list of entries that it is stored as.
func parentType(text string, child arrow.Field) arrow.DataType {
	switch text {
	case "list", "list.struct", "map":
		return arrow.ListOfField(child)
	case "large_list", "large_list.struct":
		return arrow.LargeListOfField(child)
	}
	if rest, ok := strings.CutPrefix(text, "fixed_size_list:struct:"); ok && positive(rest) > 0 {
		return arrow.FixedSizeListOfField(positive(rest), child)
	}
	return nil
}

func leafType(text string) arrow.DataType {
	if plain, ok := plainTypes[text]; ok {
		return plain
	}
	family, rest, _ := strings.Cut(text, ":")
	switch family {
	case "fixed_size_binary":
		if width := positive(rest); width > 0 {
			return &arrow.FixedSizeBinaryType{ByteWidth: int(width)}
		}
	case "fixed_size_list":
		item, size := cutLast(rest)
		if itemType := leafType(item); itemType != nil && positive(size) > 0 {
			return arrow.FixedSizeListOf(positive(size), itemType)
		}
	case "timestamp":
		unit, zone, _ := strings.Cut(rest, ":")
		if zone == "-" {
			zone = ""
		}
		if known, ok := timeUnits[unit]; ok {
			return &arrow.TimestampType{Unit: known, TimeZone: zone}
		}
	case "decimal":
		return decimalType(strings.Split(rest, ":"))
	case "dict":
		types, _ := cutLast(rest)
		value, key := cutLast(types)
		valueType, keyType := leafType(value), plainTypes[key]
		if valueType != nil && keyType != nil && arrow.IsInteger(keyType.ID()) {
			return &arrow.DictionaryType{IndexType: keyType, ValueType: valueType}
		}
	}
	return nil
}

func decimalType(parts []string) arrow.DataType {
	if len(parts) != 3 {
		return nil
	}
	precision := positive(parts[1])
	scale, err := strconv.ParseInt(parts[2], 10, 8)
	if err != nil || precision == 0 {
		return nil
	}
	switch parts[0] {
	case "32":
		return &arrow.Decimal32Type{Precision: precision, Scale: int32(scale)}
	case "64":
		return &arrow.Decimal64Type{Precision: precision, Scale: int32(scale)}
	case "128":
		return &arrow.Decimal128Type{Precision: precision, Scale: int32(scale)}
	case "256":
		return &arrow.Decimal256Type{Precision: precision, Scale: int32(scale)}
	}
	return nil
}

func cutLast(text string) (before, last string) {
	at := strings.LastIndexByte(text, ':')
	return text[:max(at, 0)], text[at+1:]
}

// positive returns zero for anything but a positive 32-bit number.
func positive(text string) int32 {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > math.MaxInt32 {
		return 0
	}
	return int32(n)
}
