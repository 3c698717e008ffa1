package extsort

import (
	"fmt"
	"os"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Scratch keeps bytes to be read in any order: the first in memory, and the rest in a temporary file.
// Any number of goroutines may use it.
type Scratch struct {
	pool *budget.Blocks

	mu   sync.Mutex
	size int64
	// held has a slot for each block that memory has room for.
	held [][]byte
	disk *os.File
}

// extent is where some bytes are in a Scratch.
type extent struct {
	position int64
	size     int
}

// NewScratch holds up to memoryBytes in memory. The caller closes it.
func NewScratch(pool *budget.Blocks, memoryBytes int64) *Scratch {
	const maxBlocks = 1 << 18
	pool.Join()
	return &Scratch{pool: pool, held: make([][]byte, min(maxBlocks, max(0, memoryBytes)/int64(pool.Size)))}
}

// Close frees the memory and the temporary file.
func (s *Scratch) Close() {
	for _, block := range s.held {
		if block != nil {
			s.pool.Put(block)
		}
	}
	s.pool.Leave()
	if s.disk != nil {
		_ = s.disk.Close()
	}
}

// Put keeps a copy of data, and returns its position.
func (s *Scratch) Put(data []byte) (int64, error) {
	where, err := s.put(data)
	return where.position, err
}

func (s *Scratch) put(data []byte) (extent, error) {
	position, err := s.Reserve(len(data))
	if err == nil {
		_, err = s.WriteAt(data, position)
	}
	return extent{position, len(data)}, err
}

// Reserve returns the position of room for WriteAt to fill.
func (s *Scratch) Reserve(size int) (int64, error) {
	where, err := s.reserve(size)
	return where.position, inTemporaryFile(err)
}

// WriteAt fills some reserved room.
func (s *Scratch) WriteAt(data []byte, position int64) (int, error) {
	if err := s.transfer(data, position, func(held, data []byte) int { return copy(held, data) }, (*os.File).WriteAt); err != nil {
		return 0, inTemporaryFile(err)
	}
	return len(data), nil
}

func inTemporaryFile(err error) error {
	if err == nil {
		return nil
	}
	return errs.New(errs.IO, "writing sorted rows to a temporary file (TMPDIR sets its folder): %w", err)
}

// ReadAt is Get, for an io.ReaderAt.
func (s *Scratch) ReadAt(dst []byte, position int64) (int, error) {
	if err := s.Get(dst, position); err != nil {
		return 0, err
	}
	return len(dst), nil
}

// Get fills dst from a position.
func (s *Scratch) Get(dst []byte, position int64) error {
	if err := s.transfer(dst, position, func(held, data []byte) int { return copy(data, held) }, (*os.File).ReadAt); err != nil {
		return fmt.Errorf("reading sorted rows from a temporary file: %w", err)
	}
	return nil
}

// transfer moves data through memory as far as that reaches, and the rest through the file.
func (s *Scratch) transfer(data []byte, position int64, memory func(held, data []byte) int, disk func(*os.File, []byte, int64) (int, error)) error {
	blockBytes := int64(s.pool.Size)
	for len(data) > 0 {
		if beyond := position - int64(len(s.held))*blockBytes; beyond >= 0 {
			_, err := disk(s.disk, data, beyond)
			return err
		}
		n := memory(s.held[position/blockBytes][position%blockBytes:], data)
		data, position = data[n:], position+int64(n)
	}
	return nil
}

func (s *Scratch) reserve(size int) (where extent, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	where, s.size = extent{s.size, size}, s.size+int64(size)
	blockBytes := int64(s.pool.Size)
	for block := where.position / blockBytes; block*blockBytes < s.size && err == nil; block++ {
		if block >= int64(len(s.held)) {
			return where, s.openDisk()
		}
		if s.held[block] == nil {
			s.held[block], err = s.pool.Get()
		}
	}
	return where, err
}

func (s *Scratch) openDisk() (err error) {
	if s.disk == nil {
		s.disk, err = temporaryFile()
	}
	return err
}

// temporaryFile unlinks the file at once, so that a killed process leaves nothing.
func temporaryFile() (*os.File, error) {
	f, err := os.CreateTemp("", "lancecompact-sort-")
	if err != nil {
		return nil, err
	}
	return f, os.Remove(f.Name())
}
