package extsort_test

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
)

type row struct {
	// value is nil for a null.
	value []byte
	ref   uint64
}

func smallBudget() *budget.Budget {
	small := budget.New(2, 2*budget.MinLimit)
	small.PageBytes = 16 << 10
	return small
}

// randomRows has many equal values, and variable ones with long common prefixes.
func randomRows(r *rand.Rand, order extsort.Order, count int) []row {
	rows := make([]row, count)
	for i := range rows {
		if rows[i].ref = uint64(i); r.IntN(10) == 0 {
			continue
		}
		value := make([]byte, cmp.Or(order.Width, r.IntN(30)))
		for at := range value {
			if r.IntN(4) == 0 {
				value[at] = []byte{1, 0x7f, 0x80, 0xff}[r.IntN(4)]
			}
		}
		rows[i].value = value
	}
	return rows
}

func noValues(order extsort.Order) (values extsort.Values) {
	if order.Width == 0 {
		values.Offsets = []int{0}
	}
	return values
}

func addRows(part *extsort.Part, order extsort.Order, rows []row) error {
	values, nulls, refs := noValues(order), make([]uint16, len(rows)), make([]uint64, len(rows))
	for i, each := range rows {
		if refs[i] = each.ref; each.value == nil {
			nulls[i], each.value = 1, make([]byte, order.Width)
		}
		if values.Data = append(values.Data, each.value...); values.Offsets != nil {
			values.Offsets = append(values.Offsets, len(values.Data))
		}
	}
	return part.Add(values, nulls, refs)
}

func takeRows(t *testing.T, sorter *extsort.Sorter, order extsort.Order) (rows []row) {
	for thread := 0; ; thread ^= 1 {
		piece, err := sorter.Next(thread)
		require.NoError(t, err)
		count, values := piece.Rows(), noValues(order)
		if count == 0 {
			return rows
		}
		refs := piece.Unpack(&values)
		require.Len(t, refs, count)
		for i, ref := range refs {
			switch {
			case piece.IsNull():
				rows = append(rows, row{nil, ref})
			case order.Width > 0:
				rows = append(rows, row{values.Data[i*order.Width:][:order.Width], ref})
			default:
				rows = append(rows, row{append([]byte{}, values.Data[values.Offsets[i]:values.Offsets[i+1]]...), ref})
			}
		}
	}
}

func TestEveryOrderSortsStablyInAnyMemory(t *testing.T) {
	temporary, r := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	t.Setenv("TMPDIR", temporary)
	for _, order := range []extsort.Order{
		{Kind: extsort.Unsigned, Width: 1}, {Kind: extsort.Signed, Width: 2}, {Kind: extsort.Float, Width: 4}, {Kind: extsort.Signed, Width: 8},
		{Kind: extsort.Signed, Width: 16}, {Kind: extsort.Bytes, Width: 11}, {Kind: extsort.Bytes},
	} {
		rows := randomRows(r, order, 20_000)
		want := slices.SortedStableFunc(slices.Values(rows), func(a, b row) int {
			if a.value == nil || b.value == nil {
				return cmp.Compare(boolInt(a.value != nil), boolInt(b.value != nil))
			}
			return order.Compare(a.value, b.value)
		})
		// Without memory, so many parts need more than one pass.
		for memory, partRows := range map[int64]int{0: 40, 1 << 30: 7000} {
			sorter := extsort.New(order, smallBudget(), memory)
			inputs := slices.Collect(slices.Chunk(rows, partRows))
			parts := sorter.Parts(len(inputs))
			for i, input := range slices.Backward(inputs) {
				parts[i].Begin(i % 2)
				for some := range slices.Chunk(input, 900) {
					require.NoError(t, addRows(&parts[i], order, some))
				}
				require.NoError(t, parts[i].End())
			}
			require.NoError(t, sorter.Finish(t.Context()))
			left, err := os.ReadDir(temporary)
			require.NoError(t, err)
			require.Empty(t, left)
			require.True(t, reflect.DeepEqual(want, takeRows(t, sorter, order)), "%v in %d bytes", order, memory)
			sorter.Close()
		}
	}
}

func boolInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func TestFloatsHaveTheTotalOrder(t *testing.T) {
	order, nan := extsort.Order{Kind: extsort.Float, Width: 8}, math.NaN()
	var values []byte
	for _, value := range []float64{math.Copysign(nan, -1), math.Inf(-1), -1, math.Copysign(0, -1), 0, 1, math.Inf(1), nan} {
		values = binary.LittleEndian.AppendUint64(values, math.Float64bits(value))
	}
	keys := order.AppendKeys(nil, values)
	require.True(t, slices.IsSorted(keys))
	require.Len(t, slices.Compact(slices.Clone(keys)), len(keys))
	require.Equal(t, values, order.AppendValues(nil, keys))
}
