// Package store is the storage under a table. Every byte that the engine reads or writes passes through it.
package store

import (
	"context"
	"io"
	"time"
)

// Store is a tree of files under one root. Paths are relative to the root and separated by slashes;
// one that leads outside it is refused. A missing file matches fs.ErrNotExist, and errors name the file.
type Store interface {
	// Location names a path for people. It holds no secret.
	Location(path string) string
	// Open opens a file for ranged reads.
	Open(ctx context.Context, path string) (Reader, error)
	// ReadAll reads a whole file.
	ReadAll(ctx context.Context, path string) ([]byte, error)
	// Stat describes one file.
	Stat(ctx context.Context, path string) (Info, error)
	// List describes a folder's direct children, in no order. A missing folder has none.
	List(ctx context.Context, folder string) ([]Info, error)
	// Create starts a large file under a name that nobody else uses. sizeHint may be zero.
	Create(ctx context.Context, path string, sizeHint int64) (Writer, error)
	// PutNew publishes a file durably and all at once, or fails with fs.ErrExist if the name is taken.
	// After ErrUncertain, the file that took it may be this one.
	PutNew(ctx context.Context, path string, data []byte) error
	// Put replaces a file all at once.
	Put(ctx context.Context, path string, data []byte) error
	// Delete removes a file or an empty folder. Removing what is not there succeeds.
	Delete(ctx context.Context, path string) error
}

// Info describes a file or a folder.
type Info struct {
	Name     string
	Size     int64
	Modified time.Time
	IsFolder bool
	// IsLink marks a symbolic link, which List describes and Stat follows.
	IsLink bool
}

// Reader reads ranges of one file, from any number of goroutines.
type Reader interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Part is a range of a file that is being written. Parts are numbered from zero, and leave no gaps.
type Part struct {
	Number   int
	Position int64
	// Last may be set on a file's last part. A file that is one such part takes one request.
	Last bool
}

// Writer fills one file. Exactly one of Commit and Abort ends it, once no other call is running.
type Writer interface {
	// WritePart may be called from many goroutines, in any order. It does not keep data.
	WritePart(part Part, data []byte) error
	// Commit makes the file durable at the given size. If it fails, the file is removed.
	Commit(size int64) error
	// Abort removes the file.
	Abort()
}

// BlockSize is the alignment, of address, position and length, at which a large write skips the page cache.
const BlockSize = 4096
