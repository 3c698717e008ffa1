// Package extsort sorts and keeps more data than fits in memory. Sorter is an external sort, and Scratch and SpilledRuns
// are the storage that spills to a temporary file.
package extsort

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
)

const (
	minRunBytes = 64 << 10
	maxRunBytes = 4 << 20
	// A merge holds one block of each run, and has room for two runs' worth of blocks.
	blocksPerRun = 128
)

// Sorter is a stable sort of values, each with a 64-bit reference such as its row's address. Nulls come first.
//
// Fill its Parts, call Finish, and take pieces with Next. Threads go by a number below the budget's Workers.
type Sorter struct {
	order    Order
	budget   *budget.Budget
	scratch  *Scratch
	runBytes int
	workers  []sortWorker
	parts    []Part
	// nulls has references, and runs the other rows. Both are in the order of the parts.
	nulls []extent
	runs  []run
	last  *merger
}

// Values is some values end to end.
type Values struct {
	Data []byte
	// Offsets has where each starts, and then the end. It is nil if all have the order's Width.
	Offsets []int
}

// run is some sorted rows, in blocks of entries if they are Narrow and of records if not.
type run []extent

// sortWorker is one thread's scratch memory.
type sortWorker struct {
	rowBuffer
	radixSorter
	// cuts divides merged entries into parts that are in order among themselves.
	cuts    []int
	numbers []uint64
	block   []byte
}

// New starts a sort. What exceeds memoryBytes goes to a temporary file. The caller closes it.
func New(order Order, b *budget.Budget, memoryBytes int64) *Sorter {
	workers := int64(b.Workers)
	runBytes := min(maxRunBytes, max(minRunBytes, memoryBytes/8/workers))
	return &Sorter{
		order: order, budget: b, runBytes: int(runBytes), workers: make([]sortWorker, workers),
		scratch: NewScratch(b.Blocks, memoryBytes-(3*workers+2)*runBytes),
	}
}

// Close releases the rows.
func (s *Sorter) Close() { s.scratch.Close() }

// RunRows is how many narrow values are sorted at once. A part that has fewer makes a short run.
func (s *Sorter) RunRows() int { return s.runBytes / entryBytes }

// Parts divides the input into n consecutive parts, which threads may fill side by side.
func (s *Sorter) Parts(n int) []Part {
	s.parts = slices.Repeat([]Part{{sorter: s}}, n)
	return s.parts
}

// Finish follows the End of every part. It merges until one more pass is enough.
func (s *Sorter) Finish(ctx context.Context) error {
	for _, part := range s.parts {
		s.nulls, s.runs = append(s.nulls, part.nulls...), append(s.runs, part.runs...)
	}
	s.parts = nil
	err := s.reduceRuns(ctx)
	s.last = s.newMerger(s.runs)
	return err
}

// Part turns consecutive rows into runs.
type Part struct {
	*sortWorker
	sorter *Sorter
	nulls  []extent
	runs   []run
}

// Begin gives the part to a thread, until End.
func (p *Part) Begin(thread int) { p.sortWorker = &p.sorter.workers[thread] }

// Add takes further rows. A row is null if its entry in nulls, which may be empty, is not zero. It still has a value.
func (p *Part) Add(values Values, nulls []uint16, refs []uint64) error {
	if err := p.addNulls(nulls, refs); err != nil {
		return err
	}
	if p.sorter.order.Narrow() {
		p.addNarrow(values.Data, nulls, refs)
	} else {
		p.addRecords(values, nulls, refs)
	}
	if p.size() >= p.sorter.runBytes {
		return p.flush()
	}
	return nil
}

// End follows the part's last rows.
func (p *Part) End() error { return p.flush() }

func (p *Part) addNulls(nulls []uint16, refs []uint64) error {
	p.numbers = p.numbers[:0]
	for row, isNull := range nulls {
		if isNull != 0 {
			p.numbers = append(p.numbers, refs[row])
		}
	}
	if len(p.numbers) == 0 {
		return nil
	}
	where, err := p.sorter.scratch.put(bytesOf(p.numbers))
	p.nulls = append(p.nulls, where)
	return err
}

func (p *Part) addNarrow(values []byte, nulls []uint16, refs []uint64) {
	p.numbers = p.sorter.order.AppendKeys(p.numbers[:0], values)
	n := len(p.entries)
	entries := grow(p.entries, len(p.numbers))[:n+len(p.numbers)]
	for row, key := range p.numbers {
		entries[n] = entry{key, refs[row]}
		if row >= len(nulls) || nulls[row] == 0 {
			n++
		}
	}
	p.entries = entries[:n]
}

func (p *Part) addRecords(values Values, nulls []uint16, refs []uint64) {
	order := p.sorter.order
	p.entries, p.records = grow(p.entries, len(refs)), grow(p.records, len(refs)*recordHeader+len(values.Data))
	for row, ref := range refs {
		if row < len(nulls) && nulls[row] != 0 {
			continue
		}
		from, to := row*order.Width, (row+1)*order.Width
		if values.Offsets != nil {
			from, to = values.Offsets[row], values.Offsets[row+1]
		}
		// Most significant byte first and the sign inverted, a wide number sorts as bytes.
		if value := p.addRecord(ref, values.Data[from:to]); order.Kind == Signed {
			slices.Reverse(value)
			value[0] ^= 0x80
		}
	}
}

// grow makes room for n more elements. Doubling leaves less garbage than append's quarter steps.
func grow[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, max(len(s)+n, 2*cap(s))), s...)
}

func (p *Part) flush() error {
	if len(p.entries) == 0 {
		return nil
	}
	p.sort(&p.rowBuffer, p.entries)
	made, err := p.sorter.appendBlocks(nil, p.sortWorker)
	p.runs = append(p.runs, made)
	p.reset()
	return err
}

// appendBlocks adds a worker's sorted rows to a run.
func (s *Sorter) appendBlocks(to run, w *sortWorker) (run, error) {
	blockBytes := s.runBytes / blocksPerRun
	if s.order.Narrow() {
		all, err := s.scratch.put(bytesOf(w.entries))
		blockBytes -= blockBytes % entryBytes
		for at := 0; at < all.size; at += blockBytes {
			to = append(to, extent{all.position + int64(at), min(blockBytes, all.size-at)})
		}
		return to, err
	}
	w.block = w.block[:0]
	for i, e := range w.entries {
		w.touchAhead(w.entries, i)
		if w.block = append(w.block, w.record(e)...); len(w.block) >= blockBytes || i == len(w.entries)-1 {
			where, err := s.scratch.put(w.block)
			if err != nil {
				return nil, err
			}
			to, w.block = append(to, where), w.block[:0]
		}
	}
	return to, nil
}
