package pages

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// PieceBytes is roughly how much is decoded at a time: little enough to stay in a core's cache.
const PieceBytes = 128 << 10

// Source decodes rows in order, a piece at a time.
type Source interface {
	// Seek moves to a row or before it, and returns the first row that starts in the next piece.
	Seek(row int) (int, error)
	// Next fills an empty batch. A piece may begin and end inside a row; its Rows counts row starts.
	// A piece without levels is the end.
	Next(piece *batch.Batch) error
}

// Decoder is the reading side of a page format.
type Decoder interface {
	// Open returns a source that is good until the next call, and that needs a Seek first.
	Open(page *Page, leaf *batch.Leaf) (Source, error)
}

// Cursor gathers whole rows from the pieces of a column. The zero value is ready to be opened, again and again.
type Cursor struct {
	ctx  context.Context
	leaf *batch.Leaf
	rows int
	// The rows come from column through decoder, or else from joined.
	column  Column
	decoder Decoder
	joined  Source

	// row is the next row to start, and source holds rows [first, stop).
	row, first, stop int
	source           Source
	piece            batch.Batch
	at               batch.Position
}

// Open starts at the first row of a column.
func (c *Cursor) Open(ctx context.Context, column Column, leaf *batch.Leaf, decoder Decoder) {
	c.OpenJoined(ctx, nil, column.Rows(), leaf)
	c.column, c.decoder = column, decoder
}

// OpenJoined starts on a source that has all of a leaf's rows. Its Seek walks from the start, so it is used sparingly.
func (c *Cursor) OpenJoined(ctx context.Context, joined Source, rows int, leaf *batch.Leaf) {
	c.ctx, c.leaf, c.rows, c.joined = ctx, leaf, rows, joined
	c.row, c.stop, c.source = 0, 0, nil
}

// DropSource frees the decoder for other work. The cursor keeps its row.
func (c *Cursor) DropSource() { c.source = nil }

// Row is the next row to be read.
func (c *Cursor) Row() int { return c.row }

// RowsLeft counts the rows from Row on.
func (c *Cursor) RowsLeft() int { return c.rows - c.row }

// Capacity is the bytes that the cursor holds on to.
func (c *Cursor) Capacity() int { return c.piece.Capacity() }

// Read appends up to rows whole rows and returns how many. It stops early once dst has about maxBytes, or if
// dst's dictionary can take no more; an empty dst always gets a row.
func (c *Cursor) Read(dst *batch.Batch, rows, maxBytes int) (int, error) {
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
			step = min(step, max(1, PieceBytes/keyed.LongestValue))
		}
		if err := c.pass(dst, step); err != nil {
			return 0, err
		}
	}
	return c.row - first, nil
}

// decodeThroughRows is the longest skip for which decoding beats a seek.
const decodeThroughRows = 1024

// Seek moves to a row. It is cheapest forward.
func (c *Cursor) Seek(row int) error {
	if row < 0 || row > c.rows {
		return Corrupt("row %d is not among its %d", row, c.rows)
	}
	if c.source == nil || row < c.row || row >= c.stop {
		c.row, c.source = row, nil
		return nil
	}
	if row-c.row > c.piece.Rows-c.at.Row+decodeThroughRows && c.joined == nil {
		return c.seekSource(row)
	}
	return c.pass(nil, row-c.row)
}

func (c *Cursor) openSource(row int) (err error) {
	if row >= c.rows {
		return Corrupt("it has only %d rows", c.rows)
	}
	if c.joined != nil {
		c.first, c.stop, c.source = 0, c.rows, c.joined
	} else {
		page := c.column.PageOf(row)
		c.first, c.stop = page.First, page.First+page.Rows
		c.source, err = c.decoder.Open(page, c.leaf)
	}
	if err != nil {
		c.source = nil
		return err
	}
	return c.seekSource(row)
}

func (c *Cursor) seekSource(row int) error {
	landed, err := c.source.Seek(row - c.first)
	if err != nil {
		return err
	}
	c.row, c.at = c.first+landed, batch.Position{}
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
		if err := c.source.Next(&c.piece); err != nil {
			return err
		}
		if ended := c.piece.Levels() == 0; c.piece.Rows > c.stop-c.row || (ended && c.row < c.stop) {
			return Corrupt("a page does not hold the rows that it claims")
		} else if ended {
			return nil
		}
	}
}

// Probe decodes the last piece of any page, which shows that its buffers are long enough and that its encoding fits
// the type. It leaves the page open in the decoder.
func (c *Cursor) Probe(page *Page, leaf *batch.Leaf, decoder Decoder) error {
	c.DropSource()
	source, err := decoder.Open(page, leaf)
	if err != nil {
		return err
	}
	c.piece.Reset(leaf)
	if _, err := source.Seek(page.Rows - 1); err != nil {
		return err
	}
	return source.Next(&c.piece)
}
