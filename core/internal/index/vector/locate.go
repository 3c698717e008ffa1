package vector

import (
	"context"
	"errors"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/vector/kernel"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// IsSingle says whether a field has one vector for each row.
func IsSingle(field *schema.Field) bool {
	c, err := columnOf(field)
	return err == nil && !c.several
}

// Locator finds the partitions of vectors. Any number of goroutines may use it.
type Locator struct {
	*settings
	// cells is nil if there was no vector to train on.
	cells *cells
}

// LocatorOf has the partitions of a segment.
func LocatorOf(ctx context.Context, from *segment.Segment) (*Locator, error) {
	s, err := storedSettings(ctx, from)
	if err != nil {
		return nil, err
	}
	s.partitions = s.centroids.size() / s.items
	return &Locator{s, s.newCells()}, nil
}

// TrainLocator has partitions of about some rows each, trained on those of a job.
func TrainLocator(ctx context.Context, job *segment.Build, partitionRows int) (*Locator, error) {
	job.Variant, job.Warn = "IVF_FLAT", func(string) {}
	if c, _ := columnOf(job.Rows.Field); c.element == uint8s {
		job.Parameters = []byte(`{"metric": "hamming"}`)
	}
	b, err := newBuilder(job)
	if err != nil {
		return nil, err
	}
	b.partitionRows, b.sampleRate = partitionRows, 64
	if err := b.train(ctx); errors.Is(err, segment.ErrTooFewRows) {
		return &Locator{}, nil
	} else if err != nil {
		return nil, err
	}
	return &Locator{b.settings, b.newCells()}, nil
}

// Locate passes use the partition of each row of a batch that has one.
func (l *Locator) Locate(b *batch.Batch, use func(row int, partition uint32)) {
	if l.cells == nil {
		return
	}
	var finder kernel.Finder
	var nearest [kernel.BlockRows]uint32
	var rows []int
	block := make([]float32, kernel.BlockRows*l.dim)
	flush := func() {
		finder.Nearest(nearest[:len(rows)], &l.cells.panel, block, l.dim)
		for i, row := range rows {
			use(row, nearest[i])
		}
		rows = rows[:0]
	}
	for row, stored := range l.each(b) {
		if !l.load(block[len(rows)*l.dim:][:l.dim], stored) {
			continue
		}
		if rows = append(rows, row); len(rows) == kernel.BlockRows {
			flush()
		}
	}
	flush()
}
