package follow

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// CatchUp remaps every segment through the deferred rewrites, and removes the record of them, in one commit.
func (j *Job) CatchUp(ctx context.Context) (*table.Snapshot, index.Report, error) {
	var report index.Report
	committed, err := j.writer.Publish(ctx, table.Change{Apply: func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
		report = index.NewReport()
		at := slices.IndexFunc(draft.Indexes.Segments, func(each *pb.IndexMetadata) bool { return each.Name == table.ReuseIndex })
		if at < 0 {
			return nil, nil
		}
		reuse := draft.Indexes.Segments[at]
		followed, err := j.Follow(ctx, draft, nil, Policy{})
		if err != nil {
			return nil, err
		}
		for i, after := range followed.After {
			if !proto.Equal(after.Id, followed.Before[i].Id) {
				report.Changed = slices.Compact(append(report.Changed, after.Name))
			}
		}
		report.LostCoverage = append(report.LostCoverage, followed.Lost...)
		return table.CreateIndex(followed.After, append(followed.Before, reuse)), nil
	}})
	return committed, report, err
}
