package vector

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// recordReader turns a file of codes back into records.
type recordReader struct {
	from        *index
	recordBytes int
	cursors     []file.Cursor
	batch       batch.Batch
	// block is some records, and values one column of them.
	block, values []byte
}

func newRecordReader(ctx context.Context, from *index) (*recordReader, error) {
	a := &recordReader{from: from, cursors: make([]file.Cursor, len(from.codes.Leaves))}
	for i, leaf := range from.codes.Leaves {
		column, err := from.codes.Column(leaf)
		if err != nil {
			return nil, err
		}
		a.cursors[i].Open(ctx, column, leaf)
		a.recordBytes += leaf.Width
	}
	return a, nil
}

// rowsIn is how many to read at a time, in about some bytes.
func (a *recordReader) rowsIn(bytes int) int {
	return max(1, bytes/a.recordBytes/blockRows) * blockRows
}

// place is count rows, from an offset in the partition that has the given first row and rows.
type place struct{ first, rows, from, count int }

// read fills the block.
func (a *recordReader) read(at place) error {
	size, offset := a.recordBytes, 0
	a.block = slices.Grow(a.block[:0], at.count*size)[:at.count*size]
	for i, leaf := range a.from.codes.Leaves {
		values, err := a.readColumn(i, at)
		if err != nil {
			return err
		}
		for r := range at.count {
			copy(a.block[r*size+offset:], values[r*leaf.Width:][:leaf.Width])
		}
		offset += leaf.Width
	}
	return nil
}

// readColumn returns some rows' values, row by row.
func (a *recordReader) readColumn(i int, at place) (_ []byte, err error) {
	width := a.from.codes.Leaves[i].Width
	if i == codeLeaf && a.from.storage.Transposed {
		return a.readTransposed(at)
	}
	stored, err := a.readBytes(i, (at.first+at.from)*width, at.count*width)
	if err != nil || i != codeLeaf || !a.from.storage.Packed {
		return stored, err
	}
	for a.values = a.values[:0]; len(stored) >= blockRows*width; stored = stored[blockRows*width:] {
		a.values = appendUnpacked(a.values, stored[:blockRows*width])
	}
	a.values = appendTransposed(a.values, stored, width)
	return a.values, nil
}

func (a *recordReader) readTransposed(at place) ([]byte, error) {
	width := a.from.codes.Leaves[codeLeaf].Width
	runs := width
	if at.count == at.rows {
		runs = 1
	}
	a.values = a.values[:0]
	for run := range runs {
		stored, err := a.readBytes(codeLeaf, at.first*width+run*at.rows+at.from, at.count*width/runs)
		if err != nil {
			return nil, err
		}
		a.values = append(a.values, stored...)
	}
	a.batch.Data = appendTransposed(a.batch.Data[:0], a.values, width)
	return a.batch.Data, nil
}

// readBytes takes a column for one run of bytes.
func (a *recordReader) readBytes(i, from, size int) ([]byte, error) {
	leaf := a.from.codes.Leaves[i]
	first, end := from/leaf.Width, (from+size+leaf.Width-1)/leaf.Width
	a.batch.Reset(leaf)
	err := a.cursors[i].Seek(first)
	if err == nil {
		err = a.cursors[i].ReadAll(&a.batch, end-first)
	}
	if err != nil {
		return nil, err
	}
	a.batch.Flatten()
	return a.batch.Data[from%leaf.Width:][:size], nil
}
