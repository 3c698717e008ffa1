package file

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

const (
	// A file this small is kept in memory, so it takes one read and no descriptor.
	wholeFileBytes   = 64 << 10
	wholeRemoteBytes = 2 << 20
	tailBytes        = 8 << 10
	// maxRemoteTail bounds the metadata that is kept of a remote file.
	maxRemoteTail = 16 << 20
	// maxMetadataBytes bounds one message that is parsed whole.
	maxMetadataBytes = 1 << 30
)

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
	columns, globals []pages.Extent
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
		err = pages.Corrupt("it has %d bytes, but the manifest says %d", f.Size, wantSize)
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

// holdMetadata extends the tail over the header and the lists of pages, which would otherwise take a request each.
func (f *File) holdMetadata(ctx context.Context) error {
	tailStart := f.Size - int64(len(f.tail))
	start := tailStart
	for _, table := range [][]pages.Extent{f.globals, f.columns} {
		if len(table) > 0 && f.Size-table[0].Position <= maxRemoteTail {
			start = min(start, table[0].Position)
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
