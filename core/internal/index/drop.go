package index

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Drop removes every segment of an index.
func Drop(ctx context.Context, snapshot *table.Snapshot, name string) (*table.Snapshot, error) {
	return snapshot.Table.Commit(ctx, table.Change{
		ReadVersion: snapshot.Version(),
		Apply: func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
			dropped := slices.DeleteFunc(slices.Clone(draft.Indexes.Segments), func(each *pb.IndexMetadata) bool { return each.Name != name })
			switch {
			case len(dropped) == 0:
				return nil, noIndex(name)
			case name == table.ReuseIndex:
				return nil, errs.New(errs.Refused, "the other indexes need %s to find their rows: remap them, which removes it", name)
			case table.IsSystemIndex(name):
				return nil, errs.New(errs.Refused, "%s belongs to the table's write-ahead log, and cannot be dropped", name)
			}
			draft.RemoveSegments(dropped...)
			return table.CreateIndex(nil, dropped), fenceAddresses(ctx, draft)
		},
	})
}
