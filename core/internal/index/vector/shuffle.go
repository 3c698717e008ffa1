package vector

import (
	"context"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
)

// rangeRows is the most rows that a thread takes at a time.
const rangeRows = 8192

// shuffle encodes the rows, and puts their records in the buckets of their partitions in the table's order.
func (b *builder) shuffle(ctx context.Context) error {
	coder, workers, limit := b.newCoder(b.records.recordBytes), b.job.Budget.Workers, b.job.Budget.PageBytes
	ranges := b.rows.Ranges(min(rangeRows, max(1, limit/coder.recordBytes)))
	advance := b.progress.stage(b.encodingShare(), len(ranges))
	queue := &reorderQueue{builder: b, parked: map[int]*encoded{}, mostParked: workers}
	queue.changed.L = &queue.mu
	encoders := make([]*encoder, workers)
	return parallel.Run(ctx, b.job.Budget, len(ranges), func(ctx context.Context, w *parallel.Worker, i int) error {
		if encoders[w.Index] == nil {
			encoders[w.Index], w.PageBytes = coder.newEncoder(), cacheBytes
		}
		e := encoders[w.Index]
		e.out = queue.blank()
		err := b.rows.ScanRange(ctx, w, ranges[i], func(chunk *rowscan.Chunk) error {
			for row, stored := range b.each(chunk.Batch) {
				e.add(chunk.IDs[row], stored)
			}
			// Only rows that have several vectors get this far beyond the limit.
			if len(e.out.records) < 2*limit {
				return nil
			}
			e.flush()
			return queue.deliver(ctx, i, e.out, false)
		})
		if err != nil {
			return err
		}
		e.flush()
		advance(1)
		return queue.deliver(ctx, i, e.out, true)
	})
}

// reorderQueue takes the records of ranges in order, whichever thread ends first.
type reorderQueue struct {
	*builder
	mostParked int

	mu      sync.Mutex
	changed sync.Cond
	next    int
	// parked has the ranges that ended before their turn.
	parked map[int]*encoded
	spare  []*encoded
}

func (t *reorderQueue) blank() *encoded {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.spare) == 0 {
		return &encoded{}
	}
	last := t.spare[len(t.spare)-1]
	t.spare = t.spare[:len(t.spare)-1]
	return last
}

// deliver empties out. If the range has ended, out is no longer the caller's.
func (t *reorderQueue) deliver(ctx context.Context, number int, out *encoded, ended bool) error {
	defer context.AfterFunc(ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.changed.Broadcast()
	})()
	t.mu.Lock()
	defer t.mu.Unlock()
	for number != t.next && (!ended || len(t.parked) >= t.mostParked) {
		if err := ctx.Err(); err != nil {
			return err
		}
		t.changed.Wait()
	}
	if !ended {
		return t.addRecords(out)
	}
	defer t.changed.Broadcast()
	for t.parked[number] = out; t.parked[t.next] != nil; t.next++ {
		out = t.parked[t.next]
		if err := t.addRecords(out); err != nil {
			return err
		}
		delete(t.parked, t.next)
		t.spare = append(t.spare, out)
	}
	return nil
}

func (b *builder) addRecords(out *encoded) error {
	for i, partition := range out.partitions {
		if err := b.records.add(int(partition), row(out.records, uint32(i), b.records.recordBytes)); err != nil {
			return err
		}
	}
	b.loss += out.loss
	*out = encoded{records: out.records[:0], partitions: out.partitions[:0]}
	return nil
}
