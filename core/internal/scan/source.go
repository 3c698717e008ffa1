package scan

import (
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// SourceFile is one data file of a fragment, as the manifest lists it.
type SourceFile struct {
	Store store.Store
	// Path is sibling to Store, so it usually starts with "data/".
	Path string
	// Size is zero if the manifest does not know it.
	Size    int64
	Fields  []int32
	Columns []int32
	// BaseID is set if Store is one of the manifest's base paths.
	BaseID *uint32
}

// CountRows reads the file's row count.
func (data *SourceFile) CountRows(ctx context.Context) (uint64, error) {
	f, err := file.OpenMetadata(ctx, data.Store, data.Path, data.Size)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	header, err := f.Header()
	return header.GetRows(), err
}

// columnOf returns the column that a file has for a field, or -1.
func (data *SourceFile) columnOf(field *schema.Field) int {
	// Ids nearly always rise, which makes a wide table's look-ups cheap.
	at, found := slices.BinarySearch(data.Fields, field.Id)
	if !found {
		at = slices.Index(data.Fields, field.Id)
	}
	if at < 0 {
		return -1
	}
	return int(data.Columns[at])
}

// Source is one fragment.
type Source struct {
	Files []SourceFile
	// Rows counts deleted rows too.
	Rows uint64
	// Deleted may be nil.
	Deleted *roaring.Bitmap
}

// LiveBefore counts the live rows below an offset.
func (s *Source) LiveBefore(offset int) int {
	if s.Deleted == nil || offset == 0 {
		return offset
	}
	return offset - int(s.Deleted.Rank(uint32(offset-1)))
}

// Live yields the runs of live rows within offsets [from, to).
func (s *Source) Live(from, to int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		start := from
		if s.Deleted != nil && from < to {
			deleted := s.Deleted.Iterator()
			for deleted.AdvanceIfNeeded(uint32(from)); deleted.HasNext() && int(deleted.PeekNext()) < to; {
				gap := int(deleted.Next())
				if gap > start && !yield(start, gap) {
					return
				}
				start = gap + 1
			}
		}
		if start < to {
			yield(start, to)
		}
	}
}
