package core

import (
	"errors"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Kind says what a caller can do about an error.
type Kind int

// The kinds of error. Their numbers are stable, and more may be added.
const (
	// KindIO is a failure of the storage.
	KindIO = Kind(errs.IO)
	// KindInvalid is a bad argument, option or config value.
	KindInvalid = Kind(errs.Invalid)
	// KindNotFound is a table, version or tag that does not exist.
	KindNotFound = Kind(errs.NotFound)
	// KindRefused is a well-formed request that this table cannot meet.
	KindRefused = Kind(errs.Refused)
	// KindUnsupported is a format, flag, type or operation that this library does not know.
	KindUnsupported = Kind(errs.Unsupported)
	// KindCorrupt is a file that contradicts itself or the manifest.
	KindCorrupt = Kind(errs.Corrupt)
	// KindConflict is another writer's commit that ours cannot follow.
	KindConflict = Kind(errs.Conflict)
	// KindCancelled is a context that ended.
	KindCancelled = Kind(errs.Cancelled)
	// KindInternal is a bug in this library.
	KindInternal = Kind(errs.Internal)
	// KindNoColumn is a column that the table does not have.
	KindNoColumn = Kind(errs.NoColumn)
	// KindColumnType is a column that the index type cannot serve.
	KindColumnType = Kind(errs.ColumnType)
	// KindIndexType is an index type that this library does not know, or cannot build.
	KindIndexType = Kind(errs.IndexType)
	// KindNoIndex is an index that the table does not have.
	KindNoIndex = Kind(errs.NoIndex)
	// KindExists is an index name or a segment's uuid that is taken.
	KindExists = Kind(errs.Exists)
	// KindDeclared is a table that a namespace has declared, and nobody has written yet.
	KindDeclared = Kind(errs.Declared)
)

// KindOf returns the kind of a non-nil error.
func KindOf(err error) Kind { return Kind(errs.KindOf(err)) }

// IsRetryable says whether err is a conflict that planning the same work again may resolve.
// That is not so after an overwrite or a restore.
func IsRetryable(err error) bool {
	return KindOf(err) == KindConflict && errors.Is(err, table.ErrRetryable)
}

// IsOutcomeUnknown says whether err came from a commit that may have happened all the same. Its files were kept.
func IsOutcomeUnknown(err error) bool { return errors.Is(err, table.ErrOutcomeUnknown) }
