package file

import (
	"context"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	v20 "github.com/lancecompact/lancecompact/core/internal/file/v20"
	v21 "github.com/lancecompact/lancecompact/core/internal/file/v21"
)

// Cursor reads a leaf's rows in order. The zero value is ready for Open, and may be opened again and again.
type Cursor struct {
	ctx    context.Context
	leaf   *batch.Leaf
	column *Column

	rows    pages.Cursor
	arrays  v20.Decoder
	layouts v21.Decoder
}

// Open starts at the first row of a column.
func (c *Cursor) Open(ctx context.Context, column *Column, leaf *batch.Leaf) {
	c.ctx, c.leaf, c.column = ctx, leaf, column
	if column.PagesHoldRows() {
		c.rows.Open(ctx, column.ownPages(), leaf, c.decoderFor(column.File))
		return
	}
	columns := make([]pages.Column, 0, len(column.lists)+1)
	for _, list := range column.lists {
		columns = append(columns, list.ownPages())
	}
	c.rows.OpenJoined(ctx, c.arrays.JoinLists(ctx, append(columns, column.ownPages()), leaf, column.asByteLists), column.Rows(), leaf)
}

func (c *Cursor) decoderFor(f *File) pages.Decoder {
	if f.Version.hasArrayPages() {
		return &c.arrays
	}
	return &c.layouts
}

// Resume is Open, except that a cursor already on the column keeps its place.
func (c *Cursor) Resume(ctx context.Context, column *Column, leaf *batch.Leaf) {
	if c.ctx != ctx || c.column != column || c.leaf != leaf {
		c.Open(ctx, column, leaf)
	}
}

// Capacity is roughly the bytes that the cursor holds on to.
func (c *Cursor) Capacity() int {
	return c.rows.Capacity() + c.arrays.Capacity() + c.layouts.Capacity()
}

// Read appends up to rows whole rows and returns how many. It stops early once dst has about maxBytes, or if
// dst's dictionary can take no more; an empty dst always gets a row.
func (c *Cursor) Read(dst *batch.Batch, rows, maxBytes int) (int, error) {
	n, err := c.rows.Read(dst, rows, maxBytes)
	return n, c.column.File.namedIn(c.leaf, err)
}

// Seek moves to a row. It is cheapest forward.
func (c *Cursor) Seek(row int) error { return c.column.File.namedIn(c.leaf, c.rows.Seek(row)) }

// ReadAll appends exactly rows rows, however large they are.
func (c *Cursor) ReadAll(dst *batch.Batch, rows int) error {
	for rows > 0 {
		n, err := c.Read(dst, rows, math.MaxInt)
		if err != nil {
			return err
		}
		if n == 0 {
			// Only a full dictionary stops a read without a limit.
			dst.Flatten()
		}
		rows -= n
	}
	return nil
}
