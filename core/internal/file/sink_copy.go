package file

import (
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

const (
	copiesInFlight = 16
	// blocksPerCopy bounds a copied part, in ordinary blocks, so that a long run is copied in parallel.
	blocksPerCopy = 4
)

// sourceRun is bytes of a source that go into a page as they are, unread.
type sourceRun struct {
	file *File
	pages.Extent
	// buffer and offset say where in the new page they go.
	buffer int
	offset int64
	// endsBuffer says that only padding follows them in the source.
	endsBuffer bool
}

// leastPart is the smallest block that keeps a file within the number of parts that stores allow.
func (s *Sink) leastPart() int64 { return max(store.MinPartBytes, int64(s.blocks.Size)*5/8) }

// storeCanCopy says whether a sourceRun is worth offering to the store.
func (s *Sink) storeCanCopy(file *File, where pages.Extent) bool {
	if file.remote == nil || file.reader == nil || where.Size < s.leastPart() {
		return false
	}
	copier, can := s.out.(store.Copier)
	return can && copier.CanCopy(file.reader)
}

// planCopy makes blocks of a run whose offset counts from the start of a range. The block before those must be
// empty or large enough for a part, so it may take the run's first bytes, or leave too few to copy.
func (s *Sink) planCopy(run sourceRun, r *Range) {
	start := r.Position + run.offset
	end := start + run.Size
	s.growTo(start)
	from := start
	if start > s.last.Position {
		from = max(start, s.last.Position+s.leastPart())
	}
	if end-from < s.leastPart() {
		return
	}
	if from > s.last.Position {
		s.endLast(from - s.last.Position)
	}
	// Taking the source's padding along lets the next page's copy follow without a block between them.
	padding := buf.RoundUp(end, bufferAlignment) - end
	if sourceEnd := run.Position + run.Size + padding; end != r.end || !run.endsBuffer || sourceEnd%bufferAlignment != 0 || sourceEnd > run.file.Size {
		padding = 0
	}
	most := blocksPerCopy * int64(s.blocks.Size)
	for parts := (end - from + most - 1) / most; parts > 0; parts-- {
		b := s.last
		size := (end - b.Position) / parts
		b.source, b.sourcePosition = run.file.reader, run.Position+b.Position-start
		if parts == 1 {
			size, b.filled = size+padding, padding
		}
		s.endLast(size)
	}
}
