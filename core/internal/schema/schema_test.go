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
