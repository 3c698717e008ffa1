package file

import (
	"math"
	"slices"
	"sort"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

const (
	columnKindURL = "/lance.encodings.ColumnEncoding"
	arrayURL      = "/lance.encodings.ArrayEncoding"
	layoutURL     = "/lance.encodings21.PageLayout"
)

// Page is one page of a column, not yet read.
type Page struct {
	// First and Rows count the column's own rows.
	First, Rows int

	file     *File
	buffers  []extent
	encoding *pb.TypedMessage
	// layout is set from 2.1 on, and array in 2.0.
	layout *pb.Layout
	array  *pb.Array
}

// Bytes is the size of the page's buffers.
func (p *Page) Bytes() int64 {
	var size int64
	for _, buffer := range p.buffers {
		size += buffer.size
	}
	return size
}

// Column is the pages that hold one leaf in one file.
type Column struct {
	File  *File
	Pages []Page
	// lists has, in 2.0, the column of each list above the leaf, outermost first.
	lists []*Column
}

// Column finds a leaf's pages. indexOf gives the column of a field, as the file's entry in a manifest does.
// The leaf must have the given number of top-level rows.
func (f *File) Column(leaf *batch.Leaf, rows uint64, indexOf func(*schema.Field) int) (*Column, error) {
	column, err := f.leafColumn(leaf, rows, indexOf)
	return column, f.namedIn(leaf, err)
}

func (f *File) leafColumn(leaf *batch.Leaf, rows uint64, indexOf func(*schema.Field) int) (*Column, error) {
	if f.Version.hasArrayPages() && leaf.Fanout > 1 {
		return nil, unsupported("a fixed-size list of structs in file format %s", f.Version)
	}
	column, err := f.readColumn(indexOf(leaf.Field))
	if err != nil {
		return nil, err
	}
	for _, field := range leaf.Path {
		if f.Version.hasArrayPages() && field.IsList() {
			list, err := f.readColumn(indexOf(field))
			if err != nil {
				return nil, err
			}
			column.lists = append(column.lists, list)
		}
	}
	if rows > math.MaxInt32*2 || uint64(column.Rows()) != rows*uint64(leaf.Fanout) {
		return nil, corrupt("it has %d rows where %d are expected", column.Rows()/leaf.Fanout, rows)
	}
	return column, nil
}

// Rows counts the leaf's rows.
func (c *Column) Rows() int {
	if len(c.lists) > 0 {
		return c.lists[0].Rows()
	}
	return c.pageRows()
}

func (c *Column) pageRows() int {
	if len(c.Pages) == 0 {
		return 0
	}
	last := &c.Pages[len(c.Pages)-1]
	return last.First + last.Rows
}

// Bytes is the size of the column's pages.
func (c *Column) Bytes() int64 {
	var size int64
	for i := range c.Pages {
		size += c.Pages[i].Bytes()
	}
	for _, list := range c.lists {
		size += list.Bytes()
	}
	return size
}

// PagesHoldRows reports whether Pages count the leaf's rows. Under a list of format 2.0 they count its items.
func (c *Column) PagesHoldRows() bool { return len(c.lists) == 0 }

// SplitsRows reports a page that ends inside a fixed-size list of structs. The first release of lancecompact wrote those.
func (c *Column) SplitsRows(leaf *batch.Leaf) bool {
	return slices.ContainsFunc(c.Pages, func(page Page) bool { return page.Rows%leaf.Fanout != 0 })
}

func (c *Column) pageOf(row int) int {
	return sort.Search(len(c.Pages), func(i int) bool { return c.Pages[i].First+c.Pages[i].Rows > row })
}

func (f *File) readColumn(index int) (*Column, error) {
	if index < 0 || index >= len(f.columns) {
		return nil, corrupt("column %d is not among its %d", index, len(f.columns))
	}
	data, err := f.readMetadata(f.columns[index])
	if err != nil {
		return nil, err
	}
	entry := &pb.ColumnEntry{}
	if err := proto.Unmarshal(data, entry); err != nil {
		return nil, corrupt("its list of pages does not parse: %v", err)
	}
	column := &Column{File: f, Pages: make([]Page, 0, len(entry.Pages))}
	for _, pageEntry := range entry.Pages {
		if pageEntry.Rows == 0 {
			continue
		}
		page, err := f.parsePage(pageEntry, column.pageRows())
		if err != nil {
			return nil, err
		}
		column.Pages = append(column.Pages, page)
	}
	return column, nil
}

// maxPageRows keeps sums and products of row counts far from overflow.
const maxPageRows = 1 << 34

func (f *File) parsePage(entry *pb.PageEntry, first int) (page Page, err error) {
	if len(entry.BufferPositions) != len(entry.BufferSizes) || entry.Rows > maxPageRows {
		return page, corrupt("a page's entry contradicts itself")
	}
	page = Page{First: first, Rows: int(entry.Rows), file: f, buffers: make([]extent, len(entry.BufferSizes))}
	for i := range page.buffers {
		if page.buffers[i], err = f.checkExtent(entry.BufferPositions[i], entry.BufferSizes[i]); err != nil {
			return page, err
		}
	}
	if page.encoding = entry.GetEncoding().GetInline().GetMessage(); page.encoding == nil {
		return page, unsupported("a page whose encoding is not given inline")
	}
	var description proto.Message
	switch url := page.encoding.TypeUrl; {
	case f.Version.hasArrayPages() && url == arrayURL:
		page.array = &pb.Array{}
		description = page.array
	case !f.Version.hasArrayPages() && url == layoutURL:
		page.layout = &pb.Layout{}
		description = page.layout
	default:
		return page, unsupported("the page encoding %q in file format %s", url, f.Version)
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 64}).Unmarshal(page.encoding.Value, description); err != nil {
		return page, corrupt("a page's encoding does not parse: %v", err)
	}
	// What was discarded could change the meaning of the rest.
	if proto.Size(description) != len(page.encoding.Value) {
		return page, unsupported("a page encoding that is newer than file format %s as we know it", newestVersion())
	}
	return page, nil
}

// ColumnBytes is the size of a column's pages, or zero if they cannot be listed.
func (f *File) ColumnBytes(index int) int64 {
	column, err := f.readColumn(index)
	if err != nil {
		return 0
	}
	return column.Bytes()
}
