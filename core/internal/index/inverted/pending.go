package inverted

import (
	"sync"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
)

// pendingPartition is a partition that is being gathered. Its postings may spill, so it is full only when what must stay in
// memory reaches its share. Any number of workers may add to it.
type pendingPartition struct {
	id uint64
	vocabulary
	scratch *extsort.Scratch
	// memoryBytes is the whole of which the shares are taken.
	memoryBytes int64
	maxTotal    int64
	full        atomic.Bool

	mu   sync.Mutex
	runs []run
	// occurrences is by token, from 1 like their numbers.
	occurrences []uint32
	docs, total int64
	// copied has, for each partition of a merge input, its tokens by rising number.
	copied [][]copiedToken
}

type tokenCount struct{ token, count uint32 }

// These divide the build's memory. The rest is room for the collector, which lets the heap reach twice what is in use.
const (
	scratchShare    = 4
	vocabularyShare = 3
	// A document's length stays in memory, and so do the postings of the commonest token while they are encoded.
	bytesPerDoc        = 16
	bytesPerOccurrence = 16
	// Each range of tokens reads from every run, so the merge slows with the square of their number.
	maxFullRuns = 640
	// More memory would let counts and offsets outgrow 32 bits.
	maxPendingBytes = 2 << 30
)

func (b *builder) newPending(id uint64) *pendingPartition {
	return &pendingPartition{
		id: id, scratch: extsort.NewScratch(b.Budget.Blocks, b.MemoryBytes/scratchShare), memoryBytes: min(b.MemoryBytes, maxPendingBytes),
		maxTotal: maxFullRuns * int64(b.runWords()),
	}
}

func (d *pendingPartition) number(token []byte) uint32 {
	number, isNew := d.intern(token)
	if isNew && d.heldBytes.Load() >= d.memoryBytes/vocabularyShare {
		d.full.Store(true)
	}
	return number
}

func (d *pendingPartition) countNewTokens() {
	d.occurrences = append(d.occurrences, make([]uint32, d.size()+1-len(d.occurrences))...)
}

func (d *pendingPartition) add(r run, counts []tokenCount) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runs, d.docs = append(d.runs, r), d.docs+int64(r.docs)
	d.countNewTokens()
	var commonest uint32
	for _, c := range counts {
		d.occurrences[c.token] += c.count
		d.total, commonest = d.total+int64(c.count), max(commonest, d.occurrences[c.token])
	}
	if max(d.docs*bytesPerDoc, int64(commonest)*bytesPerOccurrence) >= d.memoryBytes || d.total >= d.maxTotal {
		d.full.Store(true)
	}
}

// addCopied adds documents of a merge input, which have the given number of tokens.
func (d *pendingPartition) addCopied(r run, total int) {
	d.total, d.maxTotal = d.total+int64(total), d.maxTotal+int64(total)
	d.add(r, nil)
}

// hasRoomFor says whether a partition of a merge input can join this one, and leave room for new rows.
func (d *pendingPartition) hasRoomFor(docs, tokens int64) bool {
	const usualTokenBytes, copiedTokenBytes = 10, 24
	held := d.heldBytes.Load() + tokens*(heldPerToken+usualTokenBytes*heldPerByte+2*copiedTokenBytes)
	for _, copied := range d.copied {
		held += copiedTokenBytes * int64(len(copied))
	}
	return 4*(d.docs+docs)*bytesPerDoc < d.memoryBytes && held < d.memoryBytes/vocabularyShare
}
