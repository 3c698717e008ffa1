package file

import (
	"math"
	"sort"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	v20 "github.com/lancecompact/lancecompact/core/internal/file/v20"
	v21 "github.com/lancecompact/lancecompact/core/internal/file/v21"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Page is one page of a column, not yet read.
type Page struct {
	pages.Page
	file *File
}

// Column is the pages that hold one leaf in one file.
type Column struct {
	File  *File
	Pages []Page
	// lists has, with ArrayPages, the column of each list above the leaf, outermost first.
	lists []*Column
	// asByteLists is how Lance wrote strings until 0.13: the last of lists has their ends, and Pages their bytes.
	asByteLists bool
}

// Column finds a leaf's pages. indexOf gives the column of a field, as the file's entry in a manifest does.
// The leaf must have the given number of top-level rows.
func (f *File) Column(leaf *batch.Leaf, rows uint64, indexOf func(*schema.Field) int) (*Column, error) {
	column, err := f.leafColumn(leaf, rows, indexOf)
	return column, f.namedIn(leaf, err)
}

func (f *File) leafColumn(leaf *batch.Leaf, rows uint64, indexOf func(*schema.Field) int) (*Column, error) {
	if f.Version.hasArrayPages() && leaf.Fanout > 1 {
		return nil, pages.Unsupported("a fixed-size list of structs in file format %s", f.Version)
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
	if leaf.Variable && len(column.Pages) > 0 && column.Pages[0].Array.GetList() != nil {
		ends := &Column{File: f, Pages: column.Pages}
		text, err := f.readColumn(indexOf(leaf.Field) + 1)
		if err != nil {
			return nil, err
		}
		column.Pages, column.lists, column.asByteLists = text.Pages, append(column.lists, ends), true
	}
	if rows > math.MaxInt32*2 || uint64(column.Rows()) != rows*uint64(leaf.Fanout) {
		return nil, pages.Corrupt("it has %d rows where %d are expected", column.Rows()/leaf.Fanout, rows)
	}
	return column, nil
}

// Rows counts the leaf's rows.
func (c *Column) Rows() int {
	if len(c.lists) > 0 {
		return c.lists[0].Rows()
	}
	return c.ownPages().Rows()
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

// pageList is a pages.Column.
type pageList []Page

// ownPages leaves out those of the lists above.
func (c *Column) ownPages() *pageList { return (*pageList)(&c.Pages) }

func (l *pageList) Rows() int {
	if len(*l) == 0 {
		return 0
	}
	last := &(*l)[len(*l)-1]
	return last.First + last.Rows
}

func (l *pageList) PageOf(row int) *pages.Page {
	all := *l
	return &all[sort.Search(len(all), func(i int) bool { return all[i].First+all[i].Rows > row })].Page
}

func (f *File) readColumn(index int) (*Column, error) {
	if index < 0 || index >= len(f.columns) {
		return nil, pages.Corrupt("column %d is not among its %d", index, len(f.columns))
	}
	data, err := f.readMetadata(f.columns[index])
	if err != nil {
		return nil, err
	}
	entry := &pb.ColumnEntry{}
	if err := proto.Unmarshal(data, entry); err != nil {
		return nil, pages.Corrupt("its list of pages does not parse: %v", err)
	}
	column := &Column{File: f, Pages: make([]Page, 0, len(entry.Pages))}
	for _, pageEntry := range entry.Pages {
		if pageEntry.Rows == 0 {
			continue
		}
		column.Pages = append(column.Pages, Page{Page: pages.Page{First: column.ownPages().Rows()}, file: f})
		if err := f.parsePage(pageEntry, &column.Pages[len(column.Pages)-1].Page); err != nil {
			return nil, err
		}
	}
	return column, nil
}

func (f *File) parsePage(entry *pb.PageEntry, page *pages.Page) (err error) {
	if len(entry.BufferPositions) != len(entry.BufferSizes) || entry.Rows > pages.MaxRows {
		return pages.Corrupt("a page's entry contradicts itself")
	}
	page.Rows, page.File, page.Buffers = int(entry.Rows), (*contents)(f), make([]pages.Extent, len(entry.BufferSizes))
	for i := range page.Buffers {
		if page.Buffers[i], err = f.checkExtent(entry.BufferPositions[i], entry.BufferSizes[i]); err != nil {
			return err
		}
	}
	if page.Encoding = entry.GetEncoding().GetInline().GetMessage(); page.Encoding == nil {
		return pages.Unsupported("a page whose encoding is not given inline")
	}
	var description proto.Message
	var traitsOf func(*pages.Page) pages.Traits
	switch url := page.Encoding.TypeUrl; {
	case f.Version.hasArrayPages() && url == v20.URL:
		page.Array = &pb.Array{}
		description, traitsOf = page.Array, v20.TraitsOf
	case !f.Version.hasArrayPages() && url == v21.URL:
		page.Layout = &pb.Layout{}
		description, traitsOf = page.Layout, v21.TraitsOf
	default:
		return pages.Unsupported("the page encoding %q in file format %s", url, f.Version)
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 64}).Unmarshal(page.Encoding.Value, description); err != nil {
		return pages.Corrupt("a page's encoding does not parse: %v", err)
	}
	// What was discarded could change the meaning of the rest.
	if proto.Size(description) != len(page.Encoding.Value) {
		return pages.Unsupported("a page encoding that is newer than file format %s as we know it", newestVersion())
	}
	page.Traits = traitsOf(page)
	return nil
}

// ColumnBytes is the size of a column's pages, or zero if they cannot be listed.
func (f *File) ColumnBytes(index int) int64 {
	column, err := f.readColumn(index)
	if err != nil {
		return 0
	}
	return column.Bytes()
}
