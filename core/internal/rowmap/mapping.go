// Package rowmap is the one account of where the rows of a rewrite went.
//
// A Mapping describes one rewrite. An AddressMap follows row addresses through any number of them.
package rowmap

import (
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Gone is the address of a row that no longer exists.
const Gone = math.MaxUint64

// Address joins a fragment's id and a row's offset in it.
func Address(fragment, offset uint32) uint64 { return uint64(fragment)<<32 | uint64(offset) }

// Source is a fragment that a rewrite read.
type Source struct {
	ID uint32
	// Rows counts deleted rows too.
	Rows uint64
	// Deleted has the rows that were not carried over. It is never nil in a Mapping's sources.
	Deleted *roaring.Bitmap
}

// Live counts the rows that were carried over.
func (s Source) Live() uint64 { return s.Rows - s.Deleted.GetCardinality() }

// Mapping says where one rewrite put each live row of its sources. Outputs go by their position, since they get
// their ids only at the commit. A Mapping never changes, and any number of goroutines may use it.
//
// Its methods take whole sets of rows, and may read: a form that does not keep the order can be larger than memory.
type Mapping interface {
	Sources() []Source
	// OutputRows has the number of rows in each output.
	OutputRows() []uint64
	// MapOffsets adds the new offsets of some of a source's rows to outputs, which has a bitmap for each output.
	// It skips the rows that were not carried over.
	MapOffsets(ctx context.Context, source int, offsets *roaring.Bitmap, outputs []*roaring.Bitmap) error
	// Ranked says whether the rows kept their order. Whatever relies on that must ask here.
	Ranked() (ranked *Ranked, keepsOrder bool)

	// moves returns an entry for each source, given the id of each output.
	moves(ctx context.Context, outputIDs []uint32) ([]*move, error)
}

// DropsRows says whether any row of a mapping's sources was not carried over.
func DropsRows(m Mapping) bool {
	return slices.ContainsFunc(m.Sources(), func(s Source) bool { return !s.Deleted.IsEmpty() })
}
