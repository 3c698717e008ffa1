package core

import (
	"cmp"
	"context"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Metrics are stock Lance's four counts: fragments and files, removed and added. Beside them are
// LostCoverage, the indexes that serve fewer rows than before, and ConflictedFragmentIDs and TasksLeft, the work not done.
type Metrics = compact.Metrics

// Progress says how many rows and tasks are done, of how many, and the bytes written.
type Progress = work.Progress

// ProgressFunc is told of progress, from any goroutine but one call at a time. It must return quickly.
// A nil one is allowed.
type ProgressFunc = func(Progress)

// Fragment describes one fragment: its id, rows and data files.
type Fragment = compact.Fragment

// Decision says why a fragment is in a plan or not.
type Decision = compact.Decision

// Compact plans on d's version, executes the tasks and commits them: at the end, and at each CommitInterval.
// What another writer spoils is planned again. With nothing to do, it commits nothing. If it fails or is cancelled,
// it removes the files that it has not committed, and returns the metrics of the rest beside the error.
func (d *Dataset) Compact(ctx context.Context, options CompactionOptions, progress ProgressFunc) (_ Metrics, err error) {
	defer errs.Recover(&err)
	start := d.snapshot.Load()
	committed, metrics, err := compact.Compact(ctx, start, &options, progress)
	_ = d.advance(committed, nil)
	d.warnAll(ctx, compact.Warnings(metrics))
	if err == nil {
		d.afterCompaction(ctx, start.Version(), committed, metrics, options)
	}
	return metrics, err
}

func (d *Dataset) warnAll(ctx context.Context, warnings []string) {
	for _, warning := range warnings {
		d.warner(ctx)(warning)
	}
}

func (d *Dataset) afterCompaction(ctx context.Context, since uint64, committed *table.Snapshot, metrics Metrics, options CompactionOptions) {
	if skip := options.SkipAutoCleanup; metrics.Changed() && (skip == nil || !*skip) {
		d.autoCleanup(ctx, since, committed)
	}
}

// PlanCompaction chooses the work on d's version. It reads no rows and writes nothing.
func (d *Dataset) PlanCompaction(ctx context.Context, options CompactionOptions) (_ *Plan, err error) {
	defer errs.Recover(&err)
	plan, err := compact.NewPlan(ctx, d.snapshot.Load(), &options)
	if err != nil {
		return nil, err
	}
	d.warnAll(ctx, plan.Warnings())
	return &Plan{*plan}, nil
}

// CommitCompaction publishes any subset of a plan's results. Rows that were deleted since planning stay deleted.
// A result that another writer has spoiled is left out, loses its files, and has its sources listed in the metrics.
// If all are, that is an error of KindConflict. After any other error the results can be tried again.
// Repacks are committed after rewrites: if they fail, the metrics count the rewrites, which must not be tried again.
// Results carry the options of their plan, so options may be empty.
func (d *Dataset) CommitCompaction(ctx context.Context, results []*Result, options CompactionOptions) (_ Metrics, err error) {
	defer errs.Recover(&err)
	unwrapped, err := unwrap(results)
	if err != nil {
		return Metrics{}, err
	}
	committed, metrics, err := compact.Commit(ctx, d.snapshot.Load(), unwrapped, &options)
	if _ = d.advance(committed, nil); err == nil && len(results) > 0 {
		options.SkipAutoCleanup = cmp.Or(options.SkipAutoCleanup, unwrapped[0].Options.SkipAutoCleanup)
		d.afterCompaction(ctx, results[0].ReadVersion(), committed, metrics, options)
	}
	return metrics, err
}

// DiscardCompaction removes the files of results that nobody is committing, or ever will. It refuses results that
// were committed. If the table's history cannot show that they were not, the files stay for a cleanup.
func (d *Dataset) DiscardCompaction(ctx context.Context, results []*Result) (err error) {
	defer errs.Recover(&err)
	unwrapped, err := unwrap(results)
	if err != nil {
		return err
	}
	return compact.Discard(ctx, d.snapshot.Load(), unwrapped)
}

func unwrap(results []*Result) ([]*compact.Result, error) {
	unwrapped := make([]*compact.Result, len(results))
	for i, result := range results {
		if result == nil || result.ReadVersion() == 0 {
			return nil, errs.New(errs.Invalid, "result %d is empty", i)
		}
		unwrapped[i] = &result.result
	}
	return unwrapped, nil
}

// Plan is the work of one compaction. It is immutable, but for UnmarshalJSON.
type Plan struct{ plan compact.Plan }

// ReadVersion returns the version that was planned on.
func (p *Plan) ReadVersion() uint64 { return p.plan.ReadVersion }

// Tasks returns the tasks, which can run in any order and on any machine.
func (p *Plan) Tasks() []*Task {
	tasks := make([]*Task, len(p.plan.Tasks))
	for i, task := range p.plan.Tasks {
		tasks[i] = &Task{*task}
	}
	return tasks
}

// Explain gives a decision for each fragment of the table, in order. A plan read from JSON has none.
func (p *Plan) Explain() []Decision { return p.plan.Explain() }

// MarshalJSON writes an object with the keys format, tasks, read_version and options. Equal plans give equal bytes.
func (p *Plan) MarshalJSON() ([]byte, error) { return p.plan.Encode() }

// UnmarshalJSON reads and checks what MarshalJSON wrote. Call it directly to get KindInvalid for bad syntax too.
func (p *Plan) UnmarshalJSON(data []byte) error { return decodeInto(&p.plan, compact.DecodePlan, data) }

// Task is a run of fragments to rewrite together, or one whose columns are to be repacked. It is immutable, but for UnmarshalJSON.
type Task struct{ task compact.Task }

// ReadVersion returns the version that was planned on.
func (t *Task) ReadVersion() uint64 { return t.task.ReadVersion }

// Fragments describes the fragments to rewrite.
func (t *Task) Fragments() []Fragment { return compact.Describe(t.task.Fragments) }

// Execute writes the task's new files and commits nothing. dataset may be at any version of the planned table.
func (t *Task) Execute(ctx context.Context, dataset *Dataset, progress ProgressFunc) (_ *Result, err error) {
	defer errs.Recover(&err)
	if t.ReadVersion() == 0 || dataset == nil {
		return nil, errs.New(errs.Invalid, "the task is empty, or the dataset is nil")
	}
	result, err := t.task.Execute(ctx, dataset.snapshot.Load(), progress)
	if err != nil {
		return nil, err
	}
	return &Result{*result}, nil
}

// MarshalJSON writes an object with the keys format, task, read_version and options. Equal tasks give equal bytes.
func (t *Task) MarshalJSON() ([]byte, error) { return t.task.Encode() }

// UnmarshalJSON reads and checks what MarshalJSON wrote.
func (t *Task) UnmarshalJSON(data []byte) error { return decodeInto(&t.task, compact.DecodeTask, data) }

// Result names the uncommitted files of one task. It is immutable, but for UnmarshalJSON.
type Result struct{ result compact.Result }

// ReadVersion returns the version that was planned on.
func (r *Result) ReadVersion() uint64 { return r.result.ReadVersion }

// Metrics returns what committing this result alone would report.
func (r *Result) Metrics() Metrics { return r.result.Metrics() }

// OriginalFragments describes the fragments that were rewritten.
func (r *Result) OriginalFragments() []Fragment { return compact.Describe(r.result.Fragments) }

// NewFragments describes the fragments that replace them. A repack has none.
func (r *Result) NewFragments() []Fragment { return r.result.Outputs() }

// MarshalJSON writes an object with the keys format, metrics, new_fragments, read_version, original_fragments,
// row_addrs and options. Equal results give equal bytes.
func (r *Result) MarshalJSON() ([]byte, error) { return r.result.Encode() }

// UnmarshalJSON reads and checks what MarshalJSON wrote.
func (r *Result) UnmarshalJSON(data []byte) error {
	return decodeInto(&r.result, compact.DecodeResult, data)
}

func decodeInto[T any](into *T, decode func([]byte) (*T, error), data []byte) (err error) {
	defer errs.Recover(&err)
	decoded, err := decode(data)
	if err == nil {
		*into = *decoded
	}
	return err
}
