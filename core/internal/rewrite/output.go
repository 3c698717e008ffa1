package rewrite

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

const dataFolder = "data"

// SidecarFolder is where the blobs of a data file are.
func SidecarFolder(dataFilePath string) string { return strings.TrimSuffix(dataFilePath, ".lance") }

// Remove deletes outputs and their sidecars.
func Remove(ctx context.Context, table store.Store, outputs []Output) (err error) {
	for _, output := range outputs {
		name := path.Join(dataFolder, output.Name)
		err = errors.Join(err, table.Delete(ctx, name))
		if output.SidecarBytes > 0 {
			err = errors.Join(err, removeSidecars(ctx, table, SidecarFolder(name)))
		}
	}
	return err
}

// output is a data file being written.
type output struct {
	*run
	*file.Writer
	name     string
	sidecars *sidecars
	// noted is the size that progress has been told of.
	noted  atomic.Int64
	healed healedLeaves
}

func (r *run) newOutput(ctx context.Context, sizeHint int64) (*output, error) {
	o := &output{run: r, name: NewFileName(r.Label)}
	sink, err := file.NewSink(ctx, r.Table, path.Join(dataFolder, o.name), sizeHint, r.Blocks)
	if err != nil {
		return nil, err
	}
	o.Writer = file.NewWriter(sink, r.Spec.Version, r.selection.Leaves)
	o.sidecars = &sidecars{ctx: ctx, table: r.Table, folder: SidecarFolder(path.Join(dataFolder, o.name)), blocks: r.Blocks}
	return o, nil
}

// noteProgress reports rows of one leaf.
func (o *output) noteProgress(rows int) {
	size := o.Size()
	o.progress.add(rows, size-o.noted.Swap(size))
}

func (o *output) addHidden(ctx context.Context, from, rows int) error {
	if o.Hidden == nil {
		return nil
	}
	return o.do(ctx, func(w *workspace) error {
		columns, err := o.Hidden(uint64(from), uint64(rows))
		for i := 0; i < len(columns) && err == nil; i++ {
			err = o.AddNumbers(&w.encoder, &w.batch, columns[i], o.pageBytes())
		}
		return err
	})
}

// healedLeaves is an Output's Healed. One goroutine at a time, which plans the columns, writes it.
type healedLeaves []int32

// note looks whether re-encoding a source's column changes what its readers see.
func (h *healedLeaves) note(ctx context.Context, column *scan.Column) error {
	leaf := column.Leaf
	if h == nil || column.Stored == nil || !leaf.InStruct() || slices.Contains(*h, leaf.Field.Id) {
		return nil
	}
	row, err := column.Stored.FirstValueInNullStruct(ctx, leaf)
	if row >= 0 {
		*h = append(*h, leaf.Field.Id)
		for _, child := range leaf.Field.Children {
			*h = append(*h, child.Id)
		}
	}
	return err
}

// appendRows adds the rows [from, to) of all the outputs to the file.
func (o *output) appendRows(ctx context.Context, from, to int) error {
	if o.shuffled != nil {
		return o.gather(ctx, from, to)
	}
	copying := &pass{run: o.run, leaves: o.selection.Leaves, mode: o.Mode, sink: o.Sink, healed: &o.healed, prepare: func(j job, _ int) jobFunc {
		out := o.NewPageWriter(j.leaf())
		return func(ctx context.Context, w *workspace) error { return o.runJob(ctx, w, j, out) }
	}}
	return copying.over(ctx, from, to)
}

// writeOutput returns no rows if the file came out too large.
func (r *run) writeOutput(ctx context.Context, limiter *sizeLimiter) (written Output, err error) {
	sizeHint := int64(r.sizes.data(limiter.from, limiter.from+limiter.rows))
	if r.MaxFileBytes > 0 {
		sizeHint = min(sizeHint, r.MaxFileBytes)
	}
	o, err := r.newOutput(ctx, sizeHint)
	if err != nil {
		return written, err
	}
	defer func() {
		if written.Rows == 0 {
			o.Abort()
			err = errors.Join(err, o.sidecars.abort())
		}
	}()
	rows, err := limiter.fill(ctx, o)
	if err != nil || rows == 0 {
		return written, err
	}
	if err := o.addHidden(ctx, limiter.from, rows); err != nil {
		return written, err
	}
	sidecarBytes, err := o.sidecars.commit()
	if err == nil {
		err = o.Finish(uint64(rows), r.Schema.Metadata)
	}
	if err != nil {
		return written, err
	}
	o.noteProgress(0)
	written = Output{Name: o.name, Size: o.Size(), SidecarBytes: sidecarBytes, Rows: uint64(rows), Fields: o.FieldIDs(), Healed: o.healed}
	for column := range written.Fields {
		written.Columns = append(written.Columns, int32(column))
	}
	return written, nil
}
