package table

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

var errPending = errs.New(errs.Unsupported, "this index call is not available yet")

func (*Table) BackfillSegmentSeq(context.Context) (*Snapshot, int, error) { return nil, 0, errPending }
func (*Table) RepairSegmentSeq(context.Context) (*Snapshot, bool, error) {
	return nil, false, errPending
}
func (*Table) EnforceSegmentSeq(context.Context, bool) (*Snapshot, error) { return nil, errPending }
