package rowscan

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
)

// Span is consecutive rows, which may start and end within fragments.
type Span []Range

// Spans divides the rows, in order, into spans of equal length, so that even one large fragment gives every worker
// some. Each gets several, since rows differ in size.
func (r *Rows) Spans(workers int) (spans []Span) {
	const spansPerWorker = 4
	var total, room, before uint64
	for _, fragment := range r.Fragments {
		total += fragment.Rows
	}
	for i := range r.Fragments {
		fragment := &sharedFragment{Fragment: &r.Fragments[i]}
		for from := uint64(0); from < fragment.Rows; fragment.unread++ {
			if room == 0 {
				spans, room = append(spans, nil), total/uint64(spansPerWorker*workers)+1
			}
			to := min(from+room, fragment.Rows)
			spans[len(spans)-1] = append(spans[len(spans)-1], Range{int(from), int(to), before, fragment})
			room, from = room-(to-from), to
		}
		before += fragment.Rows
	}
	return spans
}

// ScanSpan is Scan for a span.
func (r *Rows) ScanSpan(ctx context.Context, w *parallel.Worker, span Span, use func(*Chunk) error) error {
	for _, part := range span {
		if err := r.ScanRange(ctx, w, part, use); err != nil {
			return err
		}
	}
	return nil
}

// Groups divides the fragments, in order, into jobs for some workers.
// A job has at most maxRows live rows, unless it is one fragment.
func (r *Rows) Groups(workers int, maxRows uint64) [][]Fragment {
	return group(r.Fragments, workers, maxRows, func(f Fragment) uint64 { return f.Live })
}

// groupShares is Groups for work that need not take a fragment whole.
func (r *Rows) groupShares(workers int, maxRows uint64) [][]Range {
	return group(r.Shares(workers), workers, maxRows, func(part Range) uint64 {
		return part.shared.Live * uint64(part.To-part.From) / part.shared.Rows
	})
}

func group[T any](items []T, workers int, maxRows uint64, liveRows func(T) uint64) (groups [][]T) {
	var total, rows uint64
	for _, item := range items {
		total += liveRows(item)
	}
	maxRows = min(maxRows, total/uint64(2*workers)+1)
	for i, item := range items {
		if rows += liveRows(item); i == 0 || rows > maxRows {
			groups, rows = append(groups, nil), liveRows(item)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], item)
	}
	return groups
}
