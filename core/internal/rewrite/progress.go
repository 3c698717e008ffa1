package rewrite

import "sync"

// progress turns the work done on single columns into whole rows.
type progress struct {
	report func(rows uint64, bytes int64)
	leaves uint64

	mu sync.Mutex
	// done falls back when a file is thrown away; reported never does.
	done, reported effort
}

type effort struct {
	// cells counts rows once for each leaf.
	cells uint64
	bytes int64
}

// add notes rows of one leaf, and bytes written.
func (p *progress) add(rows int, bytes int64) {
	if p.report == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done = effort{p.done.cells + uint64(rows), p.done.bytes + bytes}
	now := effort{max(p.done.cells, p.reported.cells), max(p.done.bytes, p.reported.bytes)}
	p.report(now.cells/p.leaves-p.reported.cells/p.leaves, now.bytes-p.reported.bytes)
	p.reported = now
}
