package file

import (
	"context"
	"math"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// pieceBytes is roughly how much is decoded at a time: little enough to stay in a core's cache.
const pieceBytes = 128 << 10

// pieceSource decodes a page, or a nest of 2.0 columns, in order and a little at a time.
type pieceSource interface {
	// seek moves to a row or before it, and returns the first row that starts in the next piece.
	seek(row int) (int, error)
	// next fills an empty batch. A piece may begin and end inside a row; its Rows counts row starts.
	// A piece without levels is the end.
	next(piece *batch.Batch) error
}

// Cursor reads a leaf's rows in order. The zero value is ready for Open, and may be opened again and again.
type Cursor struct {
	ctx    context.Context
	leaf   *batch.Leaf
	column *Column

	// row is the next row to start, and stop the row after the last that source holds.
	row, stop int
	source    pieceSource
	piece     batch.Batch
	at        batch.Position

	decoder   decoder
	miniBlock miniBlockSource
	fullZip   fullZipSource
	constant  constantSource
	array     arraySource
	nest      *nestSource
}

// Open starts at the first row of a column.
func (c *Cursor) Open(ctx context.Context, column *Column, leaf *batch.Leaf) {
	c.ctx, c.leaf, c.column = ctx, leaf, column
	c.row, c.stop, c.source = 0, 0, nil
}

// Resume is Open, except that a cursor already on the column keeps its place.
func (c *Cursor) Resume(ctx context.Context, column *Column, leaf *batch.Leaf) {
	if c.ctx != ctx || c.column != column || c.leaf != leaf {
		c.Open(ctx, column, leaf)
	}
}

// Capacity is roughly the bytes that the cursor holds on to.
func (c *Cursor) Capacity() int {
	size := c.piece.Capacity() + c.decoder.capacity() + c.array.capacity()
	if c.nest != nil {
		size += c.nest.items.Capacity()
	}
	return size
}

// Read appends up to rows whole rows and returns how many. It stops early once dst has about maxBytes, or if
// dst's dictionary can take no more; an empty dst always gets a row.
func (c *Cursor) Read(dst *batch.Batch, rows, maxBytes int) (int, error) {
	n, err := c.read(dst, rows, maxBytes)
	return n, c.column.File.namedIn(c.leaf, err)
}

// Seek moves to a row. It is cheapest forward.
func (c *Cursor) Seek(row int) error { return c.column.File.namedIn(c.leaf, c.seek(row)) }

func (c *Cursor) read(dst *batch.Batch, rows, maxBytes int) (int, error) {
	first := c.row
	for c.row < first+rows {
		if c.source == nil || c.row == c.stop {
			if err := c.openSource(c.row); err != nil {
				return 0, err
			}
		}
		if dst.Levels() > 0 && (dst.Size() >= maxBytes || !dst.HasKeysFor(&c.piece, maxBytes)) {
			break
		}
		step := min(first+rows-c.row, c.piece.Rows-c.at.Row)
		if keyed := c.piece.Dictionary(); keyed != nil && keyed.LongestValue > 0 {
			step = min(step, max(1, pieceBytes/keyed.LongestValue))
		}
		if err := c.pass(dst, step); err != nil {
			return 0, err
		}
	}
	return c.row - first, nil
}

// decodeThroughRows is the longest skip for which decoding beats a seek.
const decodeThroughRows = 1024

func (c *Cursor) seek(row int) error {
	if row < 0 || row > c.column.Rows() {
		return corrupt("row %d is not among its %d", row, c.column.Rows())
	}
	if c.source == nil || row < c.row || row >= c.stop {
		c.row, c.source = row, nil
		return nil
	}
	if row-c.row > c.piece.Rows-c.at.Row+decodeThroughRows && c.column.PagesHoldRows() {
		return c.seekSource(row)
	}
	return c.pass(nil, row-c.row)
}

func (c *Cursor) openSource(row int) (err error) {
	if row >= c.column.Rows() {
		return corrupt("it has only %d rows", c.column.Rows())
	}
	if c.column.PagesHoldRows() {
		page := &c.column.Pages[c.column.pageOf(row)]
		c.stop = page.First + page.Rows
		c.source, err = c.openPage(page, c.leaf)
	} else {
		if c.nest == nil {
			c.nest = &nestSource{}
		}
		c.nest.open(c.ctx, c.column, c.leaf)
		c.stop, c.source = c.column.Rows(), c.nest
	}
	if err != nil {
		c.source = nil
		return err
	}
	return c.seekSource(row)
}

func (c *Cursor) openPage(page *Page, leaf *batch.Leaf) (pieceSource, error) {
	legacyBlobs := page.layout.GetBlob() != nil
	switch {
	case leaf.Blob == batch.BlobV2 && (legacyBlobs || page.array != nil):
		return c.openUpgradedBlobs(page, leaf)
	case page.array != nil:
		return &c.array, c.array.open(&c.decoder, page, leaf)
	case legacyBlobs || leaf.Blob == batch.LegacyBlob:
		return c.openBlobPage(page, leaf)
	}
	return c.openLayout(page, leaf)
}

func (c *Cursor) openLayout(page *Page, leaf *batch.Leaf) (pieceSource, error) {
	switch {
	case page.layout.GetMiniBlock() != nil:
		return &c.miniBlock, c.miniBlock.open(&c.decoder, page, leaf)
	case page.layout.GetFullZip() != nil:
		return &c.fullZip, c.fullZip.open(&c.decoder, page, leaf)
	case page.layout.GetConstant() != nil:
		return &c.constant, c.constant.open(&c.decoder, page, leaf)
	}
	return nil, corrupt("a page has no layout")
}

func (c *Cursor) seekSource(row int) error {
	first := 0
	if c.column.PagesHoldRows() {
		first = c.column.Pages[c.column.pageOf(row)].First
	}
	landed, err := c.source.seek(row - first)
	if err != nil {
		return err
	}
	c.row, c.at = first+landed, batch.Position{}
	c.piece.Reset(c.leaf)
	return c.pass(nil, row-c.row)
}

// pass moves over rows of the open source, appending them to dst unless it is nil.
// It ends with the piece at the start of the next row, or with the source at its end.
func (c *Cursor) pass(dst *batch.Batch, rows int) error {
	for {
		to := c.piece.Advance(c.at, rows)
		if dst != nil {
			dst.AppendBetween(&c.piece, c.at, to)
		}
		rows -= to.Row - c.at.Row
		c.row += to.Row - c.at.Row
		c.at = to
		if to.Level < c.piece.Levels() {
			return nil
		}
		if err := c.ctx.Err(); err != nil {
			return err
		}
		c.piece.Reset(c.leaf)
		c.at = batch.Position{}
		if err := c.source.next(&c.piece); err != nil {
			return err
		}
		if ended := c.piece.Levels() == 0; c.piece.Rows > c.stop-c.row || (ended && c.row < c.stop) {
			return corrupt("a page does not hold the rows that it claims")
		} else if ended {
			return nil
		}
	}
}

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
