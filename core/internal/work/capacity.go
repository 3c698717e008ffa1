package work

import (
	"context"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
)

// Capacity is the threads and memory that some jobs share. It serves them in the order in which they ask.
type Capacity struct {
	total Resources

	mutex sync.Mutex
	free  Resources
	// queue has a channel for each job that waits. Only the first is woken.
	queue []chan struct{}
}

// NewCapacity takes a limit on memory, and one on threads, which may be zero for none.
func NewCapacity(total Resources) *Capacity { return &Capacity{total: total, free: total} }

// Lease gives a job what it wants, or else what is free, and waits while that is too little to be worth starting.
// Neither field of wanted is zero. A job must not ask while it holds a lease, and calls release once.
func (c *Capacity) Lease(ctx context.Context, wanted Resources, leastMemory int64) (granted Resources, release func(), err error) {
	least := min(c.total.MemoryLimit, wanted.MemoryLimit, max(leastMemory, budget.MinLimit, min(wanted.MemoryLimit, c.total.MemoryLimit)/4))
	woken := make(chan struct{}, 1)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.queue = append(c.queue, woken)
	defer func() {
		c.queue = slices.DeleteFunc(c.queue, func(each chan struct{}) bool { return each == woken })
		c.wakeFirst()
	}()
	for c.queue[0] != woken || c.free.MemoryLimit < least || c.total.NumThreads > 0 && c.free.NumThreads == 0 {
		c.mutex.Unlock()
		select {
		case <-woken:
		case <-ctx.Done():
		}
		if c.mutex.Lock(); ctx.Err() != nil {
			return Resources{}, nil, ctx.Err()
		}
	}
	granted = Resources{NumThreads: wanted.NumThreads, MemoryLimit: min(wanted.MemoryLimit, c.free.MemoryLimit)}
	if c.total.NumThreads > 0 {
		granted.NumThreads = min(wanted.NumThreads, c.free.NumThreads)
	}
	c.free.NumThreads -= granted.NumThreads
	c.free.MemoryLimit -= granted.MemoryLimit
	return granted, func() { c.giveBack(granted) }, nil
}

func (c *Capacity) giveBack(granted Resources) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.free.NumThreads += granted.NumThreads
	c.free.MemoryLimit += granted.MemoryLimit
	c.wakeFirst()
}

func (c *Capacity) wakeFirst() {
	if len(c.queue) > 0 {
		select {
		case c.queue[0] <- struct{}{}:
		default:
		}
	}
}
