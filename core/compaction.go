package core

import (
	"cmp"
	"context"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Compact plans on d's version, executes the tasks and commits them: at the end, and at each CommitInterval.
// What another writer changes is planned again. With nothing to do, it commits nothing. If it fails or is cancelled,
// it removes the files that it has not committed, and returns the metrics of the rest beside the error.
func (d *Dataset) Compact(ctx context.Context, options CompactionOptions, progress ProgressFunc) (_ Metrics, err error) {
	defer errs.Recover(&err)
	release, err := d.leaseFor(ctx, options.internal())
	if err != nil {
		return Metrics{}, err
	}
	defer release()
	listener := &work.Listener{Progress: reporter(progress), Warn: d.warner(ctx)}
	committed, metrics, err := compact.Compact(ctx, d.snapshot.Load(), options.internal(), listener)
	d.advance(committed)
	return newMetrics(metrics), err
}

// PlanCompaction chooses the work on d's version. It reads no rows and writes nothing.
func (d *Dataset) PlanCompaction(ctx context.Context, options CompactionOptions) (_ *Plan, err error) {
	defer errs.Recover(&err)
	plan, err := compact.NewPlan(ctx, d.snapshot.Load(), options.internal())
	if err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings() {
		d.warner(ctx)(warning)
	}
	return &Plan{*plan}, nil
}

// CommitCompaction publishes any subset of a plan's results. Rows that were deleted since planning stay deleted.
// A result that another writer conflicts with is left out, loses its files, and has its sources listed in the metrics.
// If all are, that is an error of KindConflict. After any other error the results can be tried again.
// Repacks are committed after rewrites: if they fail, the metrics count the rewrites, which must not be tried again.
// Results carry the options of their plan, so options may be empty.
func (d *Dataset) CommitCompaction(ctx context.Context, results []*Result, options CompactionOptions) (_ Metrics, err error) {
	defer errs.Recover(&err)
	unwrapped, err := unwrap(results)
	if err != nil {
		return Metrics{}, err
	}
	if len(results) > 0 {
		planned := unwrapped[0].Options
		options.NumThreads, options.MemoryLimit = cmp.Or(options.NumThreads, planned.NumThreads), cmp.Or(options.MemoryLimit, planned.MemoryLimit)
		options.SkipAutoCleanup = cmp.Or(options.SkipAutoCleanup, planned.SkipAutoCleanup)
	}
	release, err := d.leaseFor(ctx, options.internal())
	if err != nil {
		return Metrics{}, err
	}
	defer release()
	committed, metrics, err := compact.Commit(ctx, d.snapshot.Load(), unwrapped, options.internal())
	d.advance(committed)
	if skip := options.SkipAutoCleanup; err == nil && metrics.Changed() && (skip == nil || !*skip) {
		d.autoCleanup(ctx, results[0].ReadVersion(), committed)
	}
	return newMetrics(metrics), err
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
func (p *Plan) Explain() []Decision { return convertAll(p.plan.Explain(), newDecision) }

// MarshalJSON writes an object with the keys format, tasks, read_version and options. Equal plans give equal bytes.
func (p *Plan) MarshalJSON() ([]byte, error) { return p.plan.Encode() }

// UnmarshalJSON reads and checks what MarshalJSON wrote. Call it directly to get KindInvalid for bad syntax too.
func (p *Plan) UnmarshalJSON(data []byte) error { return decodeInto(&p.plan, compact.DecodePlan, data) }

// Task is a run of fragments to rewrite together, or one whose columns are to be repacked. It is immutable, but for UnmarshalJSON.
type Task struct{ task compact.Task }

// ReadVersion returns the version that was planned on.
func (t *Task) ReadVersion() uint64 { return t.task.ReadVersion }

// Fragments describes the fragments to rewrite.
func (t *Task) Fragments() []Fragment { return newFragments(compact.Describe(t.task.Fragments)) }

// Execute writes the task's new files and commits nothing. dataset may be at any version of the planned table.
func (t *Task) Execute(ctx context.Context, dataset *Dataset, progress ProgressFunc) (_ *Result, err error) {
	defer errs.Recover(&err)
	if t.ReadVersion() == 0 || dataset == nil {
		return nil, errs.New(errs.Invalid, "the task is empty, or the dataset is nil")
	}
	task := t.task
	task.Options = new(*task.Options)
	release, err := dataset.leaseFor(ctx, task.Options)
	if err != nil {
		return nil, err
	}
	defer release()
	result, err := task.Execute(ctx, dataset.snapshot.Load(), reporter(progress))
	if err != nil {
		return nil, err
	}
	result.Options = t.task.Options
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
func (r *Result) Metrics() Metrics { return newMetrics(r.result.Metrics()) }

// OriginalFragments describes the fragments that were rewritten.
func (r *Result) OriginalFragments() []Fragment {
	return newFragments(compact.Describe(r.result.Fragments))
}

// NewFragments describes the fragments that replace them. A repack has none.
func (r *Result) NewFragments() []Fragment { return newFragments(r.result.Outputs()) }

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
