package rewrite

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

const (
	dataFolder = "data"
	// A file may pass its byte limit by this much, and is cut once it is this near.
	overshoot  = 1.05
	nearlyFull = 0.9
)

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
	noted atomic.Int64
}

// newFileName starts with random binary digits, as stock's names do, which spreads load on object stores.
func newFileName() string {
	id := uuid.New()
	return fmt.Sprintf("%08b%08b%08b%x.lance", id[0], id[1], id[2], id[3:])
}

func (r *run) newOutput(ctx context.Context, sizeHint int64) (*output, error) {
	o := &output{run: r, name: newFileName()}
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

// writeWithinLimit writes up to rows live rows as one file. How large rows come out is only known afterwards,
// so a file that passes the byte limit is thrown away and written again with fewer.
func (r *run) writeWithinLimit(ctx context.Context, from, rows int) (Output, error) {
	for start := r.progress.done; ; r.progress.done = start {
		written, retryRows, err := r.writeOutput(ctx, from, rows)
		if retryRows == 0 {
			return written, err
		}
		rows = retryRows
	}
}

func (r *run) writeOutput(ctx context.Context, from, rows int) (written Output, retryRows int, err error) {
	sizeHint := int64(r.weights.data(from, from+rows))
	if r.MaxFileBytes > 0 {
		sizeHint = min(sizeHint, r.MaxFileBytes)
	}
	o, err := r.newOutput(ctx, sizeHint)
	if err != nil {
		return written, 0, err
	}
	defer func() {
		if written.Rows == 0 {
			o.Abort()
			err = errors.Join(err, o.sidecars.abort())
		}
	}()
	if rows, retryRows, err = o.fill(ctx, from, rows); err != nil || retryRows > 0 {
		return written, retryRows, err
	}
	sidecarBytes, err := o.sidecars.commit()
	if err == nil {
		err = o.Finish(uint64(rows), r.Schema.Metadata)
	}
	if err != nil {
		return written, 0, err
	}
	o.noteProgress(0)
	written = Output{Name: o.name, Size: o.Size(), SidecarBytes: sidecarBytes, Rows: uint64(rows), Fields: o.FieldIDs()}
	for column := range written.Fields {
		written.Columns = append(written.Columns, int32(column))
	}
	return written, 0, nil
}

// fill appends rows in steps that the estimates say will fit, correcting them by what the last step took.
func (o *output) fill(ctx context.Context, from, rows int) (done, retryRows int, err error) {
	if o.MaxFileBytes <= 0 {
		return rows, 0, o.appendRows(ctx, from, from+rows)
	}
	// A limit below a file's own overhead would give every row a file.
	limit, ratio := float64(max(o.MaxFileBytes, 4*o.ExpectedSize())), 1.0
	for done < rows {
		at, before := from+done, float64(o.ExpectedSize())
		room := limit - before
		step := sort.Search(rows-done, func(n int) bool { return ratio*o.weights.data(at, at+n+1) > room })
		if done > 0 && step < rows-done && (step == 0 || before >= nearlyFull*limit) {
			break
		}
		step = max(1, step)
		if err := o.appendRows(ctx, at, at+step); err != nil {
			return 0, 0, err
		}
		grown := float64(o.ExpectedSize()) - before
		if before+grown > overshoot*limit && done+step > 1 {
			return 0, max(1, done+int(float64(step)*0.97*max(0, room)/grown)), nil
		}
		done, ratio = done+step, grown/max(1, o.weights.data(at, at+step))
	}
	return done, 0, nil
}
