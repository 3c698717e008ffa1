package compact

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Assignment is a task that a Coordinator has handed out. Drivers and workers only pass it on.
type Assignment struct {
	ID   int
	Task *Task
	// StartBy, unless it is zero, is the time after which a worker must not begin.
	StartBy time.Time
	// index is set if the work is a segment. Task then has no fragments.
	index *indexTask
}

// Outcome is what came of an assignment: a result, a segment or a conflict, or none if it came too late.
type Outcome struct {
	ID       int
	Result   *Result
	Index    *wireIndexOutput
	Conflict error
}

// Discard removes the files of an outcome that will never reach its run.
func (o *Outcome) Discard(ctx context.Context, current *table.Snapshot) error {
	switch {
	case o.Index != nil:
		return index.Discard(ctx, current.Table, o.Index.segments())
	case o.Result != nil:
		return Discard(ctx, current, []*Result{o.Result})
	}
	return nil
}

// Execute does the work on any version of the table. A repeated attempt ignores StartBy: if it gave up, it could
// finish ahead of the attempt that began in time, and be taken in its place.
func (a *Assignment) Execute(ctx context.Context, current *table.Snapshot, repeated bool, report func(work.Progress)) (*Outcome, error) {
	if !repeated && !a.StartBy.IsZero() && !time.Now().Before(a.StartBy) {
		return &Outcome{ID: a.ID}, nil
	} else if a.index != nil {
		written, err := a.executeIndexTask(ctx, current, report)
		if err != nil {
			return a.outcome(nil, err)
		}
		return &Outcome{ID: a.ID, Index: written}, nil
	}
	return a.outcome(a.Task.Execute(ctx, current, report))
}

func (a *Assignment) outcome(result *Result, err error) (*Outcome, error) {
	switch {
	case errors.Is(err, table.ErrRetryable):
		return &Outcome{ID: a.ID, Conflict: err}, nil
	case err != nil:
		return nil, err
	}
	return &Outcome{ID: a.ID, Result: result}, nil
}

type wireAssignment struct {
	wireTask
	ID      *int           `json:"id"`
	StartBy time.Time      `json:"start_by,omitzero"`
	Index   *wireIndexTask `json:"index,omitempty"`
}

// Encode writes the assignment as JSON.
func (a *Assignment) Encode() (_ []byte, err error) {
	wire := wireAssignment{wireTask: wireTask{a.Task.header(), a.Task.sources()}, ID: &a.ID, StartBy: a.StartBy.UTC()}
	if a.index != nil {
		if wire.Index, err = a.index.wire(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(wire)
}

// DecodeAssignment reads what Encode wrote.
func DecodeAssignment(data []byte) (*Assignment, error) {
	var wire wireAssignment
	return decode("task of a run", data, &wire, &wire.wireHeader, func() (*Assignment, error) {
		if wire.ID == nil {
			return nil, errors.New("id is missing")
		} else if work := wire.Index; work.isWhole() {
			task := &Task{ReadVersion: wire.ReadVersion, Options: wire.Options}
			return &Assignment{ID: *wire.ID, Task: task, index: &indexTask{wire: func() (*wireIndexTask, error) { return work, nil }}}, nil
		}
		task, err := wire.task(wire.Task)
		return &Assignment{ID: *wire.ID, Task: task, StartBy: wire.StartBy}, err
	})
}

type wireOutcome struct {
	Format   int              `json:"format"`
	ID       *int             `json:"id"`
	Result   json.RawMessage  `json:"result,omitempty"`
	Index    *wireIndexOutput `json:"index,omitempty"`
	Conflict string           `json:"conflict,omitempty"`
	Late     bool             `json:"late,omitempty"`
}

// Encode writes the outcome as JSON.
func (o *Outcome) Encode() (_ []byte, err error) {
	wire := wireOutcome{Format: wireFormat, ID: &o.ID}
	switch {
	case o.Conflict != nil:
		wire.Conflict = o.Conflict.Error()
	case o.Index != nil:
		wire.Index = o.Index
	case o.Result == nil:
		wire.Late = true
	default:
		if wire.Result, err = o.Result.Encode(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(wire)
}

// DecodeOutcome reads what Encode wrote.
func DecodeOutcome(data []byte) (*Outcome, error) {
	var wire wireOutcome
	switch err := json.Unmarshal(data, &wire); {
	case wire.Format > wireFormat:
		return nil, errs.New(errs.Unsupported, "the outcome has format %d: it needs a newer lancecompact", wire.Format)
	case err != nil:
		return nil, errs.New(errs.Invalid, "the JSON is not a lancecompact outcome: %w", err)
	case wire.Format != wireFormat || wire.ID == nil || wire.Result == nil && wire.Index == nil && wire.Conflict == "" && !wire.Late:
		return nil, errs.New(errs.Invalid, "the JSON is not a lancecompact outcome: format, id or result is missing")
	case wire.Conflict != "":
		return &Outcome{ID: *wire.ID, Conflict: errs.New(errs.Conflict, "%w", workerConflict(wire.Conflict))}, nil
	case wire.Late || wire.Index != nil:
		return &Outcome{ID: *wire.ID, Index: wire.Index}, nil
	}
	result, err := DecodeResult(wire.Result)
	return &Outcome{ID: *wire.ID, Result: result}, err
}

// workerConflict is a retryable conflict that has travelled as text.
type workerConflict string

func (c workerConflict) Error() string { return string(c) }
func (c workerConflict) Unwrap() error { return table.ErrRetryable }
