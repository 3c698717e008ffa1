package segment

import "context"

// Span is consecutive rows, which may start and end within fragments.
type Span []Stretch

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
			spans[len(spans)-1] = append(spans[len(spans)-1], Stretch{int(from), int(to), before, fragment})
			room, from = room-(to-from), to
		}
		before += fragment.Rows
	}
	return spans
}

// ScanSpan is Scan for a span.
func (r *Rows) ScanSpan(ctx context.Context, w *Worker, span Span, use func(*Chunk) error) error {
	for _, stretch := range span {
		if err := r.ScanStretch(ctx, w, stretch, use); err != nil {
			return err
		}
	}
	return nil
}
