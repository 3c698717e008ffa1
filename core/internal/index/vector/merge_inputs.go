package vector

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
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
	return b.sameModel(&theirs) && b.hasColumnsOf(x), nil
}

func (s *settings) hasColumnsOf(x *index) bool {
	return slices.EqualFunc(x.codes.Leaves, s.recordColumns(), func(leaf *batch.Leaf, column indexfile.Column) bool {
		return leaf.Field.Name == column.Name && leaf.Field.LogicalType == column.Type
	})
}

func (b *builder) copyCodes(ctx context.Context, input segment.CopiedInput) error {
	x, err := open(ctx, input.Folder)
	if err != nil {
		return err
	}
	defer x.close()
	records, err := newRecordReader(ctx, x)
	if err != nil {
		return err
	}
	return (&codeCopier{builder: b, recordReader: records, mapRows: input.Map}).run()
}

func (s *settings) sameModel(other *settings) bool {
	same := func(a, b *array) bool { return a == b || (a.element == b.element && bytes.Equal(a.data, b.data)) }
	return same(s.centroids, other.centroids) && same(s.codebook, other.codebook) && s.storageText() == other.storageText()
}

// codeCopier adds the records of a merge input to a build.
type codeCopier struct {
	*builder
	*recordReader
	mapRows rowmap.MapRows
	// taken counts the records that were wanted.
	taken int
	ids   []uint64
}

func (a *codeCopier) run() error {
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
	atOnce := a.rowsIn(a.job.Budget.PageBytes)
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

func (a *codeCopier) take(partition int, at place) (err error) {
	if err := a.read(at); err != nil {
		return err
	}
	size := a.recordBytes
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
