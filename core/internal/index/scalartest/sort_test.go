package scalartest

import (
	"cmp"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/twintest"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
)

type sortedRow struct {
	// value is nil for a null.
	value   []byte
	address uint64
}

func appendRows(rows []sortedRow, values *batch.Batch, addresses []uint64) []sortedRow {
	values.Flatten()
	for i, address := range addresses {
		row := sortedRow{address: address}
		if !indexfile.IsNull(values, i) {
			row.value = append([]byte{}, values.At(&values.Leaf.Shape, i)...)
		}
		rows = append(rows, row)
	}
	return rows
}

func plainSort(t *testing.T, rows *rowscan.Rows, order extsort.Order) (sorted []sortedRow) {
	for i := range rows.Fragments {
		require.NoError(t, rows.Scan(t.Context(), &parallel.Worker{PageBytes: 1 << 20}, &rows.Fragments[i], func(c *rowscan.Chunk) error {
			sorted = appendRows(sorted, c.Batch, c.Addresses)
			return nil
		}))
	}
	slices.SortFunc(sorted, func(a, b sortedRow) int {
		switch {
		case a.value != nil && b.value != nil:
			return cmp.Or(order.Compare(a.value, b.value), cmp.Compare(a.address, b.address))
		case a.value != nil:
			return 1
		case b.value != nil:
			return -1
		}
		return cmp.Compare(a.address, b.address)
	})
	return sorted
}

func TestSortInAnyMemory(t *testing.T) {
	root, temporary := t.TempDir(), t.TempDir()
	stocktest.Run(t, `
r, n = np.random.default_rng(3), 60_000
null, small = r.random(n) < 0.2, r.integers(-40, 40, n)
lance.write_dataset(pa.table({
    "random": pa.array(r.integers(-2**63, 2**63, n), mask=null), "few": small.astype("i2"), "rising": np.arange(n),
    "skewed": r.standard_cauchy(n) ** 9, "same": ["same"] * n,
    "decimal": pa.array(r.integers(-2**62, 2**62, n), mask=null).cast(pa.decimal128(38, 10)),
    "zeros": [bytes(r.integers(0, 2, i % 20, "u1")) for i in small],
    "nested": ["x" * (9 * (i + 40)) + "y" for i in small],
    "long": ["z" * 70_000 + str(i % 7) if i % 500 == 0 else str(i) for i in range(n)],
}), args[0] + "/old", max_rows_per_file=7000)`, root)
	snapshot := twintest.Case(root).Open(t, "old")
	t.Setenv("TMPDIR", temporary)
	for _, field := range snapshot.Manifest.Fields {
		rows := rowsOf(t, snapshot, field.Name, 0)
		order, _ := extsort.OrderOf(rows.Field)
		want := plainSort(t, rows, order)
		for _, memory := range []int64{0, 1 << 20, 1 << 30} {
			sorted, err := rows.Sort(t.Context(), smallBudget(), memory, order)
			require.NoError(t, err)
			left, err := os.ReadDir(temporary)
			require.NoError(t, err)
			require.Empty(t, left)
			got, next := make([]sortedRow, len(want)), 0
			require.NoError(t, sorted.Each(t.Context(), rows.Leaf, func(count int) rowscan.PieceWriter {
				piece := got[next : next : next+count]
				next += count
				return func(w *parallel.Worker, addresses []uint64) error {
					appendRows(piece, &w.Batch, addresses)
					return nil
				}
			}))
			sorted.Close()
			require.True(t, slices.EqualFunc(want, got, func(a, b sortedRow) bool {
				return a.address == b.address && slices.Equal(a.value, b.value) && (a.value == nil) == (b.value == nil)
			}), "%s in %d bytes", field.Name, memory)
		}
	}

	t.Setenv("TMPDIR", temporary+"/missing")
	_, err := rowsOf(t, snapshot, "rising", 0).Sort(t.Context(), smallBudget(), 0, extsort.Order{Kind: extsort.Signed, Width: 8})
	requireKind(t, errs.IO, "TMPDIR", err)
}
