// Package errs gives every failure a kind, which the bindings turn into a status or an exception.
package errs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// Kind says what a caller can do about an error.
type Kind int

const (
	// IO is a failure of the storage. It is also the kind of any error that names none.
	IO Kind = iota + 1
	// Invalid is a bad argument, option or config value.
	Invalid
	// NotFound is a table, version or tag that does not exist.
	NotFound
	// Refused is a well-formed request that this table cannot meet.
	Refused
	// Unsupported is a format, flag, type or operation that we do not know.
	Unsupported
	// Corrupt is a file that contradicts itself or the manifest.
	Corrupt
	// Conflict is another writer's commit that ours cannot follow.
	Conflict
	// Cancelled is a context that ended.
	Cancelled
	// Internal is a bug of ours.
	Internal
	// NoColumn is a column that the table does not have.
	NoColumn
	// ColumnType is a column that an index type cannot serve.
	ColumnType
	// IndexType is an index type that we do not know, or cannot build.
	IndexType
	// NoIndex is an index that the table does not have.
	NoIndex
	// Exists is an index name or a segment's uuid that is taken.
	Exists
	// Declared is a table that a namespace has declared, and nobody has written yet.
	Declared
)

type kindError struct {
	kind Kind
	error
}

func (e *kindError) Unwrap() error { return e.error }

// New formats an error of the given kind; %w wraps as in fmt.Errorf.
func New(kind Kind, format string, args ...any) error {
	return &kindError{kind, fmt.Errorf(format, args...)}
}

// KindOf returns the outermost kind in err's chain.
func KindOf(err error) Kind {
	if known, ok := errors.AsType[*kindError](err); ok {
		return known.kind
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Cancelled
	}
	return IO
}

// Recover turns a panic into an Internal error. Defer it at the top of every goroutine and export:
// a panic that escapes would take the host process down.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = New(Internal, "internal error: %v\n%s", cause, debug.Stack())
	}
}

type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }

// Like makes an error with words of its own that is in every other way its cause.
func Like(cause error, format string, args ...any) error {
	return &reworded{fmt.Sprintf(format, args...), cause}
}
