package segment

import (
	"context"
	"iter"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/scan"
)

// Stretch is the offsets [From, To) of one fragment. Stretches let many threads read a large fragment.
type Stretch struct {
	From, To int
	// Before counts the rows of the earlier fragments, deleted ones too.
	Before uint64
	shared *sharedFragment
}

// sharedFragment holds a fragment's deletions and ids from the first read of its stretches to the last.
type sharedFragment struct {
	*Fragment
	mu     sync.Mutex
	unread int
	source *scan.Source
	ids    []uint64
}

// Stretches cuts every fragment into equal parts of at most the given rows.
func (r *Rows) Stretches(rows int) (stretches []Stretch) {
	var before uint64
	for i := range r.Fragments {
		fragment := &r.Fragments[i]
		total := int(fragment.Rows)
		count := (total + rows - 1) / rows
		shared := &sharedFragment{Fragment: fragment, unread: count}
		for part := range count {
			stretches = append(stretches, Stretch{part * total / count, (part + 1) * total / count, before, shared})
		}
		before += fragment.Rows
	}
	return stretches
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

// ScanStretch is Scan for a stretch.
func (r *Rows) ScanStretch(ctx context.Context, w *Worker, stretch Stretch, use func(*Chunk) error) error {
	return r.read(ctx, w, stretch.shared.ID, stretch.shared.load, chunks(stretch.From, stretch.To), use)
}

// Pick is ScanStretch for some rising offsets within the stretch.
func (r *Rows) Pick(ctx context.Context, w *Worker, stretch Stretch, offsets iter.Seq[int], use func(*Chunk) error) error {
	return r.read(ctx, w, stretch.shared.ID, stretch.shared.load, func(yield func(int, int) bool) {
		for offset := range offsets {
			if !yield(offset, offset+1) {
				return
			}
		}
	}, use)
}
