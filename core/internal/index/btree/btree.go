// Package btree builds and remaps BTREE segments: all rows by value, in pages of a fixed number of rows,
// and a lookup file with the bounds of each page.
package btree

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Type is the BTREE index.
var Type = segment.Type{
	URL:      "/lance.table.BTreeIndexDetails",
	Name:     "BTree",
	Category: segment.Scalar,
	Variants: []segment.Variant{{Name: "BTREE", Parameters: append([]segment.Parameter{
		{Name: "zone_size", Kind: segment.IntegerValue, Default: strconv.Itoa(defaultPageRows), Help: "Rows of a page."},
	}, connectorParameters...)}},
	MarkerFiles:    []string{lookupName},
	HoldsAddresses: func(s *segment.Segment) bool { return s.Version >= addressVersion },
	ListRows:       listRows,
	Verify:         verify,
	CheckRemap:     checkRemap,
	Remap:          remap,
	JoinRanges:     joinRanges,
	Writers: func(_ context.Context, s *segment.Segment) (release.Span, error) {
		return s.WritersByDomain(addressVersion, release.V14), nil
	},
	ManySegmentsFrom: release.V8,
	IgnoresStaleFrom: segment.From(release.V15),
	CheckReaders:     segment.ReadableFrom(release.V0_25, "a BTREE index"),
	CheckField:       checkField,
	Build:            build,
	StoredParameters: parametersOf,
	Statistics:       statistics,
}

// connectorParameters tune the Spark connector's own way of building.
var connectorParameters = segment.IgnoredParameters("build_mode", "rows_per_range")

const (
	pagesName  = "page_data.lance"
	lookupName = "page_lookup.lance"
	// partPrefix starts the files of a distributed build. Readers ignore them once they are merged.
	partPrefix = "part_"

	// oldIDsColumn is the name before Lance 0.36. Readers go by position.
	oldIDsColumn = "row_ids"

	pageRowsKey     = "batch_size"
	partitionedKey  = "range_partitioned"
	defaultPageRows = 4096

	// addressVersion marks a segment that holds addresses although its table has stable row ids.
	addressVersion = 1
)

var errPartitioned = segment.Outdated("it is range-partitioned")

type parameters struct {
	PageRows int `json:"zone_size"`
}

func pageColumns(values indexfile.Column) []indexfile.Column {
	values.Name = "values"
	return []indexfile.Column{values, {Name: "ids", Type: "uint64"}}
}

func lookupColumns(values indexfile.Column) []indexfile.Column {
	low, high := values, values
	low.Name, high.Name = "min", "max"
	return []indexfile.Column{low, high, {Name: "null_count", Type: "uint32"}, {Name: "page_idx", Type: "uint32"}}
}

// orderOf gives the null type, which has no values, any order.
func orderOf(field *schema.Field) (extsort.Order, error) {
	order, ok := extsort.OrderOf(field)
	if !ok && field.LogicalType != "null" {
		return order, errs.New(errs.Invalid, "a BTREE index needs a column of single values, but %q has the type %q", field.Path(), field.LogicalType)
	}
	return order, nil
}

func checkField(field *schema.Field) error {
	if err := segment.CheckOnePerRow(field); err != nil {
		return err
	}
	_, err := orderOf(field)
	return err
}

func parametersOf(ctx context.Context, s *segment.Segment) ([]byte, error) {
	lookup, err := s.Open(ctx, lookupName)
	if err != nil {
		return nil, err
	}
	defer lookup.Close()
	pageRows, err := lookup.Count(pageRowsKey, defaultPageRows)
	if err != nil {
		return nil, err
	}
	return json.Marshal(parameters{pageRows})
}

// stored is an open segment whose layout we know.
type stored struct {
	pages, lookup *indexfile.File
	pageRows      int
}

func checkRemap(ctx context.Context, s *segment.Segment) error {
	opened, err := open(ctx, s)
	if err == nil {
		opened.close()
	}
	return err
}

func open(ctx context.Context, s *segment.Segment) (*stored, error) {
	if s.Version < 0 || s.Version > addressVersion {
		return nil, errs.New(errs.Unsupported, "BTREE version %d is not supported", s.Version)
	}
	var parts, merged bool
	err := s.CheckFiles(ctx, func(name string) bool {
		parts, merged = parts || strings.HasPrefix(name, partPrefix), merged || name == pagesName
		return name == pagesName || name == lookupName || strings.HasPrefix(name, partPrefix)
	})
	if err != nil {
		return nil, err
	}
	if parts && !merged {
		return nil, errPartitioned
	}
	opened := &stored{}
	if opened.lookup, err = s.Open(ctx, lookupName); err != nil {
		return nil, err
	}
	if opened.pages, err = s.Open(ctx, pagesName); err != nil {
		opened.lookup.Close()
		return nil, err
	}
	if err := opened.check(); err != nil {
		opened.close()
		return nil, err
	}
	return opened, nil
}

func (s *stored) close() {
	s.pages.Close()
	s.lookup.Close()
}

func (s *stored) check() (err error) {
	if string(s.lookup.Schema.Metadata[partitionedKey]) == "true" {
		return errPartitioned
	}
	columns := pageColumns(indexfile.Column{})
	if _, err := s.pages.Leaf(oldIDsColumn); err == nil {
		columns[1].Name = oldIDsColumn
	}
	if err := s.pages.CheckContents(columns, 0); err != nil {
		return err
	}
	values := s.pages.Schema.Roots[0]
	if _, err := orderOf(values); err != nil {
		return errs.New(errs.Unsupported, "a BTREE of %q values is not supported", values.LogicalType)
	}
	if err := s.lookup.CheckContents(lookupColumns(indexfile.Column{Type: values.LogicalType}), 0, pageRowsKey, partitionedKey); err != nil {
		return err
	}
	if s.pageRows, err = s.lookup.Count(pageRowsKey, defaultPageRows); err != nil {
		return err
	}
	if s.pages.Rows < 0 || s.lookup.Rows != pageCount(s.pages.Rows, s.pageRows) {
		return errs.New(errs.Corrupt, "%s: corrupt file: it has %d pages of %d rows for %d rows", s.lookup.Name, s.lookup.Rows, s.pageRows, s.pages.Rows)
	}
	return nil
}

func pageCount(rows, pageRows int) int {
	if rows == 0 {
		return 0
	}
	return (rows-1)/pageRows + 1
}
