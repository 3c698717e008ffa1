package schema_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

func fieldOfType(t *testing.T, text string) *schema.Field {
	s, err := schema.New([]*pb.Field{{Name: "x", ParentId: -1, LogicalType: text}}, nil)
	require.NoError(t, err)
	return s.Roots[0]
}

func TestTypes(t *testing.T) {
	for text, want := range map[string]string{
		"timestamp:us:-":                           "timestamp[us]",
		"timestamp:s:+05:30":                       "timestamp[s, tz=+05:30]",
		"decimal:128:20:-3":                        "decimal(20, -3)",
		"dict:fixed_size_binary:4:uint8:false":     "dictionary<values=fixed_size_binary[4], indices=uint8, ordered=false>",
		"fixed_size_list:fixed_size_list:int8:2:3": "fixed_size_list<item: fixed_size_list<item: int8, nullable>[2], nullable>[3]",
		"fixed_size_list:lance.bfloat16:8":         "fixed_size_list<item: fixed_size_binary[2], nullable>[8]",
	} {
		parsed, err := fieldOfType(t, text).Type()
		require.NoError(t, err)
		require.Equal(t, want, parsed.String())
	}
}

func TestKinds(t *testing.T) {
	for kind, texts := range map[schema.Kind][]string{
		schema.Unknown:         {"", "int128", "dict:string:float:false", "fixed_size_list:struct:0"},
		schema.Null:            {"null"},
		schema.Fixed:           {"bool", "double", "timestamp:us:-", "decimal:128:9:2", "fixed_size_binary:3"},
		schema.String:          {"string", "large_string"},
		schema.Binary:          {"binary", "large_binary", "blob"},
		schema.JSON:            {"json"},
		schema.Vector:          {"fixed_size_list:float:8", "fixed_size_list:fixed_size_list:int8:2:3"},
		schema.Dictionary:      {"dict:string:int8:false"},
		schema.Struct:          {"struct"},
		schema.List:            {"list", "list.struct", "large_list", "large_list.struct"},
		schema.Map:             {"map"},
		schema.FixedStructList: {"fixed_size_list:struct:2"},
	} {
		for _, text := range texts {
			require.Equal(t, kind, fieldOfType(t, text).Kind, text)
			require.Equal(t, kind, schema.NewField(&pb.Field{LogicalType: text}).Kind, text)
		}
	}
}

// chain makes each type the only child of the one before it.
func chain(t *testing.T, texts ...string) *schema.Field {
	var fields []*pb.Field
	for i, text := range texts {
		fields = append(fields, &pb.Field{Name: string(rune('a' + i)), Id: int32(i), ParentId: int32(i - 1), LogicalType: text})
	}
	s, err := schema.New(fields, nil)
	require.NoError(t, err)
	return s.Roots[0]
}

func TestNestedTypes(t *testing.T) {
	parsed, err := chain(t, "large_list", "fixed_size_list:struct:2", "struct", "map", "int8").Type()
	require.NoError(t, err)
	require.Equal(t, "large_list<b: fixed_size_list<c: struct<d: list<e: int8>>>[2]>", parsed.String())

	root := chain(t, "list", "struct", "int128")
	_, err = root.Type()
	require.ErrorContains(t, err, `column "a.b.c" has the type "int128"`)
	require.True(t, root.IsList() && root.Children[0].IsStruct())

	_, err = chain(t, "int8", "int8").Type()
	require.ErrorContains(t, err, `column "a" has the type "int8"`)
}

func TestUnknownTypesAreRefusedByName(t *testing.T) {
	for _, text := range []string{"int128", "list", "fixed_size_list:float:-1", "dict:string:float:false", "decimal:12:1:1", "timestamp:day:-"} {
		_, err := fieldOfType(t, text).Type()
		require.ErrorContains(t, err, text)
		require.Equal(t, errs.Unsupported, errs.KindOf(err))
	}
}

func TestBrokenTreesAreCorrupt(t *testing.T) {
	for _, fields := range [][]*pb.Field{
		{{Id: 0, ParentId: 0}},
		{{Id: 0, ParentId: -1}, {Id: 0, ParentId: -1}},
		{{Id: -1, ParentId: -1}},
	} {
		_, err := schema.New(fields, nil)
		require.Equal(t, errs.Corrupt, errs.KindOf(err))
	}
}
