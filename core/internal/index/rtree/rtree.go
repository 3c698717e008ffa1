// Package rtree builds and remaps RTREE indexes of geometries.
//
// One file has each row's bounding box, along a Hilbert curve and in pages. Each level after those has the boxes of the
// pages before it, up to one root. The other file has the set of null rows. Empty geometries are in neither.
package rtree

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

// Type is RTREE.
var Type = segment.Type{
	URL:      "/lance.index.pb.RTreeIndexDetails",
	Name:     "RTree",
	Category: segment.Scalar,
	Variants: []segment.Variant{{Name: "RTREE", Parameters: []segment.Parameter{
		{Name: pageRowsKey, Kind: segment.IntegerValue, Default: strconv.Itoa(defaultPageRows), Help: "Boxes of a page."},
	}}},
	HoldsAddresses: func(s *segment.Segment) bool { return s.Version >= addressVersion },
	RequiredRows: func(*segment.Segment) segment.RowRule {
		return segment.RowRule{Matches: func(*batch.Leaf, []byte) bool { return true }, Unless: "their geometry is empty"}
	},
	ListRows:   listRows,
	Verify:     verify,
	CheckRemap: checkRemap,
	Remap:      remap,
	// Stock Lance cannot remap it, and so would never catch up.
	CanDefer: func(context.Context, *segment.Segment, segment.Readers) (bool, error) { return false, nil },
	Writers: func(_ context.Context, s *segment.Segment) (release.Span, error) {
		return s.WritersByDomain(addressVersion, release.V15), nil
	},
	ManySegmentsFrom: release.V8,
	CheckReaders:     segment.ReadableFrom(release.V4, "an RTREE index"),
	CheckField:       checkField,
	Build:            build,
	StoredParameters: storedParameters,
	Statistics:       statistics,
}

const (
	pagesName = "page_data.lance"

	pageRowsKey, pagesKey, itemsKey, boundsKey = "page_size", "num_pages", "num_items", "bbox"

	defaultPageRows = 4096
	// addressVersion marks a segment that holds addresses although its table has stable row ids.
	addressVersion = 1
)

var (
	pageColumns = []indexfile.Column{
		{Name: "bbox", Type: "struct", Metadata: map[string][]byte{"ARROW:extension:name": []byte("geoarrow.box")}, Children: []indexfile.Column{
			{Name: "xmin", Type: "double"}, {Name: "ymin", Type: "double"}, {Name: "xmax", Type: "double"}, {Name: "ymax", Type: "double"},
		}},
		{Name: "id", Type: "uint64"},
	}
	nullsFile = &indexfile.Layout{Name: "nulls.lance", Columns: []indexfile.Column{{Name: "nulls", Type: "binary"}}}
)

// idLeaf follows the four of a box.
const idLeaf = 4

type parameters struct {
	PageRows int `json:"page_size"`
}

// pages is the open file of a tree.
type pages struct {
	*indexfile.File
	pageRows, items int
}

func openPages(ctx context.Context, s *segment.Segment) (*pages, error) {
	f, err := s.Open(ctx, pagesName)
	if err != nil {
		return nil, err
	}
	p := &pages{File: f}
	if err := p.check(); err != nil {
		f.Close()
		return nil, err
	}
	return p, nil
}

func (p *pages) check() (err error) {
	if err := p.CheckContents(pageColumns, 0, pageRowsKey, pagesKey, itemsKey, boundsKey); err != nil {
		return err
	}
	if len(p.Leaves) != idLeaf+1 || slices.ContainsFunc(p.Leaves[:idLeaf], func(leaf *batch.Leaf) bool { return leaf.Field.LogicalType != "double" }) {
		return errs.New(errs.Unsupported, "%s: boxes of other than four doubles are not supported", p.Name)
	}
	if p.pageRows, err = p.Count(pageRowsKey, defaultPageRows); err != nil {
		return err
	}
	if p.items, err = p.MetadataCount(itemsKey); err == nil && (p.items > p.Rows || p.pageRows < min(p.items, 2) || int64(p.items/p.pageRows) > p.Size) {
		return errs.New(errs.Corrupt, "%s: corrupt file: its metadata does not describe a tree of its rows", p.Name)
	}
	return err
}

func checkRemap(ctx context.Context, s *segment.Segment) error {
	if s.Version < 0 || s.Version > addressVersion {
		return errs.New(errs.Unsupported, "RTREE version %d is not supported", s.Version)
	}
	_, err := storedParameters(ctx, s)
	return cmp.Or(err, nullsFile.Check(ctx, s.Folder), s.CheckFiles(ctx, func(name string) bool { return name == pagesName || name == nullsFile.Name }))
}

func pageRowsOf(ctx context.Context, s *segment.Segment) (int, error) {
	p, err := openPages(ctx, s)
	if err != nil {
		return 0, err
	}
	p.Close()
	return max(p.pageRows, 2), nil
}

func storedParameters(ctx context.Context, s *segment.Segment) ([]byte, error) {
	pageRows, err := pageRowsOf(ctx, s)
	if err != nil {
		return nil, err
	}
	return json.Marshal(parameters{pageRows})
}

// eachNull passes on the null rows, some at a time.
func eachNull(ctx context.Context, w *parallel.Worker, s *segment.Segment, use func(rows []uint64) error) error {
	f, err := nullsFile.Open(ctx, s.Folder)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Each(ctx, w, f.Leaves[0], func(b *batch.Batch) error {
		return b.EachValue(func(_ int, set []byte) error { return new(rowset.Reader).Each(rowset.Treemap, set, use) })
	})
}

func listRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	p, err := openPages(ctx, s)
	if err != nil {
		return err
	}
	defer p.Close()
	w, use := &parallel.Worker{PageBytes: b.PageBytes}, func(rows []uint64) error {
		visit(rows)
		return ctx.Err()
	}
	err = p.EachFixed(ctx, w, p.Leaves[idLeaf], 0, p.items, func(_ int, values []byte) error { return use(buf.View[uint64](values)) })
	return cmp.Or(err, eachNull(ctx, w, s, use))
}

func verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	p, err := openPages(ctx, s)
	if err != nil {
		return err
	}
	defer p.Close()
	return p.CheckPages(ctx, b, p.Leaves...)
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	p, err := openPages(ctx, s)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	// Numbers keep their text, so that a bound of 2.0 does not become the integer 2.
	var bounds map[string]json.RawMessage
	if json.Unmarshal(p.Schema.Metadata[boundsKey], &bounds) != nil {
		return nil, errs.New(errs.Corrupt, "%s: corrupt file: its bounds do not parse", p.Name)
	}
	offsets := pageOffsets(p.items, p.pageRows)
	return map[string]any{pageRowsKey: p.pageRows, pagesKey: len(offsets), itemsKey: p.items, boundsKey: bounds, "page_offsets": offsets}, nil
}

// pageOffsets gives each page's first row. The leaves come first, then each level above them, up to one root.
func pageOffsets(items, pageSize int) []int {
	offsets := []int{}
	for start := 0; items > 0; start, items = start+items, (items-1)/pageSize+1 {
		for row := 0; row < items; row += pageSize {
			offsets = append(offsets, start+row)
		}
		if items <= pageSize {
			break
		}
	}
	return offsets
}
