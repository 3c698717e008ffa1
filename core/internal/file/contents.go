package file

import (
	"errors"
	"io"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
)

// contents is a File as the page formats see it.
type contents File

func (c *contents) Read(where pages.Extent, scratch *[]byte) ([]byte, error) {
	return (*File)(c).read(where, scratch)
}
func (c *contents) Held(position int64) []byte { return (*File)(c).heldFrom(position) }

func (f *File) checkExtent(position, size uint64) (pages.Extent, error) {
	if position > uint64(f.Size) || size > uint64(f.Size)-position {
		return pages.Extent{}, pages.Corrupt("%d bytes at %d lie beyond its end, %d", size, position, f.Size)
	}
	return pages.Extent{Position: int64(position), Size: int64(size)}, nil
}

// held returns a range's bytes if they are in memory already.
func (f *File) held(where pages.Extent) ([]byte, bool) {
	data := f.heldFrom(where.Position)
	if int64(len(data)) < where.Size {
		return nil, false
	}
	return data[:where.Size:where.Size], true
}

// heldFrom returns as many bytes from a position on as are in memory.
func (f *File) heldFrom(position int64) []byte {
	if start := position - (f.Size - int64(len(f.tail))); start >= 0 {
		return f.tail[start:]
	} else if f.remote != nil {
		return f.remote.from(position)
	}
	return nil
}

func (f *File) readInto(dst []byte, position int64) error {
	if data, ok := f.held(pages.Extent{Position: position, Size: int64(len(dst))}); ok {
		copy(dst, data)
		return nil
	}
	n, err := f.reader.ReadAt(dst, position)
	if n == len(dst) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return pages.Corrupt("it was cut short while it was read")
	}
	return err
}

// read returns a checked range's bytes, which must not be changed, using *scratch if it has to.
func (f *File) read(where pages.Extent, scratch *[]byte) ([]byte, error) {
	if data, ok := f.held(where); ok {
		return data, nil
	}
	data := buf.Resize(scratch, int(where.Size))
	return data, f.readInto(data, where.Position)
}

func (f *File) readMetadata(where pages.Extent) ([]byte, error) {
	if where.Size > maxMetadataBytes {
		return nil, pages.Corrupt("it claims %d bytes of metadata", where.Size)
	}
	return f.read(where, new([]byte))
}

// ReadAt reads any range, such as a blob's payload.
func (f *File) ReadAt(dst []byte, position int64) (int, error) {
	_, err := f.checkExtent(uint64(position), uint64(len(dst)))
	if err == nil {
		err = f.readInto(dst, position)
	}
	if err != nil {
		return 0, f.named(err)
	}
	return len(dst), nil
}
