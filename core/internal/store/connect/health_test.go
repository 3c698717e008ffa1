package connect_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core"
)

func TestInspectAndVerify(t *testing.T) {
	onEach(t, []string{"s3"}, func(t *testing.T, p place) {
		p.stock(t, rowsScript+`
data = rows(1500, 1024).append_column("blob", lance.blob_array([b"x" * (70_000 if i % 500 == 1 else 5) for i in range(1500)]))
dataset = lance.write_dataset(data, uri, max_rows_per_file=700, storage_options=options)
dataset.create_scalar_index("id", "BTREE")
dataset.delete("id % 7 = 0")
dataset.drop_columns(["text"])`)
		dataset, err := p.openTable(t.Context())
		require.NoError(t, err)
		inspection, err := dataset.Inspect(t.Context(), core.CompactionOptions{})
		require.NoError(t, err)
		require.Empty(t, inspection.Unavailable)
		assert.EqualValues(t, 3, inspection.DroppedColumns.Fragments)
		assert.GreaterOrEqual(t, inspection.SidecarBytes, int64(3*70_000))

		_, err = dataset.Compact(t.Context(), core.CompactionOptions{Verify: new(true)}, nil)
		require.NoError(t, err)
		found, err := dataset.Verify(t.Context(), core.VerifyOptions{Deep: true}, core.Resources{}, nil)
		require.NoError(t, err)
		assert.Empty(t, append(found.Faults, found.Unchecked...))

		for _, path := range filesUnder(t, p.open(t), "_indices") {
			require.NoError(t, p.open(t).Delete(t.Context(), path))
		}
		found, err = dataset.Verify(t.Context(), core.VerifyOptions{}, core.Resources{}, nil)
		require.NoError(t, err)
		require.Len(t, found.Faults, 2)
		assert.Contains(t, found.Faults[0].Message, "a file is missing")
	})
}
