package scan_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func TestLiveRunsAreTheRowsThatAreNotDeleted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		const rows = 60
		fragment := scan.Source{Rows: rows, Deleted: roaring.New()}
		for range random.IntN(2 * rows) {
			fragment.Deleted.Add(random.Uint32N(rows))
		}
		from := random.IntN(rows)
		to := from + random.IntN(rows-from+1)
		var want, got []int
		for offset := from; offset < to; offset++ {
			if !fragment.Deleted.ContainsInt(offset) {
				want = append(want, offset)
			}
		}
		last := -1
		for start, end := range fragment.Live(from, to) {
			require.True(t, last < start && start < end, "runs are whole and in order")
			for last = end; start < end; start++ {
				got = append(got, start)
			}
		}
		require.Equal(t, want, got)
		require.Equal(t, len(want), fragment.LiveBefore(to)-fragment.LiveBefore(from))
	}
}

// The fragment has deleted rows, a second file, and a column that no file holds. Stock prints each column's strings.
const writeFragment = `
n = range(3000)
ds = lance.write_dataset(pa.table({
    "n": n,
    "text": [None if i % 7 == 0 else f"text {i}" for i in n],
    "words": [None if i % 5 == 0 else [f"{i}.{j}" for j in range(i % 4)] for i in n],
}), args[0], data_storage_version=args[1])
ds.add_columns({"added": "concat('a', cast(n as string))"})
ds.add_columns(pa.field("absent", pa.string()))
ds.delete("n % 11 = 3 or n between 1000 and 1500")
ds.drop_columns(["n"])
rows = lance.dataset(args[0]).to_table().to_pydict()
print(json.dumps([[cell if isinstance(cell, list) else [cell] if cell else [] for cell in column] for column in rows.values()]))
`

func stockFragment(t *testing.T, format string) (fields *schema.Schema, fragment scan.Source, want [][][]string) {
	t.Helper()
	uri := t.TempDir()
	require.NoError(t, json.Unmarshal([]byte(stocktest.Run(t, writeFragment, uri, format)), &want))
	snapshot, err := table.Open(t.Context(), table.Environment{OpenStore: store.NewLocal}, uri, 0, "")
	require.NoError(t, err)
	fields, err = schema.New(snapshot.Manifest.Fields, nil)
	require.NoError(t, err)
	stored := snapshot.Fragment(0)
	fragment, _, err = source.Open(t.Context(), snapshot, stored, stored.Files, stored.PhysicalRows)
	require.NoError(t, err)
	return fields, fragment, want
}

func readStrings(t *testing.T, column *scan.Column, maxBytes int) (rows [][]string, batches int) {
	t.Helper()
	var decoded batch.Batch
	decoded.Reset(column.Leaf)
	consume := func() error {
		defer decoded.Reset(column.Leaf)
		first := len(rows)
		for batches++; len(rows) < first+decoded.Rows; {
			rows = append(rows, []string{})
		}
		return decoded.EachValue(func(row int, value []byte) error {
			rows[first+row] = append(rows[first+row], string(value))
			return nil
		})
	}
	require.NoError(t, new(scan.Reader).Read(t.Context(), column, 0, int(column.Fragment.Rows), &decoded, maxBytes, consume))
	require.NoError(t, consume())
	return rows, batches
}

func TestAReaderGivesWhatStockReadsInBatchesOfAnySize(t *testing.T) {
	for _, format := range []string{"2.0", "2.1", "2.2"} {
		fields, fragment, want := stockFragment(t, format)
		selection, err := scan.Select(fields.Roots)
		require.NoError(t, err)
		require.Len(t, selection.Leaves, 4)
		opened, err := selection.Open(t.Context(), &fragment)
		require.NoError(t, err)
		for i, leaf := range selection.Leaves {
			column, err := opened.Column(leaf)
			require.NoError(t, err)
			whole, one := readStrings(t, column, 1<<30)
			pieces, many := readStrings(t, column, 500)
			assert.Equal(t, want[i], whole, "%s in %s", leaf.Field.Path(), format)
			assert.Equal(t, want[i], pieces, "%s in %s", leaf.Field.Path(), format)
			assert.Less(t, one, many)
		}
		opened.Close()
	}
}

func TestOnlyNeededFilesAreOpenedAndADamagedManifestIsNamed(t *testing.T) {
	fields, fragment, _ := stockFragment(t, "2.1")
	selection, err := scan.Select(fields.Roots[2:])
	require.NoError(t, err)
	fragment.Files[0].Path = "data/missing.lance"
	opened, err := selection.Open(t.Context(), &fragment)
	require.NoError(t, err)
	defer opened.Close()

	fields.Roots[3].Nullable = false
	_, err = opened.Column(selection.Leaves[1])
	assert.ErrorContains(t, err, `column "absent" may not be null`)

	fragment.Files[1].Columns = nil
	_, err = selection.Open(t.Context(), &fragment)
	assert.Equal(t, errs.Corrupt, errs.KindOf(err))
}
