package index

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

var errPending = errs.New(errs.Unsupported, "this index call is not available yet")

type Job struct{}

func NewJob(*table.Snapshot, work.Resources, func(work.Progress)) *Job { return &Job{} }
func Describe(context.Context, *table.Snapshot) ([]Description, error) { return nil, errPending }
func Statistics(context.Context, *table.Snapshot, string) (map[string]any, error) {
	return nil, errPending
}
func Drop(context.Context, *table.Snapshot, string) (*table.Snapshot, error) { return nil, errPending }
func (*Job) CatchUp(context.Context) (*table.Snapshot, Report, error) {
	return nil, Report{}, errPending
}
func (*Job) Create(context.Context, Spec) (*table.Snapshot, error) { return nil, errPending }
func (*Job) Build(context.Context, Spec) (Segment, error)          { return Segment{}, errPending }
func (*Job) Merge(context.Context, []Segment) (Segment, error)     { return Segment{}, errPending }
func (*Job) Commit(context.Context, string, string, []Segment) (*table.Snapshot, error) {
	return nil, errPending
}
func (*Job) Optimize(context.Context, OptimizeOptions) (*table.Snapshot, Report, error) {
	return nil, Report{}, errPending
}
