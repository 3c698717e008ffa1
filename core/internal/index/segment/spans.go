package segment

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// Span is consecutive rows, which may start and end within fragments.
type Span []fragmentPart

type fragmentPart struct {
	*Fragment
	from, to uint64
}

// Spans divides the rows, in order, into at most count spans of equal length, so that one large fragment still
// gives every thread work.
func (r *Rows) Spans(count int) (spans []Span) {
	var total, room uint64
	for _, fragment := range r.Fragments {
		total += fragment.Rows
	}
	for i := range r.Fragments {
		for fragment, from := &r.Fragments[i], uint64(0); from < fragment.Rows; {
			if room == 0 {
				spans, room = append(spans, nil), total/uint64(count)+1
			}
			to := min(from+room, fragment.Rows)
			spans[len(spans)-1] = append(spans[len(spans)-1], fragmentPart{fragment, from, to})
			room, from = room-(to-from), to
		}
	}
	return spans
}

// ScanSpan is Scan for a span.
func (r *Rows) ScanSpan(ctx context.Context, w *Worker, span Span, use func(*Chunk) error) error {
	for _, part := range span {
		fragment := *part.Fragment
		fragment.Load = part.load
		if err := r.Scan(ctx, w, &fragment, use); err != nil {
			return err
		}
	}
	return nil
}

// load counts the rows outside the part as deleted.
func (p fragmentPart) load(ctx context.Context) (*scan.Source, []uint64, error) {
	whole, ids, err := p.Load(ctx)
	if err != nil || p.to-p.from == p.Rows {
		return whole, ids, err
	}
	source := *whole
	source.Deleted = roaring.New()
	source.Deleted.AddRange(0, p.from)
	source.Deleted.AddRange(p.to, p.Rows)
	if whole.Deleted != nil {
		source.Deleted.Or(whole.Deleted)
	}
	return &source, ids, nil
}
