package rewrite

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// A file has the same levels and values as itself, so only what a reader of one leaf would see can fail it.
func TestACopyThatGivesValuesToNullStructsFailsVerification(t *testing.T) {
	snapshot, err := table.Open(t.Context(), table.Environment{OpenStore: store.NewLocal}, "../compact/testdata/damaged/2.2", 0, "")
	require.NoError(t, err)
	fields, err := schema.New(snapshot.Manifest.Fields, nil)
	require.NoError(t, err)
	compareWithItself := func(id uint64) error {
		fragment, root := snapshot.Fragment(id), snapshot.Table.Store
		data := fragment.Files[0]
		source := Source{Rows: fragment.PhysicalRows, Files: []SourceFile{{Store: root, Path: table.DataPath(data.Path), Fields: data.Fields, Columns: data.Columns}}}
		r := &run{Pool: NewPool(root, work.Resources{}), Spec: &Spec{Schema: fields, Table: root, Sources: []Source{source}}}
		r.estimate, err = r.estimateSizes(t.Context())
		require.NoError(t, err)
		return r.verify(t.Context(), []Output{{Name: data.Path, Rows: source.Rows, Fields: data.Fields, Columns: data.Columns}})
	}
	assert.ErrorContains(t, compareWithItself(4), `gives values to the fields of null structs, in "s.x"`)
	assert.NoError(t, compareWithItself(5))
}
