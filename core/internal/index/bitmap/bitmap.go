// Package bitmap builds, remaps and describes BITMAP indexes: for each value, the set of rows that hold it.
// LABEL_LIST does the same for the items of lists, in the same file, and so shares the exported functions.
package bitmap

import (
	"context"
	"fmt"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

const (
	statisticsKey = "lance:index_stats"
	// nullListsKey numbers the global buffer that has the rows whose list is null.
	nullListsKey = "lance:label_list_nulls"
)

// Lookup is the one file of a segment.
var Lookup = &indexfile.Layout{
	Name:      "bitmap_page_lookup.lance",
	Columns:   []indexfile.Column{{Name: "keys"}, {Name: "bitmaps", Type: "binary", Nullable: true}},
	Keys:      []string{statisticsKey, nullListsKey},
	BufferKey: nullListsKey,
}

// addressVersion marks a segment that holds addresses although its table has stable row ids.
const addressVersion = 1

// Type is BITMAP.
var Type = segment.Type{
	URL:            "/lance.table.BitmapIndexDetails",
	Name:           "Bitmap",
	Category:       segment.Scalar,
	Variants:       []segment.Variant{{Name: "BITMAP"}},
	MarkerFiles:    []string{Lookup.Name},
	ListRows:       ListRows,
	Verify:         Verify,
	CheckRemap:     func(ctx context.Context, s *segment.Segment) error { return s.CheckLayout(ctx, addressVersion, Lookup) },
	Remap:          Remap,
	HoldsAddresses: func(s *segment.Segment) bool { return s.Version >= addressVersion },
	Writers: func(_ context.Context, s *segment.Segment) (release.Span, error) {
		return s.WritersByDomain(addressVersion, release.V15), nil
	},
	ManySegmentsFrom: release.V8,
	IgnoresStaleFrom: segment.From(release.V15),
	CheckField:       checkField,
	Build: func(ctx context.Context, job *segment.Build) (written segment.Written, _ error) {
		if job.ByAddressFrom(release.V15) {
			written.Version = addressVersion
		}
		return written, Build(ctx, job, addressVersion)
	},
	Statistics: Statistics,
}

func checkField(field *schema.Field) error {
	dataType, err := field.Type()
	if err != nil {
		return err
	}
	if _, ordered := extsort.OrderOf(field); !ordered {
		return errs.New(errs.Invalid, "a BITMAP index needs a number, boolean, string, binary, decimal or temporal column, "+
			"but %q has the type %s", field.Path(), dataType)
	}
	return segment.CheckOnePerRow(field)
}

// Statistics counts a segment's keys, null included.
func Statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	keys, err := s.CountRows(ctx, Lookup.Name)
	return map[string]any{"num_bitmaps": keys}, err
}

// Remap keeps the keys in their order, but for those that have no row left.
func Remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	written := segment.Written{Details: job.From.Details, Version: job.From.Version}
	from, err := Lookup.Open(ctx, job.From.Folder)
	if err != nil {
		return written, err
	}
	defer from.Close()
	nullLists, err := remapNullLists(ctx, from, job.Addresses)
	if err != nil {
		return written, err
	}
	to, err := job.To.Create(ctx, Lookup.Name, from.Version, from.Leaves, from.Size)
	if err != nil {
		return written, err
	}
	keys, err := rowrefs.RemapSets(ctx, job.Budget, from, rowset.Treemap, to, job.Addresses)
	if err != nil {
		return written, err
	}
	return written, finish(to, keys, nullLists)
}

// readNullLists returns the set of the rows whose list is null, if the file records that.
func readNullLists(from *indexfile.File) (set []byte, recorded bool, _ error) {
	if _, recorded := from.Schema.Metadata[nullListsKey]; !recorded {
		return nil, false, nil
	}
	index, err := from.MetadataCount(nullListsKey)
	if err == nil {
		set, err = from.GlobalBuffer(index)
	}
	return set, err == nil, err
}

// remapNullLists returns nil for a file that does not record them.
func remapNullLists(ctx context.Context, from *indexfile.File, addresses *rowmap.AddressMap) ([]byte, error) {
	set, recorded, err := readNullLists(from)
	if !recorded {
		return nil, err
	}
	var writer rowset.Writer
	if err := writer.AddMapped(ctx, rowset.Treemap, set, addresses); err != nil {
		return nil, fmt.Errorf("%s: %w", from.Name, err)
	}
	return writer.Finish(nil, rowset.Treemap), nil
}

func finish(to *file.Writer, keys int, nullLists []byte) error {
	metadata := map[string][]byte{statisticsKey: fmt.Appendf(nil, `{"num_bitmaps":%d}`, keys)}
	if nullLists != nil {
		index, err := to.AddGlobalBuffer(nullLists)
		if err != nil {
			return err
		}
		metadata[nullListsKey] = []byte(strconv.Itoa(index))
	}
	return to.Finish(uint64(keys), metadata)
}
