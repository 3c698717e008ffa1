package file

import (
	"context"
	"io"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// bufferAlignment is what readers demand of a buffer's position.
const bufferAlignment = 64

// Sink lets many goroutines append to one file at once. Each reserves a range and fills it; the file is
// assembled in aligned blocks, and a block goes to the store, in the background, as soon as it is full.
type Sink struct {
	ctx     context.Context
	out     store.Writer
	blocks  *budget.Blocks
	writing sync.WaitGroup

	mu      sync.Mutex
	size    int64
	filling map[int64]*block
	err     error
	ended   bool
}

type block struct {
	index  int64
	data   []byte
	filled int
}

// NewSink creates a file. sizeHint may be zero. End it with Commit or Abort.
func NewSink(ctx context.Context, to store.Store, path string, sizeHint int64, blocks *budget.Blocks) (*Sink, error) {
	out, err := to.Create(ctx, path, sizeHint)
	if err != nil {
		return nil, err
	}
	blocks.Join()
	return &Sink{ctx: ctx, out: out, blocks: blocks, filling: map[int64]*block{}}, nil
}

// Size is the bytes reserved so far.
func (s *Sink) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// Range is a reserved part of a Sink. One goroutine fills it, in order and to its end.
type Range struct {
	// Position is where the range starts in the file.
	Position int64

	sink    *Sink
	at, end int64
	block   *block
	// unreported counts the bytes put in block that its count does not have yet.
	unreported int
	// err sticks, so a caller may check only its last call.
	err error
}

// Reserve claims the next size bytes, at an aligned position.
func (s *Sink) Reserve(size int64) *Range { return s.reserve(size, bufferAlignment) }

func (s *Sink) reserve(size, alignment int64) *Range {
	s.mu.Lock()
	r := &Range{Position: roundUp(s.size, alignment), sink: s, at: s.size}
	r.end = r.Position + size
	s.size = r.end
	s.mu.Unlock()
	_ = r.padTo(r.Position)
	return r
}

func (r *Range) padTo(position int64) error {
	return r.fill(position-r.at, func(dst []byte) error { clear(dst); return nil })
}

// fill has produce fill the next n bytes, a block's part at a time.
func (r *Range) fill(n int64, produce func(dst []byte) error) error {
	if r.err == nil && n > r.end-r.at {
		r.err = errs.New(errs.Internal, "internal error: a write overran its range")
	}
	blockBytes := int64(r.sink.blocks.Size)
	for n > 0 && r.err == nil {
		if r.block == nil {
			if r.block, r.err = r.sink.blockAt(r.at / blockBytes); r.err != nil {
				break
			}
		}
		offset := r.at - r.block.index*blockBytes
		part := min(n, blockBytes-offset)
		if r.err = produce(r.block.data[offset : offset+part]); r.err != nil {
			break
		}
		r.at, r.unreported, n = r.at+part, r.unreported+int(part), n-part
		if r.at == r.end || offset+part == blockBytes {
			r.sink.report(r.block, r.unreported)
			r.block, r.unreported = nil, 0
		}
	}
	return r.err
}

// Put appends bytes.
func (r *Range) Put(data []byte) error {
	return r.fill(int64(len(data)), func(dst []byte) error {
		data = data[copy(dst, data):]
		return nil
	})
}

// Copy appends bytes of another file, reading them straight into the output's blocks.
func (r *Range) Copy(from io.ReaderAt, position, size int64) error {
	return r.fill(size, func(dst []byte) error {
		n, err := from.ReadAt(dst, position)
		if position += int64(n); n == len(dst) {
			return nil
		}
		return err
	})
}

func (s *Sink) blockAt(index int64) (*block, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err == nil && s.filling[index] == nil {
		var data []byte
		if data, s.err = s.blocks.Get(); s.err == nil {
			s.filling[index] = &block{index: index, data: data}
		}
	}
	return s.filling[index], s.err
}

func (s *Sink) report(b *block, filled int) {
	s.mu.Lock()
	b.filled += filled
	full := b.filled == len(b.data)
	if full {
		delete(s.filling, b.index)
	}
	s.mu.Unlock()
	if full {
		s.send(b)
	}
}

func (s *Sink) send(b *block) {
	s.blocks.Send(&s.writing, b.data, func() {
		if err := s.write(b); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.err == nil {
				s.err = err
			}
		}
	})
}

func (s *Sink) write(b *block) (err error) {
	defer errs.Recover(&err)
	_, err = s.out.WriteAt(b.data[:b.filled], b.index*int64(len(b.data)))
	return err
}

// Commit makes the file durable, or removes it. Every Range must have been filled.
func (s *Sink) Commit() error {
	blockBytes := int64(s.blocks.Size)
	if last := s.filling[s.size/blockBytes]; last != nil && int64(last.filled) == s.size%blockBytes {
		delete(s.filling, last.index)
		s.send(last)
	}
	s.writing.Wait()
	if s.err == nil && len(s.filling) > 0 {
		s.err = errs.New(errs.Internal, "internal error: part of a file was never written")
	}
	if s.err != nil {
		s.Abort()
		return s.err
	}
	s.release()
	return s.out.Commit(s.size)
}

// Abort removes the file, unless it has been committed. Nobody may still be filling a Range.
func (s *Sink) Abort() {
	if !s.ended {
		s.release()
		s.out.Abort()
	}
}

func (s *Sink) release() {
	s.writing.Wait()
	for _, b := range s.filling {
		s.blocks.Put(b.data)
	}
	s.filling, s.ended = nil, true
	s.blocks.Leave()
}
