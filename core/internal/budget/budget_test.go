package budget

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// eachLimit covers limits from nothing to a terabyte, evenly by their logarithm.
func eachLimit(test func(threads int, limit int64)) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, threads := range []int{1, 2, 7, 64, 1000} {
		for shift := range 40 {
			for _, limit := range []int64{1<<shift - 1, 1 << shift, 1<<shift + random.Int64N(1<<shift)} {
				test(threads, limit)
			}
		}
	}
}

func requireUsable(t *testing.T, b *Budget, threads int, limit int64) {
	require.True(t, b.Workers >= 1 && b.Workers <= threads, "%d workers for %d threads in %d bytes", b.Workers, threads, limit)
	require.True(t, b.PageBytes >= minPageBytes && b.PageBytes <= maxPageBytes, "pages of %d in %d bytes", b.PageBytes, limit)
	require.Positive(t, b.OpenBytes)
}

func TestLocalSharesStayWithinTheLimit(t *testing.T) {
	eachLimit(func(threads int, limit int64) {
		b := New(threads, limit)
		requireUsable(t, b, threads, limit)
		total := int64(b.Workers*pagesPerWorker*b.PageBytes) + b.OpenBytes + b.AheadBytes + int64(cap(b.Blocks.inFlight)*b.Blocks.Size)
		require.LessOrEqual(t, total, max(limit, MinLimit), "%d threads", threads)
		require.Zero(t, b.Blocks.Size%4096, "direct writes need aligned blocks")
	})
}

func TestRemoteSharesStayWithinTheLimit(t *testing.T) {
	eachLimit(func(threads int, limit int64) {
		b := NewRemote(threads, limit)
		requireUsable(t, b, threads, limit)
		parts := b.Blocks.Parts(0)
		total := int64(b.Workers*(pagesPerWorker*b.PageBytes+parts.Size)) + b.OpenBytes + b.AheadBytes + int64(cap(parts.inFlight)*parts.Size)
		require.LessOrEqual(t, total, max(limit, MinRemoteLimit), "%d threads", threads)
		require.Positive(t, b.AheadBytes)
	})
}

func TestTheDefaultLimitGivesEveryThreadFullPages(t *testing.T) {
	for _, threads := range []int{1, 2, 3, 8, 64} {
		b := New(threads, DefaultLimit(threads))
		assert.Equal(t, []int{threads, maxPageBytes}, []int{b.Workers, b.PageBytes})
		assert.Equal(t, threads, NewRemote(threads, DefaultRemoteLimit(threads)).Workers)
	}
}

func TestAFileOfAnySizeFitsTheNumberOfPartsThatStoresAllow(t *testing.T) {
	blocks := NewRemote(4, 256<<20).Blocks
	for size := int64(1); size < 5<<40; size *= 3 {
		parts := blocks.Parts(size)
		require.GreaterOrEqual(t, parts.Size, minPartBytes)
		// The size is only an estimate.
		require.Less(t, 2*size/int64(parts.Size), int64(10_000), "%d bytes", size)
		require.Positive(t, cap(parts.inFlight))
	}
}

func TestBlocksAreReusedUntilTheLastUserLeaves(t *testing.T) {
	blocks := New(1, MinLimit).Blocks
	blocks.Join()
	blocks.Join()
	first, err := blocks.Get()
	require.NoError(t, err)
	blocks.Put(first)
	blocks.Leave()
	second, err := blocks.Get()
	require.NoError(t, err)
	assert.Same(t, &first[0], &second[0])
	blocks.Put(second)
	blocks.Leave()
	assert.Empty(t, blocks.free)
}

func TestSendWaitsWhileTooManyBlocksAreOnTheirWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blocks := New(1, MinLimit).Blocks
		var group sync.WaitGroup
		started, written := make(chan struct{}, blocksInFlight+1), make(chan struct{})
		group.Go(func() {
			for range blocksInFlight + 1 {
				blocks.Send(&group, nil, func() {
					started <- struct{}{}
					<-written
				})
			}
		})
		synctest.Wait()
		assert.Len(t, started, blocksInFlight)
		close(written)
		group.Wait()
		assert.Len(t, blocks.free, blocksInFlight+1)
	})
}
