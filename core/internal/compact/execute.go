package compact

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

func (t *Task) sourceIDs() []uint32 {
	ids := make([]uint32, len(t.Fragments))
	for i, fragment := range t.Fragments {
		ids[i] = uint32(fragment.Id)
	}
	return ids
}

func (j *job) newPool() *rewrite.Pool {
	resources, _ := j.options.divideMemory()
	return rewrite.NewPool(j.snapshot.Table.Store, resources)
}

// Execute writes the task's new files. current is any version of the table.
func (t *Task) Execute(ctx context.Context, current *table.Snapshot, report func(work.Progress)) (*Result, error) {
	planned, err := t.plannedVersion(ctx, current)
	if err == nil && planned == nil {
		t, planned, err = t.onLatest(ctx, current.Table)
	} else if err == nil {
		err = t.checkBelongsTo(planned)
	}
	if err != nil {
		return nil, err
	}
	j, err := newJob(planned, t.Options)
	if err != nil {
		return nil, err
	}
	if err := j.checkTasks([]*Task{t}); err != nil {
		return nil, err
	}
	return j.executeLive(ctx, t, j.newPool(), startMeter([]*Task{t}, report))
}

// onLatest returns the same task as it would be planned on the latest version, if its sources are still there.
func (t *Task) onLatest(ctx context.Context, from *table.Table) (*Task, *table.Snapshot, error) {
	latest, err := from.Latest(ctx)
	if err != nil {
		return nil, nil, err
	}
	fields, moved := fieldTypesOf(latest), &Task{ReadVersion: latest.Version(), Options: t.Options, Repack: t.Repack}
	for _, planned := range t.Fragments {
		now := measured{Fragment: latest.Fragment(planned.Id)}
		if err := t.checkSource(fields, planned, now.Fragment); err != nil {
			return nil, nil, err
		}
		if now.rows, now.deleted, err = source.Count(ctx, latest, now.Fragment); err != nil {
			return nil, nil, latest.Overtaken(ctx, err)
		}
		moved.Fragments = append(moved.Fragments, now.withCounts())
	}
	return moved, latest, nil
}

// mostRestarts bounds how often a task starts again because a cleanup took a file from under it.
const mostRestarts = 3

// executeLive is execute for a table whose old versions may be cleaned up meanwhile. That takes the deletion files
// that later ones replaced, and the files of dropped columns.
func (j *job) executeLive(ctx context.Context, task *Task, pool *rewrite.Pool, meter *work.Meter) (*Result, error) {
	for restarts := 0; ; restarts++ {
		result, missing := j.execute(ctx, task, pool, meter)
		if !errors.Is(missing, fs.ErrNotExist) || restarts == mostRestarts {
			return result, j.snapshot.Overtaken(ctx, missing)
		}
		moved, latest, err := task.onLatest(ctx, j.snapshot.Table)
		if err != nil {
			return nil, err
		} else if moved.ReadVersion == task.ReadVersion {
			return nil, missing
		}
		if j, err = newJob(latest, task.Options); err != nil {
			return nil, err
		}
		task = moved
	}
}

// A forced copy differs from a tried one only at planning, which refuses sources that cannot be copied.
var rewriteModes = map[string]rewrite.Mode{
	modeAuto: rewrite.Auto, modeReencode: rewrite.Reencode, modeTryCopy: rewrite.TryCopy, modeForceCopy: rewrite.TryCopy,
}

