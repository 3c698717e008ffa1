package file

import (
	"context"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// bufferAlignment is what readers demand of a buffer's position.
const bufferAlignment = 64

// Sink lets many goroutines append to one file at once. Each reserves a range and fills it; the file is
// assembled in blocks, and a block goes to the store, in the background, as soon as it is full.
type Sink struct {
	ctx     context.Context
	out     store.Writer
	blocks  *budget.Blocks
	writing sync.WaitGroup
	copying chan struct{}

	mu   sync.Mutex
	size int64
	// last is the block that the next byte goes in.
	last    *block
	filling map[*block]bool
	// unsent counts the blocks before last that have yet to go.
	unsent int
	err    error
	ended  bool
}

// block is one part of the file. Blocks are equal in size, except where the store copies a range.
type block struct {
	store.Part
	next *block
	// data is nil until the first byte is put.
	data []byte
	// size is zero until it is certain.
	size, filled int64
	// source is set if the store copies the block from there.
	source         store.Reader
	sourcePosition int64
}

// NewSink creates a file. sizeHint may be zero. End it with Commit or Abort.
func NewSink(ctx context.Context, to store.Store, path string, sizeHint int64, blocks *budget.Blocks) (*Sink, error) {
	out, err := to.Create(ctx, path, sizeHint)
	if err != nil {
		return nil, err
	}
	if store.IsRemote(to) {
		blocks = blocks.Parts(sizeHint)
	}
	blocks.Join()
	return &Sink{ctx: ctx, out: out, blocks: blocks, copying: make(chan struct{}, copiesInFlight), last: &block{}, filling: map[*block]bool{}}, nil
}

// Size is the bytes reserved so far.
func (s *Sink) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// Reserve claims the next size bytes, at an aligned position.
func (s *Sink) Reserve(size int64) *Range { return s.reserve(size, bufferAlignment, nil) }

// reserve leaves to the store what it can of some runs, which rise and which copyOf must fill.
func (s *Sink) reserve(size, alignment int64, runs []sourceRun) *Range {
	s.mu.Lock()
	r := &Range{Position: buf.RoundUp(s.size, alignment), sink: s, at: s.size, block: s.last}
	r.end = r.Position + size
	first := s.last
	for _, run := range runs {
		s.planCopy(run, r)
	}
	s.growTo(r.end)
	// A copy may have ended the block that was being filled, just where it had got to.
	ended := first.size > 0 && first.Position+first.size == r.at
	if ended {
		r.block = first.next
	}
	full := ended && first.filled == first.size
	if full {
		s.take(first)
	}
	s.mu.Unlock()
	if full {
		s.send(first)
	}
	_ = r.padTo(r.Position)
	return r
}

// growTo reserves all up to a position.
func (s *Sink) growTo(end int64) {
	for blockBytes := int64(s.blocks.Size); s.last.Position+blockBytes <= end; {
		s.endLast(blockBytes)
	}
	s.size = max(s.size, end)
}

func (s *Sink) endLast(size int64) {
	b := s.last
	b.size, b.next = size, &block{Part: store.Part{Number: b.Number + 1, Position: b.Position + size}}
	s.last, s.size = b.next, max(s.size, b.next.Position)
	s.unsent++
}

// enter returns a block's bytes, or nil if the store copies it, and the position at which it ends at the latest.
func (s *Sink) enter(b *block) (data []byte, end int64, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	if s.err == nil && b.data == nil && b.source == nil {
		if b.data, s.err = s.blocks.Get(); s.err == nil {
			s.filling[b] = true
		}
	}
	if b.size > 0 {
		return b.data, b.Position + b.size, s.err
	}
	return b.data, b.Position + int64(s.blocks.Size), s.err
}

// leave counts the bytes that a range has put in a block, and returns the next block, if there is one yet.
func (s *Sink) leave(b *block, filled int64) *block {
	s.mu.Lock()
	b.filled += filled
	full, next := b.filled == b.size, b.next
	if full {
		s.take(b)
	}
	s.mu.Unlock()
	if full {
		s.send(b)
	}
	return next
}

func (s *Sink) take(b *block) {
	delete(s.filling, b)
	s.unsent--
}

func (s *Sink) send(b *block) {
	if b.source == nil {
		s.blocks.Send(&s.writing, b.data, func() { s.try(func() error { return s.out.WritePart(b.Part, b.data[:b.size]) }) })
		return
	}
	s.copying <- struct{}{}
	s.writing.Go(func() {
		s.try(func() error { return s.out.(store.Copier).CopyPart(b.Part, b.source, b.sourcePosition, b.size) })
		<-s.copying
	})
}

// try runs a write unless one has failed, and keeps the first failure.
func (s *Sink) try(write func() error) {
	s.mu.Lock()
	err := s.err
	s.mu.Unlock()
	if err != nil {
		return
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.err == nil {
			s.err = err
		}
	}()
	defer errs.Recover(&err)
	err = write()
}

// Commit makes the file durable, or removes it. Every Range must have been filled.
func (s *Sink) Commit() error {
	if last := s.last; s.size > last.Position {
		last.Last = true
		s.endLast(s.size - last.Position)
		s.leave(last, 0)
	}
	s.writing.Wait()
	if s.err == nil && s.unsent > 0 {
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
	for b := range s.filling {
		s.blocks.Put(b.data)
	}
	s.filling, s.ended = nil, true
	s.blocks.Leave()
}
