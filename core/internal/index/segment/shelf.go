package segment

import "github.com/lancecompact/lancecompact/core/internal/budget"

// Shelf keeps bytes, in memory or beyond it, to be read in any order. Any number of goroutines may use it.
type Shelf struct{ spill *spill }

// NewShelf holds up to memoryBytes in memory. The caller closes it.
func NewShelf(pool *budget.Blocks, memoryBytes int64) Shelf {
	return Shelf{newSpill(pool, memoryBytes)}
}

// Put keeps a copy of some bytes, and returns its position.
func (s Shelf) Put(data []byte) (int64, error) {
	where, err := s.spill.put(data)
	return where.position, err
}

// Get fills dst with the bytes from a position on.
func (s Shelf) Get(dst []byte, position int64) error { return s.spill.get(dst, position) }

// Close frees the memory and the temporary file.
func (s Shelf) Close() { s.spill.close() }