func (j *job) execute(ctx context.Context, task *Task, pool *rewrite.Pool, meter *work.Meter) (*Result, error) {
	if task.isRepack() {
		return j.executeRepack(ctx, task, pool, meter)
	}
	layout, err := rowid.LayoutOf(j.snapshot)
	if err != nil {
		return nil, err
	}
	sources, lineages := make([]rewrite.Source, len(task.Fragments)), make([]*rowid.Lineage, len(task.Fragments))
	err = work.InParallel(ctx, len(sources), work.SmallReads, func(ctx context.Context, i int) (err error) {
		// A task that has travelled only identifies its fragments.
		stored := j.snapshot.Fragment(task.Fragments[i].Id)
		sources[i], lineages[i], err = source.Open(ctx, j.snapshot, stored, j.fields.usedFiles(stored), task.Fragments[i].PhysicalRows)
		return err
	})
	if err != nil {
		return nil, err
	}
	if liveRows(task.Fragments) == 0 {
		meter.Advance(0, 0, 1)
		return j.newResult(task, sources, nil), nil
	}
	spec := j.spec(sources, meter)
	var scratch *extsort.Scratch
	if j.options.sorts() {
		scratch = j.newPlacesScratch(pool)
		defer scratch.Close()
		if err := j.sort(ctx, task, pool, scratch, &spec); err != nil {
			return nil, err
		}
	}
	var inherit func(*Result) error
	if spec.Shuffle != nil && j.snapshot.HasStableRowIDs() {
		shuffled, err := layout.Shuffle(ctx, lineages, spec.Shuffle.Places, scratch, pool.PageBytes)
		if err != nil {
			return nil, err
		}
		spec.Hidden = func(from, rows uint64) ([]file.Numbers, error) { return shuffled.Spill(ctx, from, rows) }
		inherit = func(result *Result) error { return shuffled.Inherit(ctx, result.NewFragments) }
	} else if inherit, err = keepLineageInOrder(layout, lineages, task, &spec); err != nil {
		return nil, err
	}
	outputs, err := pool.Run(ctx, spec)
	if err != nil {
		return nil, err
	}
	result := j.newResult(task, sources, outputs)
	if err = j.finish(result, inherit); err == nil && spec.Shuffle != nil {
		result.places, err = writePlaces(ctx, j.snapshot.Table.Store, pool.Blocks, spec.Shuffle.Places)
	}
	if err != nil {
		return nil, discard(ctx, j.snapshot.Table, []*Result{result}, err)
	}
	meter.Advance(0, 0, 1)
	return result, nil
}

// keepLineageInOrder has a spec write the lineage that spills, and returns what gives the outputs the rest.
func keepLineageInOrder(layout rowid.Layout, lineages []*rowid.Lineage, task *Task, spec *rewrite.Spec) (inherit func(*Result) error, _ error) {
	// The rewrite chooses where to cut its outputs as it goes.
	uncut, err := rowmap.NewRanked(table.RowSources(task.Fragments, deletedRows(spec.Sources)), []uint64{liveRows(task.Fragments)})
	if err != nil {
		return nil, err
	}
	spec.Hidden = func(from, rows uint64) ([]file.Numbers, error) { return layout.Spill(uncut, lineages, from, rows) }
	return func(result *Result) error {
		mapping, err := result.newMapping(nil)
		if err != nil {
			return err
		}
		return layout.Inherit(mapping, lineages, result.NewFragments)
	}, nil
}

func (j *job) spec(sources []rewrite.Source, meter *work.Meter) rewrite.Spec {
	return rewrite.Spec{
		Schema: j.schema, Sources: sources, Table: j.snapshot.Table.Store, Version: j.version,
		Mode:       rewriteModes[*j.options.CompactionMode],
		TargetRows: j.options.targetRows(), TargetBytes: *j.options.TargetBytesPerFragment,
		MaxFileBytes: *j.options.MaxBytesPerFile, BufferBytes: j.options.DataCacheBytes, Verify: *j.options.Verify,
		Progress: func(rows uint64, bytes int64) { meter.Advance(rows, bytes, 0) },
	}
}

func deletedRows(sources []rewrite.Source) (deleted []*roaring.Bitmap) {
	for _, each := range sources {
		deleted = append(deleted, each.Deleted)
	}
	return deleted
}

func (j *job) newResult(task *Task, sources []rewrite.Source, outputs []rewrite.Output) *Result {
	result := &Result{Task: *task, fields: j.fields, deleted: deletedRows(sources)}
	major, minor := j.version.Numbers()
	for _, output := range outputs {
		result.sidecarBytes, result.healed = append(result.sidecarBytes, output.SidecarBytes), append(result.healed, output.Healed...)
		result.NewFragments = append(result.NewFragments, &pb.Fragment{PhysicalRows: output.Rows, Files: []*pb.DataFile{{
			Path: output.Name, Size: uint64(output.Size), Fields: output.Fields, Columns: output.Columns,
			MajorVersion: major, MinorVersion: minor,
		}}})
	}
	slices.Sort(result.healed)
	result.healed = slices.Compact(result.healed)
	return result
}

func (j *job) finish(result *Result, inheritLineage func(*Result) error) (err error) {
	defer errs.Recover(&err)
	if read, written := liveRows(result.Fragments), liveRows(result.NewFragments); read != written {
		return errs.New(errs.Internal, "internal error: %d rows were rewritten as %d", read, written)
	} else if j.snapshot.HasStableRowIDs() {
		return inheritLineage(result)
	}
	return nil
}

func liveRows(fragments []*pb.Fragment) (rows uint64) {
	for _, fragment := range fragments {
		rows += fragment.PhysicalRows - fragment.DeletionFile.GetDeletedRows()
	}
	return rows
}
