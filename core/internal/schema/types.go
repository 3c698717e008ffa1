package schema

import (
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Kind is the family of a field's logical type. Field.Type has the details.
type Kind uint8

const (
	// Unknown is a type whose text we cannot parse.
	Unknown Kind = iota
	// Null has no values.
	Null
	// Fixed is a scalar of one width: a boolean, a number, a time, a decimal or a fixed-size binary.
	Fixed
	// String, Binary and List stand for their large forms too.
	String
	Binary
	JSON
	// Vector is a fixed-size list of scalars, or of vectors. Its items have no field of their own.
	Vector
	Dictionary
	Struct
	List
	Map
	// FixedStructList is a fixed-size list of structs.
	FixedStructList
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

// Type returns the field's Arrow type, or refuses a type that we do not know. A map is the list of entries that it
// is stored as.
func (f *Field) Type() (arrow.DataType, error) {
	if f.arrowType != nil {
		return f.arrowType, nil
	}
	for _, child := range f.Children {
		if _, err := child.Type(); err != nil {
			return nil, err
		}
	}
	return nil, errs.New(errs.Unsupported, "column %q has the type %q, which is not supported", f.Path(), f.LogicalType)
}

// parseType sets the kind and the Arrow type of the field and of all below it.
func (f *Field) parseType() {
	var children []arrow.Field
	for _, child := range f.Children {
		if child.parseType(); child.arrowType != nil {
			children = append(children, arrow.Field{Name: child.Name, Type: child.arrowType, Nullable: child.Nullable})
		}
	}
	var parsed arrow.DataType
	if f.Kind, parsed = parentType(f.LogicalType, children); f.Kind == Unknown && len(f.LogicalType) <= maxTypeText {
		leaf := leafType(f.LogicalType)
		if f.Kind = leafKind(f.LogicalType, leaf); len(children) == 0 {
			parsed = leaf
		}
	}
	if len(children) == len(f.Children) {
		f.arrowType = parsed
	}
}

// parentType reads the text of a type that has child fields. The Arrow type is nil if the children do not fit it.
func parentType(text string, children []arrow.Field) (Kind, arrow.DataType) {
	kind, length := Unknown, int32(0)
	switch text {
	case "struct":
		return Struct, arrow.StructOf(children...)
	case "list", "list.struct", "large_list", "large_list.struct":
		kind = List
	case "map":
		kind = Map
	default:
		if rest, ok := strings.CutPrefix(text, "fixed_size_list:struct:"); ok && positive(rest) > 0 {
			kind, length = FixedStructList, positive(rest)
		}
	}
	switch {
	case kind == Unknown || len(children) != 1:
		return kind, nil
	case kind == FixedStructList:
		return kind, arrow.FixedSizeListOfField(length, children[0])
	case strings.HasPrefix(text, "large_"):
		return kind, arrow.LargeListOfField(children[0])
	}
	return kind, arrow.ListOfField(children[0])
}

func leafKind(text string, parsed arrow.DataType) Kind {
	if parsed == nil {
		return Unknown
	}
	switch parsed.ID() {
	case arrow.NULL:
		return Null
	case arrow.STRING, arrow.LARGE_STRING:
		return String
	case arrow.BINARY, arrow.LARGE_BINARY:
		if text == "json" {
			return JSON
		}
		return Binary
	case arrow.FIXED_SIZE_LIST:
		return Vector
	case arrow.DICTIONARY:
		return Dictionary
	}
	return Fixed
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
