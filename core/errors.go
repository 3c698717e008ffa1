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
	// KindNoColumn is a column that the table does not have.
	KindNoColumn = errs.NoColumn
	// KindColumnType is a column that the index type cannot serve.
	KindColumnType = errs.ColumnType
	// KindIndexType is an index type that this library does not know, or cannot build.
	KindIndexType = errs.IndexType
	// KindNoIndex is an index that the table does not have.
	KindNoIndex = errs.NoIndex
	// KindExists is an index name or a segment's uuid that is taken.
	KindExists = errs.Exists
	// KindDeclared is a table that a namespace has declared, and nobody has written yet.
	KindDeclared = errs.Declared
)

// KindOf returns the kind of a non-nil error.
func KindOf(err error) Kind { return errs.KindOf(err) }
