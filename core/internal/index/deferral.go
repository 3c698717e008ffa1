package index

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/vector"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// canDefer says whether stock's readers could use a segment through the reuse index.
func (v *view) canDefer(ctx context.Context, e *entry, dropsRows bool) (bool, error) {
	opened, err := v.open(e.IndexMetadata)
	deferrable := true
	switch {
	case err != nil:
	case e.kind == &vector.Type && dropsRows:
		// They drop deleted rows from an HNSW partition, and then its graph points at the wrong ones.
		var isGraph bool
		isGraph, err = vector.IsGraph(ctx, opened)
		deferrable = !isGraph
	case readsRows(e.kind):
		// Lance 4 finds nothing in zones that have moved. Its files are those that do not list their nulls.
		deferrable, err = listsNulls(ctx, opened)
	}
	return deferrable, inIndex(e.Name, err)
}

// listsNulls looks at the one file of a ZONEMAP or BLOOMFILTER segment.
func listsNulls(ctx context.Context, zoned *segment.Segment) (bool, error) {
	listed, err := zoned.Store.List(ctx, zoned.Path)
	if err != nil || len(listed) != 1 {
		return false, err
	}
	opened, err := zoned.Open(ctx, listed[0].Name)
	if err != nil {
		return false, err
	}
	defer opened.Close()
	_, found := opened.Schema.Metadata["null_bitmap"]
	return found, nil
}

// updateReuse extends the fragment reuse index, or removes it once every segment has caught up.
func (f *follower) updateReuse(ctx context.Context) error {
	if !f.policy.Defer {
		f.draft.RemoveSegments(f.view.reuse.Segment)
	}
	if !f.record {
		return nil
	}
	groups := make([]*pb.FragmentReuse_Group, len(f.rewrites))
	for i, rewrite := range f.rewrites {
		groups[i] = &pb.FragmentReuse_Group{
			Survivors: table.EncodeSurvivors(rewrite.Old, rewrite.Deleted), OldFragments: members(rewrite.Old), NewFragments: members(rewrite.New),
		}
	}
	return f.draft.DeferRemap(f.view.reuse, groups, func(folder, name string, data []byte) error {
		f.job.small = append(f.job.small, folder+"/"+name)
		return f.view.Table.Store.PutNew(ctx, folder+"/"+name, data)
	})
}

func members(fragments []*pb.Fragment) []*pb.FragmentReuse_Member {
	all := make([]*pb.FragmentReuse_Member, len(fragments))
	for i, fragment := range fragments {
		all[i] = &pb.FragmentReuse_Member{Id: fragment.Id, PhysicalRows: fragment.PhysicalRows, DeletedRows: fragment.DeletionFile.GetDeletedRows()}
	}
	return all
}

// CatchUp remaps every segment through the deferred rewrites, and removes the record of them, in one commit.
func (j *Job) CatchUp(ctx context.Context) (*table.Snapshot, Report, error) {
	var report Report
	committed, err := j.commit(ctx, table.Change{Apply: func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
		report = newReport()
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
