package file

import (
	"io"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
)

// Range is a reserved part of a Sink. One goroutine fills it, in order and to its end.
type Range struct {
	// Position is where the range starts in the file.
	Position int64

	sink    *Sink
	at, end int64
	// block holds at. The rest describes it while entered is set.
	block    *block
	entered  bool
	data     []byte
	blockEnd int64
	// unreported counts the bytes put in block that its count does not have yet.
	unreported int64
	// err sticks, so a caller may check only its last call.
	err error
}

func (r *Range) padTo(position int64) error {
	return r.fill(position-r.at, func(dst []byte) error { clear(dst); return nil })
}

// fill has produce fill the next n bytes, a block's part at a time.
func (r *Range) fill(n int64, produce func(dst []byte) error) error {
	return r.advance(n, func(part int64) error {
		if r.data == nil {
			return errs.New(errs.Internal, "internal error: a write fell in a range that the store copies")
		}
		return produce(r.data[r.at-r.block.Position:][:part])
	})
}

// advance moves over the next n bytes, and calls step for those in each block.
func (r *Range) advance(n int64, step func(part int64) error) error {
	if r.err == nil && n > r.end-r.at {
		r.err = errs.New(errs.Internal, "internal error: a write overran its range")
	}
	for n > 0 && r.err == nil {
		if !r.entered {
			if r.data, r.blockEnd, r.err = r.sink.enter(r.block); r.err != nil {
				break
			}
			r.entered = true
		}
		part := min(n, r.blockEnd-r.at)
		if r.err = step(part); r.err != nil {
			break
		}
		r.at, r.unreported, n = r.at+part, r.unreported+part, n-part
		if r.at == r.end || r.at == r.blockEnd {
			r.block, r.entered, r.unreported = r.sink.leave(r.block, r.unreported), false, 0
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

// copyOf is Copy for a checked range, which passes over the blocks that the store copies.
func (r *Range) copyOf(file *File, where pages.Extent) error {
	return r.advance(where.Size, func(part int64) error {
		position, offset := where.Position, r.at-r.block.Position
		where.Position += part
		if r.data != nil {
			return file.readInto(r.data[offset:][:part], position)
		} else if r.block.source != file.reader || r.block.sourcePosition+offset != position {
			return errs.New(errs.Internal, "internal error: the store was to copy other bytes than these")
		}
		return nil
	})
}
