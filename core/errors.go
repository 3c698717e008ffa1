package core

import "github.com/lancecompact/lancecompact/core/internal/errs"

// Kind says what a caller can do about an error.
type Kind = errs.Kind

// The kinds of error. Their numbers are stable, and more may be added.
const (
	// KindIO is a failure of the storage.
	KindIO = errs.IO
	// KindInvalid is a bad argument, option or config value.
	KindInvalid = errs.Invalid
	// KindNotFound is a table, version or tag that does not exist.
	KindNotFound = errs.NotFound
	// KindRefused is a well-formed request that this table cannot meet.
	KindRefused = errs.Refused
	// KindUnsupported is a format, flag, type or operation that this library does not know.
	KindUnsupported = errs.Unsupported
	// KindCorrupt is a file that contradicts itself or the manifest.
	KindCorrupt = errs.Corrupt
	// KindConflict is another writer's commit that ours cannot follow. Planning again may succeed.
	KindConflict = errs.Conflict
	// KindCancelled is a context that ended.
	KindCancelled = errs.Cancelled
	// KindInternal is a bug in this library.
	KindInternal = errs.Internal
)

// KindOf returns the kind of a non-nil error.
func KindOf(err error) Kind { return errs.KindOf(err) }
