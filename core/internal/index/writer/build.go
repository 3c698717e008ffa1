package writer

import (
	"context"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// What a build holds, besides its buffers, if no memory limit is given.
const (
	defaultSortBytes = 160 << 20
)

// Builds of few rows mostly wait for their files, and take little memory, so some run side by side.
const (
	fewRows     = 16 << 10
	smallBuilds = 4
)

// BuildsAtOnce says how many builds of at most some rows may run together. Given limits hold for one at a time.
func (w *Writer) BuildsAtOnce(rows uint64) int {
	if rows > fewRows || w.Resources != (work.Resources{}) {
		return 1
	}
	return smallBuilds
}

// Write builds a segment over some live fragments of a view. A nil id means a random one.
func (w *Writer) Write(ctx context.Context, v *catalog.View, r Recipe, id *pb.IndexMetadata_Id, fragments *roaring.Bitmap) (*catalog.Entry, error) {
	made, err := w.write(ctx, v, r, id, fragments)
	if err != nil {
		return nil, err
	}
	return catalog.NewEntry(made.describe(r.metadata(v), v, fragments), r.Type, fragments), nil
}

func (w *Writer) write(ctx context.Context, v *catalog.View, r Recipe, id *pb.IndexMetadata_Id, fragments *roaring.Bitmap) (*newSegment, error) {
	made, err := w.startSegment(v, r.Type, id, fragments)
	if err != nil {
		return nil, err
	}
	job, err := r.request(ctx, v, fragments, w.Resources)
	if err != nil {
		return nil, err
	}
	done := w.watch(r, job)
	job.To, made.output.Blocks = made.output, job.Budget.Blocks
	if made.Written, err = build(ctx, r.Type, job); err != nil {
		return nil, catalog.InIndex(r.Name, err)
	}
	done(made.bytes())
	return made, nil
}

// watch makes a build a task of the call's progress, and returns the call that ends it.
func (w *Writer) watch(r Recipe, job *segment.Build) (done func(bytesWritten int64)) {
	job.Warn = func(message string) { w.WarnOnce(r.Name, message) }
	rows, live := job.Rows, job.Rows.LiveRows()
	if r.Stages.Expect(live); r.Type.Model == nil {
		r.Stages.Begin("load_data", work.Rows, 0)
	}
	w.meter.Expect(live, 1)
	var read atomic.Uint64
	rows.Progress = func(more uint64) {
		// A type may read the rows more than once.
		total := read.Add(more)
		w.meter.Advance(min(total, live)-min(total-more, live), 0, 0)
		r.Stages.Advance(work.Rows, more)
	}
	return func(bytesWritten int64) {
		r.Stages.End()
		w.meter.Advance(live-min(read.Load(), live), bytesWritten, 1)
	}
}

// request asks for a segment over some live fragments of a view, without saying where it goes.
func (r Recipe) request(ctx context.Context, v *catalog.View, fragments *roaring.Bitmap, resources work.Resources) (*segment.Build, error) {
	threads := resources.Threads()
	buffers, held := budget.DefaultLimit(threads), int64(defaultSortBytes)
	if limit := resources.MemoryLimit; limit > 0 {
		buffers = min(buffers, limit/2)
		held = limit - buffers
	} else if r.Type.Model != nil {
		held = budget.ModelBytes
	}
	share := budget.New(threads, buffers)
	if v.RecordedRows(fragments) <= fewRows {
		share.Blocks.ExpectLittle()
	}
	rows, err := v.Rows(ctx, r.Field, fragments)
	return &segment.Build{
		Budget: share, MemoryBytes: held, Rows: rows,
		StableIDs: v.HasStableRowIDs(), Readers: r.Readers, Getenv: v.Table.Getenv,
		Variant: r.Variant, Parameters: r.Parameters, Learnt: r.Learnt, MergeInputs: r.MergeInputs, Whole: r.Whole, Uncommitted: r.Uncommitted,
		IsPiece: r.IsPiece, Stages: r.Stages,
	}, err
}

// build recovers here, so that the writer can still remove its files.
func build(ctx context.Context, kind *segment.Type, job *segment.Build) (_ segment.Written, err error) {
	defer errs.Recover(&err)
	return kind.Build(ctx, job)
}

// Rebuild makes a segment like another, over some live fragments of a view.
// A later call with the same key reuses its files, if they still serve.
func (w *Writer) Rebuild(ctx context.Context, v *catalog.View, key string, like *catalog.Entry, wanted *roaring.Bitmap, inputs []segment.MergeInput) (*pb.IndexMetadata, error) {
	r, err := RecipeOf(ctx, v, like, false)
	if err != nil {
		return nil, err
	}
	r.MergeInputs = inputs
	made := w.builtBefore(v, key, r.Field, wanted)
	if made == nil {
		if made, err = w.write(ctx, v, r, nil, wanted); err != nil {
			return nil, err
		}
		made.from = v
		w.remember(key, made)
	}
	rebuilt := made.describe(r.metadata(v), v, wanted)
	return rebuilt, CheckBuiltFiles(ctx, v, rebuilt, r.Type)
}

// builtBefore is writtenBefore for a segment that read a field's values, which may have changed since.
func (w *Writer) builtBefore(v *catalog.View, key string, field *schema.Field, wanted *roaring.Bitmap) *newSegment {
	if made := w.writtenBefore(key, wanted); made != nil && made.from.ChangedIn(v, field, wanted).IsEmpty() {
		return made
	}
	return nil
}

// CheckBuiltFiles makes sure that a new segment's files are still there. One that has not been trained needs none.
func CheckBuiltFiles(ctx context.Context, v *catalog.View, metadata *pb.IndexMetadata, kind *segment.Type) error {
	if covered, err := table.StoredCoverage(metadata); err == nil && kind != nil && kind.Model != nil && len(metadata.Files) == 0 && covered.IsEmpty() {
		return nil
	}
	return checkFiles(ctx, v, metadata)
}

// Train returns the recipe's parameters with a model of some fragments in them.
func (w *Writer) Train(ctx context.Context, v *catalog.View, r Recipe, fragments *roaring.Bitmap) ([]byte, error) {
	job, err := r.request(ctx, v, fragments, w.Resources)
	if err != nil {
		return nil, err
	}
	done := w.watch(r, job)
	parameters, err := r.Type.Model.Train(ctx, job)
	if err == nil {
		done(0)
	}
	return parameters, catalog.InIndex(r.Name, err)
}
