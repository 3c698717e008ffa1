package rowscan

import (
	"context"
	"iter"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// Range is the offsets [From, To) of one fragment. Ranges let many threads read a large fragment.
type Range struct {
	From, To int
	// Before counts the rows of the earlier fragments, deleted ones too.
	Before uint64
	shared *sharedFragment
}

// sharedFragment holds a fragment's deletions and ids from the first read of its ranges to the last.
type sharedFragment struct {
	*Fragment
	mu     sync.Mutex
	unread int
	source *scan.Source
	ids    []uint64
}

// Ranges cuts every fragment into equal parts of at most the given rows.
func (r *Rows) Ranges(rows int) (ranges []Range) {
	var before uint64
	for i := range r.Fragments {
		fragment := &r.Fragments[i]
		total := int(fragment.Rows)
		count := (total + rows - 1) / rows
		shared := &sharedFragment{Fragment: fragment, unread: count}
		for part := range count {
			ranges = append(ranges, Range{part * total / count, (part + 1) * total / count, before, shared})
		}
		before += fragment.Rows
	}
	return ranges
}

// minShareRows is the least that is worth opening a fragment's files once more for.
const minShareRows = 2 * chunkRows

// Shares has a range for each fragment, but cuts any that is more than one worker's share of all the rows.
func (r *Rows) Shares(workers int) []Range {
	total := 0
	for _, fragment := range r.Fragments {
		total += int(fragment.Rows)
	}
	return r.Ranges(max(minShareRows, (total+workers-1)/workers))
}

func (f *sharedFragment) load(ctx context.Context) (source *scan.Source, ids []uint64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if source, ids = f.source, f.ids; source == nil {
		if source, ids, err = f.Load(ctx); err != nil {
			return nil, nil, err
		}
	}
	if f.source, f.ids, f.unread = source, ids, f.unread-1; f.unread <= 0 {
		f.source, f.ids = nil, nil
	}
	return source, ids, nil
}

// ScanRange is Scan for a range.
func (r *Rows) ScanRange(ctx context.Context, w *parallel.Worker, part Range, use func(*Chunk) error) error {
	return r.read(ctx, w, part.shared.ID, part.shared.load, r.chunks(part.From, part.To), use)
}

// Pick is ScanRange for some rising offsets within the range.
func (r *Rows) Pick(ctx context.Context, w *parallel.Worker, part Range, offsets iter.Seq[int], use func(*Chunk) error) error {
	return r.read(ctx, w, part.shared.ID, part.shared.load, func(yield func(int, int) bool) {
		for offset := range offsets {
			if !yield(offset, offset+1) {
				return
			}
		}
	}, use)
}
