package extsort

import (
	"bufio"
	"io"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
)

// SpilledRuns keeps byte strings, in memory or beyond it, for a merge that reads them side by side.
type SpilledRuns struct {
	scratch *Scratch

	mu   sync.Mutex
	runs []extent
}

// NewSpilledRuns holds up to memoryBytes in memory. The caller closes it.
func NewSpilledRuns(pool *budget.Blocks, memoryBytes int64) *SpilledRuns {
	return &SpilledRuns{scratch: NewScratch(pool, memoryBytes)}
}

// Add keeps a copy of a run. Any number of goroutines may call it.
func (s *SpilledRuns) Add(run []byte) error {
	where, err := s.scratch.put(run)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, where)
	return err
}

// Readers returns a reader for each run, with buffers of about bufferBytes in all.
func (s *SpilledRuns) Readers(bufferBytes int64) (readers []io.Reader) {
	for _, run := range s.runs {
		size := min(max(bufferBytes/int64(len(s.runs)), 4<<10), 32<<10)
		readers = append(readers, bufio.NewReaderSize(io.NewSectionReader(scratchReader{s.scratch}, run.position, int64(run.size)), int(size)))
	}
	return readers
}

// Close frees the memory and the temporary file.
func (s *SpilledRuns) Close() { s.scratch.Close() }

type scratchReader struct{ *Scratch }

func (r scratchReader) ReadAt(dst []byte, position int64) (int, error) {
	if err := r.Get(dst, position); err != nil {
		return 0, err
	}
	return len(dst), nil
}
