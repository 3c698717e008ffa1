package index

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

func FuzzColumnPath(f *testing.F) {
	f.Add("s", "a.b")
	f.Add("`", "x``y.")
	f.Add("", "`a")
	f.Fuzz(func(t *testing.T, outer, inner string) {
		fields, err := schema.New([]*pb.Field{{Name: outer, ParentId: -1}, {Name: inner, Id: 1}}, nil)
		require.NoError(t, err)
		found, err := fields.Find(columnPath(fields.Field(1)))
		require.NoError(t, err)
		require.Same(t, fields.Field(1), found)
		if _, err := fields.Find(inner); err != nil {
			require.Equal(t, errs.NoColumn, errs.KindOf(err))
		}
	})
}
