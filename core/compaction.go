package core

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/compact"
)

// Metrics are stock Lance's four counts: fragments and files, removed and added.
type Metrics = compact.Metrics

// Progress says how many rows and tasks are done, of how many, and the bytes written.
type Progress = compact.Progress

// ProgressFunc is told of progress, from any goroutine but one call at a time. It must return quickly.
// A nil one is allowed.
type ProgressFunc = func(Progress)

// Fragment describes one fragment: its id, rows and data files.
type Fragment = compact.Fragment

// Decision says why a fragment is in a plan or not.
type Decision = compact.Decision

// Compact plans on d's version, executes every task and commits them together. With nothing to do, it
// writes nothing. If it fails or is cancelled, it removes its files.
func (d *Dataset) Compact(ctx context.Context, options CompactionOptions, progress ProgressFunc) (Metrics, error) {
	return Metrics{}, errPending
}

// PlanCompaction chooses the work on d's version. It reads no rows and writes nothing.
func (d *Dataset) PlanCompaction(ctx context.Context, options CompactionOptions) (*Plan, error) {
	return nil, errPending
}

// CommitCompaction publishes any subset of a plan's results, all or none. After an error of KindConflict
// their files are gone. Results carry the options of their plan, so options may be empty.
func (d *Dataset) CommitCompaction(ctx context.Context, results []*Result, options CompactionOptions) (Metrics, error) {
	return Metrics{}, errPending
}

// Plan is the work of one compaction. It is immutable, but for UnmarshalJSON.
type Plan struct{}

// ReadVersion returns the version that was planned on.
func (p *Plan) ReadVersion() uint64 { return 0 }

// Tasks returns the tasks, which can run in any order and on any machine.
func (p *Plan) Tasks() []*Task { return nil }

// Explain gives a decision for each fragment of the table, in order. A plan read from JSON has none.
func (p *Plan) Explain() []Decision { return nil }

// MarshalJSON writes an object with the keys format, tasks, read_version and options. Equal plans give equal bytes.
func (p *Plan) MarshalJSON() ([]byte, error) { return nil, errPending }

// UnmarshalJSON reads and checks what MarshalJSON wrote. Call it directly to get KindInvalid for bad syntax too.
func (p *Plan) UnmarshalJSON(data []byte) error { return errPending }

// Task is a run of fragments to rewrite together. It is immutable, but for UnmarshalJSON.
type Task struct{}

// ReadVersion returns the version that was planned on.
func (t *Task) ReadVersion() uint64 { return 0 }

// Fragments describes the fragments to rewrite.
func (t *Task) Fragments() []Fragment { return nil }

// Execute writes the task's new files and commits nothing. dataset may be at any version of the planned table.
func (t *Task) Execute(ctx context.Context, dataset *Dataset, progress ProgressFunc) (*Result, error) {
	return nil, errPending
}

// MarshalJSON writes an object with the keys format, task, read_version and options. Equal tasks give equal bytes.
func (t *Task) MarshalJSON() ([]byte, error) { return nil, errPending }

// UnmarshalJSON reads and checks what MarshalJSON wrote.
func (t *Task) UnmarshalJSON(data []byte) error { return errPending }

// Result names the uncommitted files of one task. It is immutable, but for UnmarshalJSON.
type Result struct{}

// ReadVersion returns the version that was planned on.
func (r *Result) ReadVersion() uint64 { return 0 }

// Metrics returns what committing this result alone would report.
func (r *Result) Metrics() Metrics { return Metrics{} }

// OriginalFragments describes the fragments that were rewritten.
func (r *Result) OriginalFragments() []Fragment { return nil }

// NewFragments describes the fragments that replace them.
func (r *Result) NewFragments() []Fragment { return nil }

// MarshalJSON writes an object with the keys format, metrics, new_fragments, read_version, original_fragments,
// row_addrs and options. Equal results give equal bytes.
func (r *Result) MarshalJSON() ([]byte, error) { return nil, errPending }

// UnmarshalJSON reads and checks what MarshalJSON wrote.
func (r *Result) UnmarshalJSON(data []byte) error { return errPending }
