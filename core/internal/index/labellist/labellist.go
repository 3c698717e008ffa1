// Package labellist is the LABEL_LIST index: a BITMAP of the items of lists, and the set of rows whose list is null.
package labellist

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/bitmap"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

const (
	// nullListsVersion promises the set of null lists. We write that in every version: older readers ignore it.
	nullListsVersion = 1
	// addressVersion marks a segment that holds addresses although its table has stable row ids.
	addressVersion = 2
)

// Type is LABEL_LIST.
var Type = segment.Type{
	URL:          "/lance.table.LabelListIndexDetails",
	Name:         "LabelList",
	Category:     segment.Scalar,
	Variants:     []segment.Variant{{Name: "LABEL_LIST"}},
	MarkerFiles:  []string{bitmap.Lookup.Name},
	RequiredRows: rowsWithItems,
	ListRows:     bitmap.ListRows,
	Verify:       bitmap.Verify,
	CheckRemap: func(ctx context.Context, s *segment.Segment) error {
		return s.CheckLayout(ctx, addressVersion, bitmap.Lookup)
	},
	Remap:            bitmap.Remap,
	HoldsAddresses:   func(s *segment.Segment) bool { return s.Version >= addressVersion },
	Writers:          writers,
	ManySegmentsFrom: release.V8,
	IgnoresStaleFrom: segment.From(release.V15),
	CheckReaders:     segment.ReadableFrom(release.V0_25, "a LABEL_LIST index"),
	CheckField:       checkField,
	Build:            build,
	Statistics:       bitmap.Statistics,
}

// rowsWithItems is those that have any item which is not null.
func rowsWithItems(*segment.Segment) segment.RowRule {
	return segment.RowRule{Matches: func(*batch.Leaf, []byte) bool { return true }}
}

func writers(_ context.Context, s *segment.Segment) (release.Span, error) {
	if s.Version < nullListsVersion {
		return release.Before(release.V4), nil
	}
	return s.WritersByDomain(addressVersion, release.V15), nil
}

func build(ctx context.Context, job *segment.Build) (written segment.Written, _ error) {
	if job.ByAddressFrom(release.V15) {
		written.Version = addressVersion
	} else if job.Readers.Oldest >= release.V4 {
		written.Version = nullListsVersion
	}
	return written, bitmap.Build(ctx, job, addressVersion)
}

func checkField(field *schema.Field) error {
	dataType, err := field.Type()
	if err != nil {
		return err
	}
	if field.IsList() {
		item := field.Children[0]
		if _, ordered := extsort.OrderOf(item); ordered || item.LogicalType == "null" {
			return segment.CheckOnePerRow(field)
		}
	}
	return errs.New(errs.Invalid, "a LABEL_LIST index needs a list or large list of items that are not nested, "+
		"but %q has the type %s", field.Path(), dataType)
}
