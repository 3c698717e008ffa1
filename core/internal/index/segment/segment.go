// Package segment is the contract that each type of index fulfils: a Type, and the jobs that its functions take.
package segment

import (
	"context"
	"errors"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Segment is one committed or uncommitted index segment.
type Segment struct {
	indexfile.Folder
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
	To     *indexfile.Output
	// Addresses says where each row went, or that it is gone.
	Addresses *rowmap.AddressMap
	// NewRows has the fragments that rows moved into, if the type's RemapReadsRows asks for them.
	NewRows *rowscan.Rows
	// Range limits a job to a part of the segment, if the type has JoinRanges.
	Range Range
}

// Range is one of some equal shares of a segment's pages or partitions. The zero value is all of them.
type Range struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// IsPart says that other jobs take the rest.
func (r Range) IsPart() bool { return r.Count > 0 }

// Of returns the range's share of some things.
func (r Range) Of(total int) (from, to int) {
	if !r.IsPart() {
		return 0, total
	}
	return total * r.Index / r.Count, total * (r.Index + 1) / r.Count
}

// Build asks for a new segment.
type Build struct {
	Budget *budget.Budget
	// MemoryBytes is what the build may hold besides its workers' pages. More spills to temporary files.
	MemoryBytes int64
	Rows        *rowscan.Rows
	// StableIDs says that the table has stable row ids.
	StableIDs bool
	Readers   Readers
	// Warn is told of what the caller should know, though the build succeeds.
	Warn func(message string)
	// Stages, which may be nil, is told of each stage under stock Lance's name for it.
	Stages *work.Stages
	// Getenv reads the variables of whoever opened the table.
	Getenv func(name string) string
	// Variant names one of the type's Variants, if it has several.
	Variant string
	// Parameters is a JSON object of the type's own parameters, or empty.
	Parameters []byte
	// Learnt is nil, or a model that the type has read from another segment.
	Learnt any
	// MergeInputs are segments that a type copies from, so as not to read their rows.
	MergeInputs []MergeInput
	// Whole says that the segment is a new index of all the table's rows.
	Whole bool
	// Uncommitted says that the segment goes back to the caller, who may have stock Lance merge it.
	Uncommitted bool
	// IsPiece asks for one of several pieces that share a folder, until the type's JoinPieces makes them a segment.
	IsPiece bool
	To      *indexfile.Output
}

// ErrTooFewRows is in the error of a build that has too little to train a model on.
var ErrTooFewRows = errors.New("not enough rows")

// ErrOutdated is in the error, of kind Unsupported, about an old layout that we know and do not read. Such a segment is
// built again from its rows.
var ErrOutdated = indexfile.ErrOutdated

// Outdated returns such an error.
func Outdated(what string) error { return errs.New(errs.Unsupported, "%w: %s", ErrOutdated, what) }

// ErrRowsRefused is in the error of a build that cannot index some rows, though it could merge segments.
var ErrRowsRefused = errors.New("the rows cannot be indexed")

type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{r.error, ErrRowsRefused} }

// RefusingRows adds ErrRowsRefused to an error, whose text and kind stay.
func RefusingRows(err error) error { return refusal{err} }

// CheckLayout refuses a segment that is newer than a version, or holds anything but the given files.
func (s *Segment) CheckLayout(ctx context.Context, newest int32, files ...*indexfile.Layout) error {
	if s.Version < 0 || s.Version > newest {
		return errs.New(errs.Unsupported, "index version %d is not supported", s.Version)
	}
	for _, layout := range files {
		if err := layout.Check(ctx, s.Folder); err != nil {
			return err
		}
	}
	return s.CheckFiles(ctx, func(name string) bool {
		return slices.ContainsFunc(files, func(layout *indexfile.Layout) bool { return layout.Name == name })
	})
}
