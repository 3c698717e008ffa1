package work

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mib = 1 << 20

func TestJobsStayWithinTheLimitsTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		total := Resources{NumThreads: 8, MemoryLimit: 256 * mib}
		capacity, random := NewCapacity(total), rand.New(rand.NewPCG(1, 2))
		var jobs sync.WaitGroup
		var threads, memory, together atomic.Int64
		for range 500 {
			wanted := Resources{NumThreads: 1 + random.Int64N(4), MemoryLimit: (4 + random.Int64N(300)) * mib}
			takes, patience := time.Duration(1+random.IntN(50)), time.Duration(random.IntN(10_000))
			jobs.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				granted, release, err := capacity.Lease(ctx, wanted, 0)
				if err != nil {
					return
				}
				assert.LessOrEqual(t, threads.Add(granted.NumThreads), total.NumThreads)
				held := memory.Add(granted.MemoryLimit)
				assert.LessOrEqual(t, held, total.MemoryLimit)
				assert.GreaterOrEqual(t, granted.MemoryLimit, min(wanted.MemoryLimit, total.MemoryLimit)/4)
				assert.Positive(t, granted.NumThreads)
				if held > granted.MemoryLimit {
					together.Add(1)
				}
				time.Sleep(takes)
				threads.Add(-granted.NumThreads)
				memory.Add(-granted.MemoryLimit)
				release()
			})
		}
		jobs.Wait()
		assert.Greater(t, together.Load(), int64(50))
		assert.Equal(t, total, capacity.free)
	})
}

func TestSmallJobsDoNotOvertakeALargeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		capacity, order := NewCapacity(Resources{MemoryLimit: 100 * mib}), make(chan int64, 2)
		_, release, err := capacity.Lease(t.Context(), Resources{1, 90 * mib}, 0)
		require.NoError(t, err)
		for _, memory := range []int64{100 * mib, 5 * mib} {
			go func() {
				granted, release, _ := capacity.Lease(t.Context(), Resources{64, memory}, 0)
				order <- granted.MemoryLimit
				release()
			}()
			synctest.Wait()
		}
		assert.Empty(t, order)
		release()
		assert.Equal(t, []int64{100 * mib, 5 * mib}, []int64{<-order, <-order})
	})
}
