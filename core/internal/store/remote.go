package store

import (
	"context"
	"errors"
)

// ErrUncertain marks a PutNew that failed after a request whose fate is unknown: it may have landed, or may yet.
var ErrUncertain = errors.New("the request may have reached the store")

// MinPartBytes is the least that a Remote store takes as a part, other than a file's last.
// Except around copied parts, those of one file must also be equal in size.
const MinPartBytes = 5 << 20

// RemoteRequests is how many requests a Remote store has in flight at most.
const RemoteRequests = 64

// Remote is a store where each call is a request, so that few large calls, many at once, beat many small ones.
type Remote interface {
	Store
	// OpenTail opens a file and reads its last bytes, as many as tailBytes gives for its size.
	// That takes one request if size, which may be zero, is right.
	OpenTail(ctx context.Context, path string, size int64, tailBytes func(size int64) int64) (RemoteReader, []byte, error)
}

// IsRemote says whether a store is Remote.
func IsRemote(s Store) bool {
	_, remote := s.(Remote)
	return remote
}

// RemoteReader is a Reader of a Remote store. Its ReadAt rounds small reads up, and runs ahead of sequential ones.
type RemoteReader interface {
	Reader
	// Fetch reads exactly the bytes asked for.
	Fetch(ctx context.Context, into []byte, position int64) error
}

// Copier is a Writer whose store may be able to copy a range of another file by itself.
type Copier interface {
	CanCopy(from Reader) bool
	// CopyPart is WritePart for a range of a file that passed CanCopy.
	CopyPart(part Part, from Reader, position, size int64) error
}

// VersionLog is a store whose address has a CommitTable, which says what the manifest of each version is.
type VersionLog interface {
	// FindVersion returns a version and the path of its manifest, or zero if there is none. It takes zero for the latest.
	FindVersion(ctx context.Context, version uint64) (uint64, string, error)
	// PutVersion records a manifest. If isNew is set, it fails as PutNew does.
	PutVersion(ctx context.Context, version uint64, path string, size int64, isNew bool) error
}

// KeepsFolders says whether a folder outlasts its files, and must be removed by itself.
func KeepsFolders(s Store) bool {
	remote, ok := s.(interface{ KeepsFolders() bool })
	return !IsRemote(s) || ok && remote.KeepsFolders()
}
