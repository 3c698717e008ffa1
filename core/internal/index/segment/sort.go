package segment

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file"
)

const (
	minRunBytes = 64 << 10
	maxRunBytes = 4 << 20
	// A merge holds one block of each run, and has room for two runs' worth of blocks.
	blocksPerRun = 128
)

// Sorted is the rows of a build, by value and then by address, with the nulls first. The caller closes it.
type Sorted struct {
	order    Order
	budget   *budget.Budget
	spill    *spill
	runBytes int
	// nulls has addresses, and runs the other rows. Both are in the order of their fragments.
	nulls   []spilled
	runs    []run
	workers []sortWorker
}

// run is some sorted rows, in blocks of entries if they are Narrow and of records if not.
type run []spilled

// sortWorker is one thread's scratch memory.
type sortWorker struct {
	rowBuffer
	sorter
	// cuts divides merged entries into parts that are in order among themselves.
	cuts    []int
	numbers []uint64
	block   []byte
}

// Sort reads a build's rows, which are in no list. What exceeds its memory goes to a temporary file.
func Sort(ctx context.Context, job *Build, order Order) (_ *Sorted, err error) {
	workers := int64(job.Budget.Workers)
	runBytes := min(maxRunBytes, max(minRunBytes, job.MemoryBytes/8/workers))
	s := &Sorted{
		order: order, budget: job.Budget, runBytes: int(runBytes), workers: make([]sortWorker, workers),
		spill: newSpill(job.Budget.Blocks, job.MemoryBytes-(3*workers+2)*runBytes),
	}
	if err = s.makeRuns(ctx, job.Rows); err == nil {
		err = s.reduceRuns(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the rows.
func (s *Sorted) Close() { s.spill.close() }

func (s *Sorted) makeRuns(ctx context.Context, rows *Rows) error {
	groups := rows.Groups(s.budget.Workers, uint64(s.runBytes/entryBytes))
	makers := make([]runMaker, len(groups))
	err := Parallel(ctx, s.budget, len(groups), func(ctx context.Context, w *Worker, i int) error {
		maker := &makers[i]
		maker.sorted, maker.sortWorker = s, &s.workers[w.Index]
		for f := range groups[i] {
			if err := rows.Scan(ctx, w, &groups[i][f], maker.add); err != nil {
				return err
			}
		}
		return maker.flush()
	})
	for _, maker := range makers {
		s.nulls, s.runs = append(s.nulls, maker.nulls...), append(s.runs, maker.runs...)
	}
	return err
}

// runMaker turns consecutive fragments into runs.
type runMaker struct {
	*sortWorker
	sorted *Sorted
	nulls  []spilled
	runs   []run
}

func (m *runMaker) add(chunk *Chunk) error {
	chunk.Flatten()
	if err := m.addNulls(chunk); err != nil {
		return err
	}
	if order := m.sorted.order; order.Narrow() {
		m.addNarrow(chunk, order)
	} else {
		m.addRecords(chunk, order)
	}
	if m.size() >= m.sorted.runBytes {
		return m.flush()
	}
	return nil
}

func (m *runMaker) addNulls(chunk *Chunk) error {
	m.numbers = m.numbers[:0]
	for row, def := range chunk.Def {
		if def != 0 {
			m.numbers = append(m.numbers, chunk.IDs[row])
		}
	}
	if len(m.numbers) == 0 {
		return nil
	}
	where, err := m.sorted.spill.put(file.Bytes(m.numbers))
	m.nulls = append(m.nulls, where)
	return err
}

func (m *runMaker) addNarrow(chunk *Chunk, order Order) {
	m.numbers = order.AppendKeys(m.numbers[:0], chunk.Data)
	n := len(m.entries)
	entries, addresses, defs := grow(m.entries, len(m.numbers))[:n+len(m.numbers)], chunk.IDs, chunk.Def
	for row, key := range m.numbers {
		entries[n] = entry{key, addresses[row]}
		if row >= len(defs) || defs[row] == 0 {
			n++
		}
	}
	m.entries = entries[:n]
}

func (m *runMaker) addRecords(chunk *Chunk, order Order) {
	m.entries, m.records = grow(m.entries, chunk.Rows), grow(m.records, chunk.Rows*recordHeader+len(chunk.Data))
	for row, address := range chunk.IDs {
		if IsNull(chunk.Batch, row) {
			continue
		}
		// Most significant byte first and the sign inverted, a wide number sorts as bytes.
		if value := m.addRecord(address, chunk.At(&chunk.Leaf.Shape, row)); order.Kind == Signed {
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

func (m *runMaker) flush() error {
	if len(m.entries) == 0 {
		return nil
	}
	m.sort(&m.rowBuffer, m.entries)
	made, err := m.sorted.appendBlocks(nil, m.sortWorker)
	m.runs = append(m.runs, made)
	m.reset()
	return err
}

// appendBlocks adds a worker's sorted rows to a run.
func (s *Sorted) appendBlocks(to run, w *sortWorker) (run, error) {
	blockBytes := s.runBytes / blocksPerRun
	if s.order.Narrow() {
		all, err := s.spill.put(bytesOfEntries(w.entries))
		blockBytes -= blockBytes % entryBytes
		for at := 0; at < all.size; at += blockBytes {
			to = append(to, spilled{all.position + int64(at), min(blockBytes, all.size-at)})
		}
		return to, err
	}
	w.block = w.block[:0]
	for i, e := range w.entries {
		if w.block = append(w.block, w.record(e)...); len(w.block) >= blockBytes || i == len(w.entries)-1 {
			where, err := s.spill.put(w.block)
			if err != nil {
				return nil, err
			}
			to, w.block = append(to, where), w.block[:0]
		}
	}
	return to, nil
}

// IsNull reports whether a row of a leaf that is in no list is null, or under a null struct.
func IsNull(b *file.Batch, row int) bool { return len(b.Def) > 0 && b.Def[row] != 0 }

// Groups divides the fragments, in order, into jobs for some workers.
// A job has at most maxRows live rows, unless it is one fragment.
func (r *Rows) Groups(workers int, maxRows uint64) (groups [][]Fragment) {
	var total, rows uint64
	for _, fragment := range r.Fragments {
		total += fragment.Live
	}
	maxRows = min(maxRows, total/uint64(2*workers)+1)
	for i, fragment := range r.Fragments {
		if rows += fragment.Live; i == 0 || rows > maxRows {
			groups, rows = append(groups, nil), fragment.Live
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], fragment)
	}
	return groups
}
