package bitmap

import (
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// A run is entries in the order of their keys. An entry is a kind of key, up to firstValueKey, the size of the value,
// the header of a part, the value, and the part's rows.
//
// A part is some of a key's rows. Its header is their size and whether they are a set. A few rows are listed as
// they are instead, which is smaller and faster.
const (
	partHeaderBytes  = 5
	entryHeaderBytes = 5 + partHeaderBytes
	maxListedRows    = 16
)

// appendEntry takes rows that rise.
func appendEntry(run []byte, kind uint32, value []byte, rows []uint64, writer *rowset.Writer) []byte {
	run = binary.LittleEndian.AppendUint32(append(run, byte(kind)), uint32(len(value)))
	header := len(run)
	run = append(append(run, make([]byte, partHeaderBytes)...), value...)
	start := len(run)
	if len(rows) <= maxListedRows {
		run = append(run, buf.Bytes(rows)...)
	} else {
		writer.Add(rows)
		run[header+4] = 1
		run = writer.Finish(run, rowset.Treemap)
	}
	binary.LittleEndian.PutUint32(run[header:], uint32(len(run)-start))
	return run
}

// uniter turns a key's parts into its set.
type uniter struct {
	writer rowset.Writer
	listed []uint64
	set    []byte
}

// unite returns a set that is good until its next call.
func (u *uniter) unite(parts []byte) ([]byte, error) {
	for u.listed = u.listed[:0]; len(parts) > 0; {
		size, isSet := int(binary.LittleEndian.Uint32(parts)), parts[4] != 0
		rows := parts[partHeaderBytes:][:size]
		if parts = parts[partHeaderBytes+size:]; isSet {
			if err := u.writer.AddWritten(rowset.Treemap, rows); err != nil {
				return nil, err
			}
			continue
		}
		for ; len(rows) > 0; rows = rows[8:] {
			u.listed = append(u.listed, binary.LittleEndian.Uint64(rows))
		}
	}
	slices.Sort(u.listed)
	u.writer.Add(u.listed)
	u.set = u.writer.Finish(u.set[:0], rowset.Treemap)
	return u.set, nil
}

// entryKey is what entries are ordered by.
type entryKey struct {
	kind   uint8
	prefix uint64
	value  []byte
}

// runReader stands before the rows of an entry whose key it has read.
type runReader struct {
	io.Reader
	entryKey
	header [entryHeaderBytes]byte
}

func (r *runReader) advance(order extsort.Order) (more bool, err error) {
	if _, err := io.ReadFull(r.Reader, r.header[:]); errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	r.kind, r.value = r.header[0], resized(r.value, int(binary.LittleEndian.Uint32(r.header[1:])))
	if _, err = io.ReadFull(r.Reader, r.value); r.kind == firstValueKey {
		r.prefix = order.Key(r.value)
	}
	return true, err
}

func (r *runReader) appendPart(parts []byte) ([]byte, error) {
	header := r.header[entryHeaderBytes-partHeaderBytes:]
	start, size := len(parts)+partHeaderBytes, int(binary.LittleEndian.Uint32(header))
	parts = slices.Grow(append(parts, header...), size)[:start+size]
	_, err := io.ReadFull(r.Reader, parts[start:])
	return parts, err
}

// merger is a heap of the runs that have entries left.
type merger struct {
	order extsort.Order
	runs  []*runReader
	// key is what next found.
	key entryKey
}

func newMerger(order extsort.Order, readers []io.Reader) (*merger, error) {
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

func (m *merger) compare(a, b *entryKey) int {
	if a.kind != b.kind || a.kind != firstValueKey {
		return cmp.Compare(a.kind, b.kind)
	}
	if a.prefix != b.prefix {
		return cmp.Compare(a.prefix, b.prefix)
	}
	if m.order.Narrow() {
		return 0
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

// next appends the parts of the smallest key that is left.
func (m *merger) next(parts []byte) (_ []byte, err error) {
	first := m.runs[0]
	m.key = entryKey{first.kind, first.prefix, append(m.key.value[:0], first.value...)}
	for len(m.runs) > 0 && m.compare(&m.runs[0].entryKey, &m.key) == 0 {
		if parts, err = m.runs[0].appendPart(parts); err != nil {
			return nil, err
		}
		switch more, err := m.runs[0].advance(m.order); {
		case err != nil:
			return nil, err
		case more:
			heap.Fix(m, 0)
		default:
			heap.Pop(m)
		}
	}
	return parts, nil
}
