// Package segment is what the index types share: the contract that each fulfils, the files of a segment,
// the map from old row addresses to new, and the rows that an index is built from.
package segment

import (
	"context"
	"errors"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Segment is one committed or uncommitted index segment.
type Segment struct {
	Folder
	// Field is the indexed field, or nil if it has been dropped.
	Field *schema.Field
	// Details is the type's own message, from the segment's metadata. It may be empty.
	Details []byte
	TypeURL string
	Version int32
	// StableIDs says that the table has stable row ids.
	StableIDs bool
}

// Written is the metadata of a segment whose files have just been written.
type Written struct {
	// TypeURL is empty for the type's usual one.
	TypeURL string
	Details []byte
	Version int32
}

// Remap asks for a copy of a segment in which every row has its new address.
type Remap struct {
	Budget *budget.Budget
	From   *Segment
	To     *Output
	// Addresses says where each row went, or that it is gone.
	Addresses *AddressMap
	// NewRows has the fragments that rows moved into, for a type that summarises zones of rows.
	NewRows *Rows
}

// Build asks for a new segment.
type Build struct {
	Budget *budget.Budget
	// MemoryBytes is what the build may hold besides its workers' pages. More spills to temporary files.
	MemoryBytes int64
	Rows        *Rows
	// StableIDs says that the table has stable row ids.
	StableIDs bool
	Readers   Readers
	// Warn is told of what the caller should know, though the build succeeds.
	Warn func(message string)
	// Variant is one of the type's Variants, if it has any.
	Variant string
	// Parameters is a JSON object of the type's own parameters, or empty.
	Parameters []byte
	// Earlier is segments that a type may copy from, if that is cheaper than reading their rows.
	Earlier []Earlier
	// Whole says that the segment is a new index of all the table's rows.
	Whole bool
	// Uncommitted says that the segment goes back to the caller, who may have stock Lance merge it.
	Uncommitted bool
	// Planned says that the model is for a build on many machines, where stock Lance has a few more defaults.
	Planned bool
	To      *Output
}

// ErrTooFewRows is in the error of a build that has too little to train a model on.
var ErrTooFewRows = errors.New("not enough rows")

// Type is one kind of index. A function is nil for what we cannot do with the type.
type Type struct {
	// URL is the type URL of its details, and Name what descriptions call it.
	URL, Name string
	// Variants, if there are any, are the names that users build it by, and that Describe returns.
	Variants []string

	// CheckRemap says, with kind Unsupported, why a segment's version or variant cannot be remapped.
	// It runs at planning, so it reads no more than footers.
	CheckRemap func(ctx context.Context, s *Segment) error
	Remap      func(ctx context.Context, job *Remap) (Written, error)
	// HoldsAddresses reports whether a segment names rows by address even in a table with stable row ids.
	HoldsAddresses func(s *Segment) bool
	// Writers returns the releases that write a segment's layout. nil means all.
	Writers func(ctx context.Context, s *Segment) (release.Span, error)
	// These are the first releases that can search an index of several segments, and that can optimize one too.
	SearchesManyFrom, ManySegmentsFrom release.Version
	// IgnoresStaleFrom returns the first release whose queries ignore a segment's entries for rows that another segment
	// covers. nil, or Unknown, means that none does.
	IgnoresStaleFrom func(s *Segment) release.Version

	// CheckField refuses, with kind Invalid, a field that the type cannot index.
	CheckField func(field *schema.Field) error
	// CheckReaders refuses, with kind Unsupported, a build that the oldest reader could not use.
	CheckReaders func(readers Readers, variant string, parameters []byte) error
	Build        func(ctx context.Context, job *Build) (Written, error)
	// Parameters returns what Build needs to make another segment like this one.
	Parameters func(ctx context.Context, s *Segment) ([]byte, error)
	// Model is set for a type that learns something from the rows before it indexes them.
	Model *Model

	// Describe returns a segment's type name and details as stock Lance shows them; nil means Name and none.
	Describe func(ctx context.Context, s *Segment) (name string, details map[string]any, err error)
	// Statistics returns a segment's entry in stock Lance's index statistics.
	Statistics func(ctx context.Context, s *Segment) (map[string]any, error)
}

// Model is the training of a type. Its Parameters hold what it has learnt, and Build trains whatever they lack.
// A segment of no rows has no files.
type Model struct {
	// Train returns the job's parameters with the model in them, and writes nothing.
	Train func(ctx context.Context, job *Build) ([]byte, error)
	// Untrained is Parameters without the model. It needs none of the segment's files, unless it has no details.
	Untrained func(ctx context.Context, s *Segment) ([]byte, error)
}
