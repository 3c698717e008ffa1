package index

import (
	"bytes"
	"context"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// What a build holds, besides its buffers, if no memory limit is given.
const (
	defaultSortBytes = 160 << 20
	// defaultModelBytes has room for a usual sample to train on, or for a large graph.
	defaultModelBytes = 320 << 20
)

// write builds a segment over some live fragments of a view. A nil id means a random one.
func (j *Job) write(ctx context.Context, v *view, r recipe, id *pb.IndexMetadata_Id, fragments *roaring.Bitmap) (*product, error) {
	made, err := j.newProduct(v, r.kind, id, fragments)
	if err != nil {
		return nil, err
	}
	job, err := r.request(ctx, v, fragments, j.resources)
	if err != nil {
		return nil, err
	}
	done := j.watch(job.Rows)
	job.Warn = func(message string) { j.warn(r.name, message) }
	job.To, made.output.Blocks = made.output, job.Budget.Blocks
	if made.Written, err = build(ctx, r.kind, job); err != nil {
		return nil, inIndex(r.name, err)
	}
	done(made.bytes())
	return made, nil
}

// watch makes the work on some rows a task of the job's progress, and returns the call that ends it.
func (j *Job) watch(rows *rowscan.Rows) (done func(bytesWritten int64)) {
	var live uint64
	for _, fragment := range rows.Fragments {
		live += fragment.Live
	}
	j.meter.Expect(live, 1)
	var read atomic.Uint64
	rows.Progress = func(more uint64) {
		// A type may read the rows more than once.
		total := read.Add(more)
		j.meter.Advance(min(total, live)-min(total-more, live), 0, 0)
	}
	return func(bytesWritten int64) { j.meter.Advance(live-min(read.Load(), live), bytesWritten, 1) }
}

// request asks for a segment over some live fragments of a view, without saying where it goes.
func (r recipe) request(ctx context.Context, v *view, fragments *roaring.Bitmap, resources work.Resources) (*segment.Build, error) {
	threads := resources.Threads()
	buffers, held := budget.DefaultLimit(threads), int64(defaultSortBytes)
	if limit := resources.MemoryLimit; limit > 0 {
		buffers = min(buffers, limit/2)
		held = limit - buffers
	} else if r.kind.Model != nil {
		held = defaultModelBytes
	}
	rows, err := v.rows(ctx, r.field, fragments)
	return &segment.Build{
		Budget: budget.New(threads, buffers), MemoryBytes: held, Rows: rows,
		StableIDs: v.HasStableRowIDs(), Readers: r.readers,
		Variant: r.variant, Parameters: r.parameters, MergeInputs: r.earlier, Whole: r.whole, Uncommitted: r.uncommitted,
	}, err
}

// build recovers here, so that the job can still remove its files.
func build(ctx context.Context, kind *segment.Type, job *segment.Build) (_ segment.Written, err error) {
	defer errs.Recover(&err)
	return kind.Build(ctx, job)
}

// rebuild makes a segment like another, over some live fragments of a view.
func (j *Job) rebuild(ctx context.Context, v *view, key string, like *entry, wanted *roaring.Bitmap, earlier []segment.MergeInput) (*pb.IndexMetadata, error) {
	r, err := v.recipeOf(ctx, like, false)
	if err != nil {
		return nil, err
	}
	r.earlier = earlier
	made := j.earlier(key, wanted)
	if made == nil || !made.from.changedIn(v, r.field, wanted).IsEmpty() {
		if made, err = j.write(ctx, v, r, nil, wanted); err != nil {
			return nil, err
		}
		made.from, j.made[key] = v, made
	}
	rebuilt := made.describe(r.metadata(v), v, wanted)
	return rebuilt, checkBuiltFiles(ctx, v, rebuilt, r.kind)
}

// checkBuiltFiles lets a segment that has not been trained have no files.
func checkBuiltFiles(ctx context.Context, v *view, metadata *pb.IndexMetadata, kind *segment.Type) error {
	if covered, err := table.StoredCoverage(metadata); err == nil && kind != nil && kind.Model != nil && len(metadata.Files) == 0 && covered.IsEmpty() {
		return nil
	}
	return checkFiles(ctx, v, metadata)
}

// changedIn returns those of some fragments in which a later view has other values for a field.
func (v *view) changedIn(later *view, field *schema.Field, fragments *roaring.Bitmap) *roaring.Bitmap {
	changed := roaring.New()
	for id := range roaring.Values(fragments) {
		if now := later.Fragment(uint64(id)); now != nil && !sameValues(field, v.Fragment(uint64(id)), now) {
			changed.Add(id)
		}
	}
	return changed
}

func (j *Job) buildPart(ctx context.Context, v *view, r recipe, id *pb.IndexMetadata_Id, fragments *roaring.Bitmap) (*part, error) {
	made, err := j.write(ctx, v, r, id, fragments)
	if err != nil {
		return nil, err
	}
	return &part{&entry{made.describe(r.metadata(v), v, fragments), r.kind, fragments, fragments}, v}, nil
}

func writableView(ctx context.Context, snapshot *table.Snapshot) (*view, error) {
	if err := snapshot.CheckWritable(); err != nil {
		return nil, err
	}
	return newView(ctx, snapshot)
}

func (v *view) withID(id *pb.IndexMetadata_Id) *entry {
	for _, e := range v.entries {
		if bytes.Equal(e.Id.GetUuid(), id.Uuid) {
			return e
		}
	}
	return nil
}
