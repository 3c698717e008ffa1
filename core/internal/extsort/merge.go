package extsort

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/work"
)

// merger cuts runs into rising ranges of values. It only searches and copies: the ranges are then sorted
// by many threads, each within a core's cache.
type merger struct {
	*Sorter
	heads []*head
}

// head is the block of a run that a merge has reached.
type head struct {
	rowBuffer
	// rest is what remains of entries.
	rest   []entry
	unread run
}

func (s *Sorter) newMerger(runs []run) *merger {
	m := &merger{Sorter: s}
	for _, blocks := range runs {
		m.heads = append(m.heads, &head{unread: blocks})
	}
	return m
}

// refill loads the next block of each head that is used up, and forgets those that have none.
func (m *merger) refill() error {
	m.heads = slices.DeleteFunc(m.heads, func(h *head) bool { return len(h.rest)+len(h.unread) == 0 })
	for _, h := range m.heads {
		if len(h.rest) == 0 {
			if err := m.load(&h.rowBuffer, h.unread[0]); err != nil {
				return err
			}
			h.rest, h.unread = h.entries, h.unread[1:]
		}
	}
	return nil
}

func (m *merger) load(b *rowBuffer, block extent) error {
	b.reset()
	if m.order.Narrow() {
		b.entries = slices.Grow(b.entries, block.size/entryBytes)[:block.size/entryBytes]
		return m.scratch.Get(bytesOf(b.entries), block.position)
	}
	b.records = slices.Grow(b.records, block.size)[:block.size]
	if err := m.scratch.Get(b.records, block.position); err != nil {
		return err
	}
	for e := (entry{}); e.ref < uint64(block.size); e.ref += uint64(len(b.record(e))) {
		b.entries = append(b.entries, e)
	}
	return nil
}

// compare orders a remaining row of one head and the last row of another.
func (h *head) compare(row int, other *head) int {
	a, b := h.rest[row], other.entries[len(other.entries)-1]
	if len(h.records) == 0 {
		return cmp.Compare(a.key, b.key)
	}
	return bytes.Compare(h.value(a), other.value(b))
}

// take empties a worker's buffer and gives it about size bytes of the lowest rows, or none at the end.
func (m *merger) take(w *sortWorker, size int) error {
	w.reset()
	for w.cuts = w.cuts[:0]; w.size() < size; w.cuts = append(w.cuts, len(w.entries)) {
		if err := m.refill(); err != nil || len(m.heads) == 0 {
			return err
		}
		m.takeRange(&w.rowBuffer)
	}
	return nil
}

// takeRange takes the block that ends lowest, and the rows of the others that come before its end.
func (m *merger) takeRange(into *rowBuffer) {
	lowest := 0
	for i, h := range m.heads {
		if h.compare(len(h.rest)-1, m.heads[lowest]) < 0 {
			lowest = i
		}
	}
	for i, h := range m.heads {
		// Equal values of later runs wait, which keeps them in the order in which they came.
		beyond := func(row int) bool {
			order := h.compare(row, m.heads[lowest])
			return order > 0 || (order == 0 && i > lowest)
		}
		if !beyond(0) {
			h.give(into, sort.Search(len(h.rest), beyond))
		}
	}
}

func (h *head) give(into *rowBuffer, rows int) {
	given, start := h.rest[:rows], len(into.entries)
	into.entries, h.rest = append(grow(into.entries, rows), given...), h.rest[rows:]
	if len(h.records) == 0 {
		return
	}
	from, last := given[0].ref, given[rows-1]
	for i := range given {
		into.entries[start+i].ref += uint64(len(into.records)) - from
	}
	records := h.records[from : last.ref+uint64(len(h.record(last)))]
	into.records = append(grow(into.records, len(records)), records...)
}

func (w *sortWorker) sortTaken() {
	start := 0
	for _, end := range w.cuts {
		w.sort(&w.rowBuffer, w.entries[start:end])
		start = end
	}
}

// reduceRuns merges neighbouring runs until memory has room for a block of each.
func (s *Sorter) reduceRuns(ctx context.Context) error {
	for groups := s.mergeable(); len(groups) > 1; groups = s.mergeable() {
		s.runs = make([]run, len(groups))
		var taken atomic.Int64
		err := work.InParallel(ctx, len(s.workers), len(s.workers), func(ctx context.Context, thread int) (err error) {
			for i := int(taken.Add(1)) - 1; i < len(groups) && err == nil; i = int(taken.Add(1)) - 1 {
				s.runs[i], err = s.mergeRuns(ctx, &s.workers[thread], groups[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// mergeable groups the runs so that each group can be merged at once.
func (s *Sorter) mergeable() (groups [][]run) {
	held := 0
	for i, blocks := range s.runs {
		largest := slices.MaxFunc(blocks, func(a, b extent) int { return a.size - b.size }).size
		if held += largest; i == 0 || (held > 2*s.runBytes && len(groups[len(groups)-1]) > 1) {
			groups, held = append(groups, nil), largest
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], blocks)
	}
	return groups
}

func (s *Sorter) mergeRuns(ctx context.Context, w *sortWorker, runs []run) (merged run, err error) {
	for m := s.newMerger(runs); err == nil; err = cmp.Or(err, ctx.Err()) {
		if err := m.take(w, s.runBytes/2); err != nil || len(w.entries) == 0 {
			return merged, err
		}
		w.sortTaken()
		merged, err = s.appendBlocks(merged, w)
	}
	return nil, err
}
