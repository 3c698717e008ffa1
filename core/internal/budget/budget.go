// Package budget divides a memory limit among the things that hold bytes. The shares are fixed when a job
// starts, so nothing waits for memory while holding some, and no job can deadlock on it.
package budget

import "math/bits"

const (
	// MinLimit is the smallest limit that leaves room for one worker.
	MinLimit = 4 << 20
	// MinRemoteLimit has room for a few parts of an upload too.
	MinRemoteLimit = 48 << 20
	// ModelBytes has room for a usual sample to train on, or for a large graph.
	ModelBytes = 320 << 20

	maxPageBytes  = 4 << 20
	minPageBytes  = 256 << 10
	maxBlockBytes = 2 << 20
	maxOpenBytes  = 32 << 20
	// A worker holds a page decoded, compressed and encoded, with its levels, and three part-filled blocks.
	pagesPerWorker = 8
	blocksInFlight = 6

	// On an object store, bytes on their way are what hides the time that a request takes.
	remoteBytes      = 160 << 20
	maxRemoteOpen    = 64 << 20
	maxAheadBytes    = 512 << 20
	minPartBytes     = 5 << 20
	maxPartBytes     = 8 << 20
	maxPartsInFlight = 32
)

// DefaultLimit is the limit at which the given number of threads run at full speed.
func DefaultLimit(threads int) int64 {
	return max(128<<20, int64(threads)*pagesPerWorker*maxPageBytes+64<<20)
}

// DefaultRemoteLimit is DefaultLimit for a table on an object store.
func DefaultRemoteLimit(threads int) int64 { return DefaultLimit(threads) + remoteBytes }

// LargestDefault is the most that any job takes when it is given no limit.
func LargestDefault(threads int) int64 { return DefaultLimit(threads) + max(remoteBytes, ModelBytes) }

// Budget is one job's memory.
type Budget struct {
	// Workers is how many threads the limit has room for.
	Workers int
	// PageBytes is how many decoded bytes a worker gathers into one page.
	PageBytes int
	// OpenBytes bounds what is held of the source files that are open.
	OpenBytes int64
	// AheadBytes bounds what is fetched before it is needed. It is zero for a local table.
	AheadBytes int64
	// Blocks carries output to the store.
	Blocks *Blocks
}

// New divides a limit: half for the workers or more, and the rest for open sources and output on its way.
func New(threads int, limit int64) *Budget {
	limit = max(limit, MinLimit)
	blockBytes := min(maxBlockBytes, 1<<(bits.Len64(uint64(limit/64))-1))
	openBytes := min(maxOpenBytes, limit/4)
	working := limit - openBytes - int64(2*blocksInFlight*blockBytes)
	workers := max(1, min(int64(threads), working/(pagesPerWorker*minPageBytes)))
	return &Budget{
		Workers:   int(workers),
		PageBytes: int(min(maxPageBytes, working/workers/pagesPerWorker)),
		OpenBytes: openBytes,
		Blocks:    &Blocks{Size: blockBytes, inFlight: make(chan struct{}, blocksInFlight), parts: newParts(limit)},
	}
}

// newParts gives a fifth of a limit to the parts that are being uploaded.
func newParts(limit int64) *Blocks {
	size := min(max(limit/32, minPartBytes), maxPartBytes)
	return &Blocks{Size: int(size), inFlight: make(chan struct{}, min(max(limit/5/size, 1), maxPartsInFlight))}
}

// NewRemote is New for a table on an object store. It raises a limit that has no room for a few parts.
func NewRemote(threads int, limit int64) *Budget {
	limit = max(limit, MinRemoteLimit)
	b := New(threads, limit)
	parts := b.Blocks.parts
	b.OpenBytes, b.AheadBytes = min(maxRemoteOpen, limit/5), min(maxAheadBytes, limit/4)
	working := limit - b.OpenBytes - b.AheadBytes - int64((1+cap(parts.inFlight))*parts.Size)
	// Each worker may also hold a part that it has half filled.
	workers := max(1, min(int64(threads), working/(pagesPerWorker*minPageBytes+int64(parts.Size))))
	b.Workers, b.PageBytes = int(workers), int(min(maxPageBytes, (working/workers-int64(parts.Size))/pagesPerWorker))
	return b
}

// Within returns a budget that has no more workers than some memory has room for, at some bytes each.
func (b *Budget) Within(memoryBytes, workerBytes int64) *Budget {
	fewer := *b
	fewer.Workers = int(max(1, min(int64(b.Workers), memoryBytes/workerBytes)))
	return &fewer
}

// HeldBytes is the workers' share, for a job that holds something else in place of their pages.
func (b *Budget) HeldBytes() int64 { return int64(b.Workers) * pagesPerWorker * int64(b.PageBytes) }
