package file

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

const (
	magic       = "LANC"
	footerBytes = 40
	// A file this small is kept in memory, so it takes one read and no descriptor.
	wholeFileBytes   = 64 << 10
	wholeRemoteBytes = 2 << 20
	tailBytes        = 8 << 10
	// maxRemoteTail bounds the metadata that is kept of a remote file.
	maxRemoteTail = 16 << 20
	// maxMetadataBytes bounds one message that is parsed whole.
	maxMetadataBytes = 1 << 30
)

// extent is a range of a file's bytes.
type extent struct{ position, size int64 }

func (e extent) end() int64 { return e.position + e.size }

// File is an open Lance file. Any number of goroutines may read it.
type File struct {
	Name    string
	Version Version
	Size    int64

	// reader is nil if tail is the whole file.
	reader store.Reader
	// remote is nil for a local file.
	remote           *remote
	tail             []byte
	columns, globals []extent
	// hintsByField gives the fingerprint of the hints that each field was written with.
	hintsByField func() (map[int32]string, error)
}

// HeldBytes is about the most that an open file keeps in memory. Its size may be zero, for unknown.
// A large local file counts as the largest that is kept whole.
func HeldBytes(from store.Store, size int64, columns int) int64 {
	const columnBytes = 256
	switch {
	case !store.IsRemote(from):
		return min(cmp.Or(size, wholeFileBytes), wholeFileBytes)
	case size <= wholeRemoteBytes:
		return cmp.Or(size, wholeRemoteBytes)
	}
	return max(remoteMetadataBytes(size), columnBytes*int64(columns))
}

// remoteMetadataBytes is a guess that nearly always covers a file's metadata.
func remoteMetadataBytes(size int64) int64 { return min(wholeFileBytes+size>>14, wholeRemoteBytes) }

func remoteTailBytes(size int64) int64 {
	if size <= wholeRemoteBytes {
		return size
	}
	return remoteMetadataBytes(size)
}

// Open reads a file's footer, or all of a small file. wantSize is what a manifest says of it, or zero.
func Open(ctx context.Context, from store.Store, path string, wantSize int64) (*File, error) {
	return open(ctx, from, path, wantSize, remoteTailBytes)
}

// OpenMetadata is Open for a caller that reads no pages.
func OpenMetadata(ctx context.Context, from store.Store, path string, wantSize int64) (*File, error) {
	return open(ctx, from, path, wantSize, remoteMetadataBytes)
}

func open(ctx context.Context, from store.Store, path string, wantSize int64, remoteTail func(int64) int64) (_ *File, err error) {
	f := &File{Name: from.Location(path)}
	if bucket, isRemote := from.(store.Remote); isRemote {
		f.remote = &remote{}
		f.remote.RemoteReader, f.tail, err = bucket.OpenTail(ctx, path, wantSize, remoteTail)
		f.reader = f.remote.RemoteReader
	} else {
		f.reader, err = from.Open(ctx, path)
	}
	if err != nil {
		return nil, err
	}
	f.Size = f.reader.Size()
	f.hintsByField = sync.OnceValues(f.readHints)
	if wantSize > 0 && wantSize != f.Size {
		err = corrupt("it has %d bytes, but the manifest says %d", f.Size, wantSize)
	} else if err = f.readFooter(); err == nil && f.remote != nil {
		err = f.holdMetadata(ctx)
	}
	if err != nil || int64(len(f.tail)) == f.Size {
		f.Close()
	}
	if err != nil {
		return nil, f.named(err)
	}
	return f, nil
}

// Close releases the file's descriptor.
func (f *File) Close() {
	if f.reader != nil {
		_ = f.reader.Close()
		f.reader = nil
	}
}

func (f *File) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}

func (f *File) namedIn(leaf *batch.Leaf, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: column %q: %w", f.Name, leaf.Field.Path(), err)
}

func (f *File) readFooter() error {
	if f.Size < footerBytes {
		return corrupt("%d bytes are too few for a Lance file", f.Size)
	}
	if f.tail == nil {
		tail := make([]byte, tailBytes)
		if f.Size <= wholeFileBytes {
			tail = make([]byte, f.Size)
		}
		if err := f.readInto(tail, f.Size-int64(len(tail))); err != nil {
			return err
		}
		f.tail = tail
	}
	footer := f.tail[len(f.tail)-footerBytes:]
	if string(footer[36:]) != magic {
		return corrupt("it does not end as a Lance file does")
	}
	var err error
	if f.Version, err = VersionOf(uint32(le.Uint16(footer[32:])), uint32(le.Uint16(footer[34:]))); err != nil {
		return err
	}
	if f.columns, err = f.readExtents(le.Uint64(footer[8:]), le.Uint32(footer[28:])); err != nil {
		return err
	}
	f.globals, err = f.readExtents(le.Uint64(footer[16:]), le.Uint32(footer[24:]))
	return err
}

