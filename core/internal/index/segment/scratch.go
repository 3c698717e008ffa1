package segment

import "github.com/lancecompact/lancecompact/core/internal/budget"

// Scratch keeps bytes to be read in any order: the first in memory, and the rest in a temporary file.
// Any number of goroutines may use it.
type Scratch struct{ spill *spill }

// NewScratch holds up to memoryBytes in memory. The caller closes it.
func NewScratch(pool *budget.Blocks, memoryBytes int64) Scratch {
	return Scratch{newSpill(pool, memoryBytes)}
}

// Put keeps a copy of data, and returns its position.
func (s Scratch) Put(data []byte) (int64, error) {
	where, err := s.spill.put(data)
	return where.position, err
}

// Get fills dst from a position.
func (s Scratch) Get(dst []byte, position int64) error { return s.spill.get(dst, position) }

// Close frees the memory and the temporary file.
func (s Scratch) Close() { s.spill.close() }
