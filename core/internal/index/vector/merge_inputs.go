package vector

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

// copyInputs takes the records of the merge inputs that have our model, so that their rows need not be read.
func (b *builder) copyInputs(ctx context.Context) error {
	inputs, rest, err := b.job.ChooseInputs(ctx, func(s *segment.Segment) (bool, error) { return b.canCopy(ctx, s) })
	slices.SortStableFunc(inputs, func(a, b segment.CopiedInput) int { return cmp.Compare(b.Rows, a.Rows) })
	if b.rows.Fragments = rest; len(inputs) > 0 {
		b.largestInput = &inputs[0]
	}
	for i := 0; i < len(inputs) && err == nil; i++ {
		err = b.copyCodes(ctx, inputs[i])
	}
	return err
}

func (b *builder) canCopy(ctx context.Context, s *segment.Segment) (bool, error) {
	x, err := openForRemap(ctx, s)
	theirs := *b.settings
	if err == nil {
		defer x.close()
		err = theirs.readModel(x)
	}
	if err != nil {
		return false, err
	}
	sameColumn := func(a, b *batch.Leaf) bool {
		return a.Field.Name == b.Field.Name && a.Field.LogicalType == b.Field.LogicalType
	}
	return b.sameModel(&theirs) && slices.EqualFunc(x.codes.Leaves, b.leaves, sameColumn), nil
}

func (b *builder) copyCodes(ctx context.Context, input segment.CopiedInput) error {
	x, err := open(ctx, input.Folder)
	if err != nil {
		return err
	}
	defer x.close()
	return (&codeCopier{builder: b, from: x, mapRows: input.Map, cursors: make([]file.Cursor, len(b.leaves))}).run(ctx)
}

func (s *settings) sameModel(other *settings) bool {
	same := func(a, b *array) bool { return a == b || (a.element == b.element && bytes.Equal(a.data, b.data)) }
	return same(s.centroids, other.centroids) && same(s.codebook, other.codebook) && s.storageText() == other.storageText()
}

// codeCopier turns a file of codes back into records.
type codeCopier struct {
	*builder
	from    *index
	mapRows rowmap.MapRows
	cursors []file.Cursor
	batch   batch.Batch
	// taken counts the records that were wanted.
	taken int
	// block is some records, and values one column of them.
	block, values []byte
	ids           []uint64
}

func (a *codeCopier) run(ctx context.Context) error {
	layout, err := readPartitions(a.from.codes)
	if err != nil {
		return err
	}
	model, err := readPartitions(a.from.main)
	if err != nil {
		return err
	}
	if layout.count() != a.partitions || layout.rows() != a.from.codes.Rows {
		return corrupt(a.from.codes, "its partitions do not fit its rows, or those of %s", mainFile)
	}
	for i, leaf := range a.from.codes.Leaves {
		column, err := a.from.codes.Column(leaf)
		if err != nil {
			return err
		}
		a.cursors[i].Open(ctx, column, leaf)
	}
	atOnce := max(1, a.job.Budget.PageBytes/a.records.recordBytes/blockRows) * blockRows
	for p := range a.partitions {
		first, rows := layout.bounds[p], layout.bounds[p+1]-layout.bounds[p]
		for from := 0; from < rows; from += atOnce {
			if err := a.take(p, place{first, rows, from, min(atOnce, rows-from)}); err != nil {
				return err
			}
		}
	}
	a.loss += model.stored.GetLoss() * float64(a.taken) / float64(max(1, layout.rows()))
	return nil
}

// place is count rows, from an offset in the partition that has the given first row and rows.
type place struct{ first, rows, from, count int }

func (a *codeCopier) take(partition int, at place) (err error) {
	size, offset := a.records.recordBytes, 0
	a.block = slices.Grow(a.block[:0], at.count*size)[:at.count*size]
	for i, leaf := range a.leaves {
		values, err := a.readColumn(i, at)
		if err != nil {
			return err
		}
		for r := range at.count {
			copy(a.block[r*size+offset:], values[r*leaf.Width:][:leaf.Width])
		}
		offset += leaf.Width
	}
	a.ids = a.ids[:0]
	for record := range slices.Chunk(a.block, size) {
		a.ids = append(a.ids, le.Uint64(record))
	}
	a.mapRows(a.ids)
	for i, id := range a.ids {
		if record := a.block[i*size:][:size]; err == nil && id != rowmap.Gone {
			le.PutUint64(record, id)
			a.taken, err = a.taken+1, a.records.add(partition, record)
		}
	}
	return err
}

// readColumn returns some rows' values, row by row.
func (a *codeCopier) readColumn(i int, at place) (_ []byte, err error) {
	width := a.leaves[i].Width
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

func (a *codeCopier) readTransposed(at place) ([]byte, error) {
	width, runs := a.codeBytes(), a.codeBytes()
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
func (a *codeCopier) readBytes(i, from, size int) ([]byte, error) {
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