// holdMetadata extends the tail over the header and the lists of pages, which would otherwise take a request each.
func (f *File) holdMetadata(ctx context.Context) error {
	tailStart := f.Size - int64(len(f.tail))
	start := tailStart
	for _, table := range [][]extent{f.globals, f.columns} {
		if len(table) > 0 && f.Size-table[0].position <= maxRemoteTail {
			start = min(start, table[0].position)
		}
	}
	if start == tailStart {
		return nil
	}
	tail := make([]byte, f.Size-start)
	copy(tail[tailStart-start:], f.tail)
	f.tail = tail
	return f.remote.Fetch(ctx, tail[:tailStart-start], start)
}

func (f *File) checkExtent(position, size uint64) (extent, error) {
	if position > uint64(f.Size) || size > uint64(f.Size)-position {
		return extent{}, corrupt("%d bytes at %d lie beyond its end, %d", size, position, f.Size)
	}
	return extent{int64(position), int64(size)}, nil
}

func (f *File) readExtents(position uint64, count uint32) ([]extent, error) {
	where, err := f.checkExtent(position, 16*uint64(count))
	if err != nil {
		return nil, err
	}
	table, err := f.readMetadata(where)
	if err != nil {
		return nil, err
	}
	extents := make([]extent, count)
	for i := range extents {
		if extents[i], err = f.checkExtent(le.Uint64(table[16*i:]), le.Uint64(table[16*i+8:])); err != nil {
			return nil, err
		}
	}
	return extents, nil
}

// held returns a range's bytes if they are in memory already.
func (f *File) held(where extent) ([]byte, bool) {
	data := f.heldFrom(where.position)
	if int64(len(data)) < where.size {
		return nil, false
	}
	return data[:where.size:where.size], true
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
	if data, ok := f.held(extent{position, int64(len(dst))}); ok {
		copy(dst, data)
		return nil
	}
	n, err := f.reader.ReadAt(dst, position)
	if n == len(dst) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return corrupt("it was cut short while it was read")
	}
	return err
}

// read returns a checked range's bytes, which must not be changed, using *scratch if it has to.
func (f *File) read(where extent, scratch *[]byte) ([]byte, error) {
	if data, ok := f.held(where); ok {
		return data, nil
	}
	data := buf.Resize(scratch, int(where.size))
	return data, f.readInto(data, where.position)
}

func (f *File) readMetadata(where extent) ([]byte, error) {
	if where.size > maxMetadataBytes {
		return nil, corrupt("it claims %d bytes of metadata", where.size)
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

// GlobalBuffers counts the file's global buffers. The first is its header.
func (f *File) GlobalBuffers() int { return len(f.globals) }

// GlobalBuffer returns one global buffer, which must not be changed.
func (f *File) GlobalBuffer(index int) ([]byte, error) {
	if index < 0 || index >= len(f.globals) {
		return nil, f.named(corrupt("it has no global buffer %d", index))
	}
	data, err := f.readMetadata(f.globals[index])
	return data, f.named(err)
}

// Header returns the file's schema and row count.
func (f *File) Header() (*pb.FileHeader, error) {
	data, err := f.GlobalBuffer(0)
	if err != nil {
		return nil, err
	}
	header := &pb.FileHeader{}
	if err := proto.Unmarshal(data, header); err != nil {
		return nil, f.named(corrupt("its header does not parse: %v", err))
	}
	return header, nil
}

func (f *File) readHints() (map[int32]string, error) {
	data, err := f.GlobalBuffer(0)
	if err != nil || !bytes.Contains(data, []byte(batch.HintPrefix)) {
		return nil, err
	}
	header, err := f.Header()
	found := map[int32]string{}
	for _, field := range header.GetSchema().GetFields() {
		if fingerprint := batch.HintFingerprint(field.Metadata); fingerprint != "" {
			found[field.Id] = fingerprint
		}
	}
	return found, err
}

// IsPackedStruct reports whether the file stores a field as a packed struct.
func (f *File) IsPackedStruct(id int32) bool {
	header, _ := f.Header()
	return slices.ContainsFunc(header.GetSchema().GetFields(), func(field *pb.Field) bool {
		return field.Id == id && schema.NewField(field).IsPacked()
	})
}
