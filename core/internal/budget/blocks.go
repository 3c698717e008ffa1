package budget

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"
)

// Blocks is a pool of equal, page-aligned buffers outside the Go heap. The collector never sees them,
// so they do not raise its goal, and they go back to the system as soon as the last user leaves.
type Blocks struct {
	Size         int
	isPartlyUsed bool
	inFlight     chan struct{}
	// parts has the larger blocks that an object store takes.
	parts *Blocks

	mu    sync.Mutex
	users int
	// mapped counts the blocks, free or not.
	mapped int
	free   [][]byte
}

// Parts returns the pool for a file on an object store. Those allow 10,000 parts, so a huge file gets larger ones.
func (b *Blocks) Parts(sizeHint int64) *Blocks {
	const plannedParts, unit = 4000, 1 << 20
	if need := (sizeHint/plannedParts/unit + 1) * unit; need > int64(b.parts.Size) {
		inFlight := max(1, int64(cap(b.parts.inFlight)*b.parts.Size)/need)
		return &Blocks{Size: int(need), inFlight: make(chan struct{}, inFlight)}
	}
	return b.parts
}

// ExpectLittle says that most of each block will stay empty, so that a huge page would be cleared for nothing.
func (b *Blocks) ExpectLittle() { b.isPartlyUsed, b.parts.isPartlyUsed = true, true }

// Join keeps free blocks mapped until the matching Leave.
func (b *Blocks) Join() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.users++
}

// Leave ends a Join. The caller has put back every block that it got.
func (b *Blocks) Leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.users--; b.users == 0 {
		for _, block := range b.free {
			_ = unix.Munmap(block)
		}
		b.free, b.mapped = nil, 0
	}
}

// Get returns a block of Size bytes with any contents.
func (b *Blocks) Get() ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if last := len(b.free) - 1; last >= 0 {
		block := b.free[last]
		b.free = b.free[:last]
		return block, nil
	}
	block, err := unix.Mmap(-1, 0, b.Size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("allocating an output buffer: %w", err)
	}
	// A small file never gets past its first block.
	if b.mapped++; !b.isPartlyUsed && (b.mapped > 1 || b.Size > maxPartBytes) {
		preferHugePages(block)
	}
	return block, nil
}

// Put takes a block back.
func (b *Blocks) Put(block []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free = append(b.free, block)
}

// Send runs write in the background and then takes the block back. It waits while too many are on their way,
// which is what slows the workers to the pace of the store.
func (b *Blocks) Send(group *sync.WaitGroup, block []byte, write func()) {
	b.inFlight <- struct{}{}
	group.Go(func() {
		write()
		b.Put(block)
		<-b.inFlight
	})
}
