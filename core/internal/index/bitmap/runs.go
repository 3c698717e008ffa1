package bitmap

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// A run is entries in the order of their keys. An entry is a kind of key, up to firstValueKey, the sizes of
// the value and of the set of rows, and then those two.
const entryHeaderBytes = 9

func appendEntry(run []byte, kind uint32, value, set []byte) []byte {
	run = binary.LittleEndian.AppendUint32(append(run, byte(kind)), uint32(len(value)))
	run = binary.LittleEndian.AppendUint32(run, uint32(len(set)))
	return append(append(run, value...), set...)
}

// runStore keeps runs in memory while there is room, and the rest in one temporary file.
type runStore struct {
	mu        sync.Mutex
	room      int64
	held      [][]byte
	spill     *os.File
	spillEnds []int64
	spillSize int64
}

func (s *runStore) add(run []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size := int64(cap(run)); size <= s.room {
		s.held, s.room = append(s.held, run), s.room-size
		return nil
	}
	if err := s.write(run); err != nil {
		return fmt.Errorf("spilling to a temporary file: %w", err)
	}
	s.spillSize += int64(len(run))
	s.spillEnds = append(s.spillEnds, s.spillSize)
	return nil
}

func (s *runStore) write(run []byte) (err error) {
	if s.spill == nil {
		if s.spill, err = os.CreateTemp("", "lancecompact-"); err != nil {
			return err
		}
		// Unlinked at once, so that a kill leaves nothing behind.
		if err := os.Remove(s.spill.Name()); err != nil {
			return err
		}
	}
	_, err = s.spill.WriteAt(run, s.spillSize)
	return err
}

func (s *runStore) close() {
	if s.spill != nil {
		_ = s.spill.Close()
	}
}

// merge starts to read every run, through buffers of about bufferBytes in all.
func (s *runStore) merge(order segment.Order, bufferBytes int64) (*merger, error) {
	var readers []io.Reader
	for _, run := range s.held {
		readers = append(readers, bytes.NewReader(run))
	}
	start := int64(0)
	for _, end := range s.spillEnds {
		size := min(max(bufferBytes/int64(len(s.spillEnds)), 4<<10), 256<<10)
		readers = append(readers, bufio.NewReaderSize(io.NewSectionReader(s.spill, start, end-start), int(size)))
		start = end
	}
	m := &merger{order: order}
	for _, reader := range readers {
		run := &runReader{Reader: reader}
		if more, err := run.advance(order); err != nil {
			return nil, err
		} else if more {
			m.runs = append(m.runs, run)
		}
	}
	heap.Init(m)
	return m, nil
}

// entryKey is what entries are ordered by.
type entryKey struct {
	kind   uint8
	prefix uint64
	value  []byte
}

// runReader stands before the set of an entry whose key it has read.
type runReader struct {
	io.Reader
	entryKey
	header [entryHeaderBytes]byte
}

func (r *runReader) advance(order segment.Order) (more bool, err error) {
	if _, err := io.ReadFull(r, r.header[:]); errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	r.kind, r.value = r.header[0], resized(r.value, int(binary.LittleEndian.Uint32(r.header[1:])))
	if _, err = io.ReadFull(r, r.value); r.kind == firstValueKey {
		r.prefix = order.Key(r.value)
	}
	return true, err
}

func (r *runReader) readSet(scratch []byte) ([]byte, error) {
	set := resized(scratch, int(binary.LittleEndian.Uint32(r.header[5:])))
	_, err := io.ReadFull(r, set)
	return set, err
}

// merger is a heap of the runs that have entries left.
type merger struct {
	order segment.Order
	runs  []*runReader

	// key and set are what next found.
	key    entryKey
	set    []byte
	writer segment.SetWriter
}

func (m *merger) compare(a, b *entryKey) int {
	if a.kind != b.kind || a.kind != firstValueKey {
		return cmp.Compare(a.kind, b.kind)
	}
	if a.prefix != b.prefix {
		return cmp.Compare(a.prefix, b.prefix)
	}
	return m.order.Compare(a.value, b.value)
}

func (m *merger) Len() int           { return len(m.runs) }
func (m *merger) Less(i, j int) bool { return m.compare(&m.runs[i].entryKey, &m.runs[j].entryKey) < 0 }
func (m *merger) Swap(i, j int)      { m.runs[i], m.runs[j] = m.runs[j], m.runs[i] }
func (m *merger) Push(run any)       { m.runs = append(m.runs, run.(*runReader)) }

func (m *merger) Pop() any {
	last := m.runs[len(m.runs)-1]
	m.runs = m.runs[:len(m.runs)-1]
	return last
}

// next unites the sets of the smallest key that is left.
func (m *merger) next() error {
	first := m.runs[0]
	m.key = entryKey{first.kind, first.prefix, append(m.key.value[:0], first.value...)}
	for len(m.runs) > 0 && m.compare(&m.runs[0].entryKey, &m.key) == 0 {
		if err := m.takeFirst(); err != nil {
			return fmt.Errorf("reading a temporary file: %w", err)
		}
	}
	m.set = m.writer.Finish(m.set[:0], segment.Treemap)
	return nil
}

func (m *merger) takeFirst() (err error) {
	if m.set, err = m.runs[0].readSet(m.set); err != nil {
		return err
	}
	if err := m.writer.AddWritten(segment.Treemap, m.set); err != nil {
		return err
	}
	more, err := m.runs[0].advance(m.order)
	if more {
		heap.Fix(m, 0)
	} else {
		heap.Pop(m)
	}
	return err
}
