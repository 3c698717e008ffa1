package rowset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/codec"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// randomSet has arrays, bitsets and runs, of sizes around the limits between them, out of order and with repeats.
func randomSet(r *rand.Rand) (members []uint64) {
	for range r.IntN(8) {
		next, gap := rowmap.Address(r.Uint32N(4), r.Uint32N(3)*60_000), []uint64{1, 1, 2, 9, 500}[r.IntN(5)]
		for range []int{1, 3, 40, 4096, 4097, 70_000}[r.IntN(6)] / int(1+gap/100*20) {
			members, next = append(members, next), next+1+r.Uint64N(gap)
		}
	}
	return members
}

func setMembers(format Format, set []byte) (members []uint64, err error) {
	err = new(Reader).Each(format, set, func(some []uint64) error {
		members = append(members, some...)
		return nil
	})
	return members, err
}

func TestSetsAgreeWithTheRoaringLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var w Writer
	for range 60 {
		members := randomSet(r)
		want, read := roaring64.BitmapOf(members...), roaring64.New()
		w.Add(members)
		require.NoError(t, read.UnmarshalBinary(w.Finish(nil, Roaring64)))
		require.True(t, want.Equals(read))

		want.RunOptimize()
		theirs, err := want.MarshalBinary()
		require.NoError(t, err)
		require.NoError(t, w.AddWritten(Roaring64, theirs))
		got, err := setMembers(Treemap, w.Finish(nil, Treemap))
		require.NoError(t, err)
		require.True(t, slices.Equal(want.ToArray(), got))
	}
}

func TestMappedSetsAreSortedAgain(t *testing.T) {
	var addresses rowmap.AddressMap
	sources := []rowmap.Source{{ID: 2, Rows: 200_000}, {ID: 0, Rows: 200_000, Deleted: roaring.BitmapOf(0, 5, 60_001)}}
	mapping, err := rowmap.NewRanked(sources, []uint64{100_000, 299_997})
	require.NoError(t, err)
	require.NoError(t, addresses.Add(t.Context(), mapping, []uint32{9, 7}))
	r := rand.New(rand.NewPCG(3, 4))
	var w Writer
	for range 40 {
		members := randomSet(r)
		w.Add(members)
		require.NoError(t, w.AddMapped(t.Context(), Treemap, w.Finish(nil, Treemap), &addresses))
		got, err := setMembers(Treemap, w.Finish(nil, Treemap))
		require.NoError(t, err)
		addresses.MapAll(members)
		want := roaring64.BitmapOf(members...)
		want.Remove(rowmap.Gone)
		require.True(t, slices.Equal(want.ToArray(), got))
	}
}

func TestACutSetIsCorrupt(t *testing.T) {
	for _, format := range []Format{Treemap, Roaring64} {
		var w Writer
		w.Add([]uint64{1, 2, 3, 4, 5, 6, 7, 1 << 20, 1 << 40})
		set := w.Finish(nil, format)
		for size := range set {
			_, err := setMembers(format, set[:size])
			require.Equal(t, errs.Corrupt, errs.KindOf(err), "%d bytes", size)
		}
	}
}

func FuzzSet(f *testing.F) {
	var w Writer
	for _, format := range []Format{Treemap, Roaring64} {
		w.Add([]uint64{1, 2, 3, 4, 5, 6, 7, 1 << 20, 1 << 40})
		f.Add(w.Finish(nil, format), uint8(format))
	}
	f.Fuzz(func(t *testing.T, set []byte, number uint8) {
		format := Format(number % 2)
		members, err := setMembers(format, set)
		if err != nil {
			require.Equal(t, errs.Corrupt, errs.KindOf(err))
			return
		}
		var w Writer
		w.Add(members)
		again, err := setMembers(format, w.Finish(nil, format))
		require.NoError(t, err)
		require.True(t, slices.Equal(slices.DeleteFunc(members, func(m uint64) bool { return m == rowmap.Gone }), again))
	})
}

func TestSparseSetsShrink(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var w Writer
	var compressor Compressor
	for fragments := uint32(10); fragments < 50; fragments += 3 {
		for address := uint64(0); address < rowmap.Address(fragments, 0); address += 1 + r.Uint64N(24) {
			if uint32(address) > 25_000 {
				address = rowmap.Address(uint32(address>>32)+1, 0)
			}
			w.Add([]uint64{address})
		}
		set := w.Finish(nil, Treemap)
		compressed := compressor.Compress(nil, set)
		require.Less(t, len(compressed), len(set)*98/100)
		restored, err := codec.Decompress(nil, compressed, codec.Zstd, len(set))
		require.NoError(t, err)
		require.Equal(t, set, restored)
	}
}
