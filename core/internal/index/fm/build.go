package fm

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// A partition ends at either of stock Lance's bounds, or sooner if memory is short.
const (
	partitionRows, partitionBytes = 10_000, 16 << 20
	leastPartitionBytes           = 1 << 20
)

// fit says how many threads some memory has room for, and for how much text in a partition.
func fit(b *budget.Budget, memoryBytes int64) (_ *budget.Budget, textBytes int) {
	within := b.Within(memoryBytes, bytesPerSymbol*leastPartitionBytes)
	return within, min(max(int(memoryBytes)/within.Workers/bytesPerSymbol, leastPartitionBytes), partitionBytes)
}

// documents are those of one partition.
type documents struct {
	text         []byte
	rows, starts []uint64
}

func (d *documents) add(row uint64, text []byte) {
	start := len(d.text)
	d.text, d.rows, d.starts = append(append(d.text, text...), separator), append(d.rows, row), append(d.starts, uint64(start))
	for _, reserved := range []byte{separator, terminator} {
		for rest := d.text[start : len(d.text)-1]; ; {
			at := bytes.IndexByte(rest, reserved)
			if at < 0 {
				break
			}
			rest[at], rest = ' ', rest[at+1:]
		}
	}
}

// builder cuts documents into partitions. Each thread fills its own.
type builder struct {
	to        *indexfile.Output
	budget    *budget.Budget
	textBytes int
	threads   []thread
	written   atomic.Int64
}

type thread struct {
	documents
	// writing and reading are apart, since a partition can fill while an old one's text is being taken.
	writing, reading workspace
}

func newBuilder(to *indexfile.Output, b *budget.Budget, memoryBytes int64) *builder {
	within, textBytes := fit(b, memoryBytes/2)
	return &builder{to: to, budget: within, textBytes: textBytes, threads: make([]thread, within.Workers)}
}

func (b *builder) nextName() string { return fmt.Sprintf("part_%d_fm.lance", b.written.Add(1)-1) }

func (b *builder) flush(ctx context.Context, w *parallel.Worker, t *thread) error {
	return cmp.Or(t.write(ctx, w, b.to, b.nextName(), &t.writing), ctx.Err())
}

func (b *builder) add(ctx context.Context, w *parallel.Worker, row uint64, text []byte) error {
	t := &b.threads[w.Index]
	if len(t.text)+len(text) > math.MaxInt32-2 {
		return errs.New(errs.Unsupported, "the row with id %d: a text of 2 GiB is not supported", row)
	}
	if t.add(row, text); len(t.rows) < partitionRows && len(t.text) < b.textBytes {
		return nil
	}
	return b.flush(ctx, w, t)
}

// takeSegment copies the partitions that keep all their rows, unless they are small enough to join others.
func (b *builder) takeSegment(ctx context.Context, from *segment.Segment, mapRows rowmap.MapRows, joinsSmall bool) error {
	return eachPartition(ctx, b.budget, from, func(ctx context.Context, w *parallel.Worker, p *partition) error {
		gone := mapRows(p.rows)
		if isSmall := len(p.rows) < partitionRows/2 && p.length < b.textBytes/2; gone == len(p.rows) {
			return nil
		} else if gone == 0 && (!isSmall || !joinsSmall) {
			return p.copyTo(ctx, w, b.to, b.nextName())
		}
		text, err := p.readText(ctx, w, &b.threads[w.Index].reading)
		for i := 0; i < len(p.rows) && err == nil; i++ {
			if p.rows[i] != rowmap.Gone {
				err = b.add(ctx, w, p.rows[i], text[p.starts[i]:p.starts[i+1]-1])
			}
		}
		return err
	})
}

// finish joins what the threads have left where that is little. A segment has a partition, if only an empty one.
func (b *builder) finish(ctx context.Context) error {
	first, left := &b.threads[0], []*thread{}
	for i := range b.threads[1:] {
		if t := &b.threads[i+1]; len(first.rows)+len(t.rows) > partitionRows/2 || len(first.text)+len(t.text) > b.textBytes/2 {
			left = append(left, t)
		} else {
			for at, end := range append(t.starts, uint64(len(t.text)))[1:] {
				first.add(t.rows[at], t.text[t.starts[at]:end-1])
			}
		}
	}
	if left = slices.DeleteFunc(append(left, first), func(t *thread) bool { return len(t.rows) == 0 }); len(left) == 0 && b.written.Load() == 0 {
		left = append(left, first)
	}
	return parallel.Run(ctx, b.budget, len(left), func(ctx context.Context, w *parallel.Worker, i int) error { return b.flush(ctx, w, left[i]) })
}

func build(ctx context.Context, job *segment.Build) (segment.Written, error) {
	job.Rows.ByAddress = true
	inputs, rest, err := job.ChooseInputs(ctx, func(s *segment.Segment) (bool, error) { return true, checkRemap(ctx, s) })
	b, rows := newBuilder(job.To, job.Budget, job.MemoryBytes), *job.Rows
	for i := 0; i < len(inputs) && err == nil; i++ {
		err = b.takeSegment(ctx, inputs[i].Segment, inputs[i].Map, true)
	}
	if err != nil {
		return segment.Written{}, err
	}
	job.Stages.Begin("build_fmindex_partitions", work.Rows, 0)
	rows.Fragments = rest
	spans := rows.Spans(b.budget.Workers)
	err = parallel.Run(ctx, b.budget, len(spans), func(ctx context.Context, w *parallel.Worker, i int) error {
		return rows.ScanSpan(ctx, w, spans[i], func(chunk *rowscan.Chunk) error {
			return chunk.EachValue(func(row int, text []byte) error { return b.add(ctx, w, chunk.IDs[row], text) })
		})
	})
	if err != nil {
		return segment.Written{}, err
	}
	return segment.Written{Version: indexVersion}, b.finish(ctx)
}

func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	b := newBuilder(job.To, job.Budget, job.Budget.HeldBytes())
	if err := b.takeSegment(ctx, job.From, job.Addresses.MapAll, false); err != nil {
		return segment.Written{}, err
	}
	return segment.Written{Details: job.From.Details, Version: indexVersion}, b.finish(ctx)
}
