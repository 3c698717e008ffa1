package segment

import (
	"cmp"
	"context"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Type is one kind of index, and all that generic code knows of it. A function is nil for what we cannot do with
// the type, unless its comment gives nil another meaning.
type Type struct {
	// URL is the type URL of its details, and Name what descriptions call it.
	URL, Name string
	Category  Category
	// Variants are the names that users know it by. Most types have one.
	Variants []Variant
	// MarkerFiles identify a segment that does not name its type, if it has any of them and its column suits the type.
	MarkerFiles []string

	// What a segment holds.

	// HoldsAddresses reports whether a segment names rows by address even in a table with stable row ids. nil means that all do.
	HoldsAddresses func(s *Segment) bool
	// RequiredRows says which live rows of its fragments a segment must name. nil means every one.
	RequiredRows func(s *Segment) RowRule
	// ListRows passes on the row ids or addresses in a segment that passed CheckRemap. A type that has Remap has this too.
	ListRows func(ctx context.Context, b *budget.Budget, s *Segment, visit VisitRows) error
	// Verify decodes what ListRows has no need to read, and says what is damaged. nil means that there is nothing else.
	Verify func(ctx context.Context, b *budget.Budget, s *Segment) error

	// How it follows a compaction.

	// CheckRemap says, with kind Unsupported, why a segment's version or variant cannot be remapped.
	// It runs at planning, so it reads no more than footers. nil means that all can.
	CheckRemap func(ctx context.Context, s *Segment) error
	Remap      func(ctx context.Context, job *Remap) (Written, error)
	// JoinRanges finishes a remap whose ranges Remap wrote to some folders, in order. nil means that Remap takes no Range.
	JoinRanges func(ctx context.Context, job *Remap, ranges []indexfile.Folder) (Written, error)
	// RemapReadsRows says that Remap needs the job's NewRows.
	RemapReadsRows bool
	// CanDefer reports whether some readers can use a segment through the fragment reuse index. nil means that they can.
	CanDefer func(ctx context.Context, s *Segment, readers Readers) (bool, error)
	// NeedsEveryEntry reports a segment whose entries refer to each other by position. Readers drop the entries of
	// deleted rows as they follow the reuse index, which breaks such a segment. nil means that none does.
	NeedsEveryEntry func(ctx context.Context, s *Segment) (bool, error)

	// Which releases of stock Lance use it.

	// Writers returns the releases that write a segment's layout. nil means all.
	Writers func(ctx context.Context, s *Segment) (release.Span, error)
	// These are the first releases that can search an index of several segments, and that can optimize one too.
	SearchesManyFrom, ManySegmentsFrom release.Version
	// IgnoresStaleFrom returns the first release whose queries ignore a segment's entries for rows that another segment
	// covers. nil, or Unknown, means that none does.
	IgnoresStaleFrom func(s *Segment) release.Version
	// CheckReaders refuses, with kind Unsupported, a build that the oldest reader could not use. nil means that all can.
	CheckReaders func(readers Readers, variant string, parameters []byte) error

	// How it is built.

	// CheckField refuses, with kind Invalid, a field that the type cannot index. A type that has Build has this too.
	CheckField func(field *schema.Field) error
	Build      func(ctx context.Context, job *Build) (Written, error)
	// RefusesUnknownParameters says that Build does. Otherwise it ignores them, as stock Lance does.
	RefusesUnknownParameters bool
	// StoredParameters returns what Build needs to make another segment like this one, unless the type has a Model.
	// nil means nothing.
	StoredParameters func(ctx context.Context, s *Segment) ([]byte, error)
	// MayRefuseRows says whether a build like a segment can fail with ErrRowsRefused. nil means that none can.
	MayRefuseRows func(ctx context.Context, s *Segment) (bool, error)
	// StoredVariant names a segment's variant. Only a type that has several needs it.
	StoredVariant func(ctx context.Context, s *Segment) (string, error)
	// SearchedAs returns a phrase that all segments of one index must share. nil means that readers search any together.
	SearchedAs func(ctx context.Context, s *Segment) (string, error)
	// NameSuffix returns what a default name has between the column and "_idx". nil means nothing.
	NameSuffix func(parameters []byte) string
	// IsStaged reports the files of a segment that only stock Lance's own commit would finish. Ours builds it again.
	// nil means that the type has no such state.
	IsStaged func(files []string) bool
	// JoinPieces makes one segment of the pieces in a job's folder. Only a type that has it takes a Build's IsPiece.
	JoinPieces func(ctx context.Context, to *indexfile.Output, stages *work.Stages) error
	// Model is set for a type that learns something from the rows before it indexes them.
	Model *Model

	// How it is shown.

	// Describe returns a segment's type name and details as stock Lance shows them. nil means Name and none.
	Describe func(ctx context.Context, s *Segment) (name string, details map[string]any, err error)
	// Statistics returns a segment's entry in stock Lance's index statistics.
	Statistics func(ctx context.Context, s *Segment) (map[string]any, error)
	// StatisticsName is what those statistics call the type, if it is not Name.
	StatisticsName string
}

// VisitRows takes row ids or addresses, some at a time and from any goroutine. It may change them, but not keep them.
type VisitRows = func(rows []uint64)

// RowRule says which live rows a segment must name. The zero value is all of them, null or not.
type RowRule struct {
	// Matches, if it is set, limits that to the rows that have a value which passes.
	Matches func(leaf *batch.Leaf, value []byte) bool
	// Unless, if it is set, says when even such rows are left out. That cannot be checked.
	Unless string
}

// TextRows is the RequiredRows of a type that indexes tokens.
func TextRows(*Segment) RowRule {
	return RowRule{Matches: func(_ *batch.Leaf, text []byte) bool { return len(text) > 0 }, Unless: "their text has no token"}
}

// Model is the training of a type. Its Parameters hold what it has learnt, and Build trains whatever they lack.
// A segment of no rows has no files.
type Model struct {
	// Train returns the job's parameters with the model in them, and writes nothing.
	Train func(ctx context.Context, job *Build) ([]byte, error)
	// Untrained is Parameters without the model. It needs none of the segment's files, unless it has no details.
	Untrained func(ctx context.Context, s *Segment) ([]byte, error)
	// Stored is Untrained, and also returns the segment's model, for a Build's Learnt. As JSON it would take long to pass on.
	Stored func(ctx context.Context, s *Segment) (parameters []byte, learnt any, err error)
	// IsOutgrown says whether an index needs a new model, in a table of some live rows. segments has those that it has
	// trained, the largest first, and missingRows counts the rows that they lack.
	IsOutgrown func(ctx context.Context, segments []*Segment, liveRows, missingRows uint64) (bool, error)
}

// ShortName turns the type URL "/lance.table.BTreeIndexDetails" into "BTree".
func ShortName(url string) string {
	message := url[strings.LastIndexByte(url, '.')+1:]
	return cmp.Or(strings.TrimSuffix(message, "IndexDetails"), message, "Unknown")
}
