package extsort_test

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
)

func randomBytes(r *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func TestScratchSpansMemoryAndDisk(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	r, pool := rand.New(rand.NewPCG(3, 4)), smallBudget().Blocks
	scratch := extsort.NewScratch(pool, 2*int64(pool.Size))
	defer scratch.Close()
	kept := map[int64][]byte{}
	for range 12 {
		data := randomBytes(r, 1+r.IntN(pool.Size))
		position, err := scratch.Put(data)
		require.NoError(t, err)
		kept[position] = data
	}
	for position, want := range kept {
		got := make([]byte, len(want))
		require.NoError(t, scratch.Get(got, position))
		require.Equal(t, want, got)
	}
}

func TestScratchNeedsAFolderOnlyBeyondItsMemory(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	pool := smallBudget().Blocks
	scratch := extsort.NewScratch(pool, int64(pool.Size))
	defer scratch.Close()
	_, err := scratch.Put(make([]byte, pool.Size))
	require.NoError(t, err)
	_, err = scratch.Put([]byte{1})
	require.ErrorContains(t, err, "TMPDIR")
}

func TestSpilledRunsAreReadBack(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	r, runs := rand.New(rand.NewPCG(5, 6)), extsort.NewSpilledRuns(smallBudget().Blocks, 0)
	defer runs.Close()
	want := [][]byte{randomBytes(r, 50_000), {}, randomBytes(r, 3)}
	for _, run := range want {
		require.NoError(t, runs.Add(run))
	}
	for i, reader := range runs.Readers(0) {
		got, err := io.ReadAll(reader)
		require.NoError(t, err)
		require.Equal(t, want[i], got)
	}
}
