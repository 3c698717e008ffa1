package index

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// followsReuseFrom is the first release whose text, vector and BTREE indexes all follow the fragment reuse index.
const followsReuseFrom = release.V9

// canRecord says whether the rewrites may go into the reuse index at all. Readers apply that to every segment,
// and to its stale entries too.
func (f *follower) canRecord(ctx context.Context) (bool, error) {
	// The record only lists the rows that were carried over, and readers give them the new addresses in order.
	for _, rewrite := range f.rewrites {
		if _, keepsOrder := rewrite.Mapping.Ranked(); !keepsOrder {
			return false, nil
		}
	}
	for _, name := range f.view.names(false) {
		entries := f.view.named(name)
		if readers, err := f.view.readersOf(ctx, entries); err != nil || readers.Oldest < followsReuseFrom {
			return false, err
		}
		for _, e := range entries {
			if harmed, err := f.harmsStale(ctx, e, coveredBy(entries)); harmed || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// harmsStale says whether a record of the rewrites would drop stale entries that a segment cannot do without, or move
// them into a fragment that its index comes to cover.
func (f *follower) harmsStale(ctx context.Context, e *entry, indexed *roaring.Bitmap) (bool, error) {
	needsAll, err := f.view.needsEveryEntry(ctx, e)
	suspects := roaring.New()
	for i, m := range f.moves {
		if needsAll && rowmap.DropsRows(f.rewrites[i].Mapping) || splits(indexed, m.from) {
			suspects.Or(roaring.AndNot(m.from, e.covered))
		}
	}
	if err != nil || suspects.IsEmpty() || e.isUntrained() {
		return false, err
	}
	if obstacle, err := f.job.obstacle(ctx, f.view, e); obstacle != "" || err != nil {
		return false, err
	}
	named, err := f.job.namedFragments(ctx, f.view, e)
	return err == nil && named.Intersects(suspects), err
}

// needsEveryEntry reports a segment that readers break if they drop any of its entries.
func (v *view) needsEveryEntry(ctx context.Context, e *entry) (bool, error) {
	opened, err := v.open(e.IndexMetadata)
	if err != nil || e.kind == nil || e.kind.NeedsEveryEntry == nil || e.isUntrained() {
		return false, err
	}
	needs, err := e.kind.NeedsEveryEntry(ctx, opened)
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		return false, nil
	}
	return needs, inIndex(e.Name, err)
}

// canDefer says whether stock's readers could use a segment through the reuse index.
func (v *view) canDefer(ctx context.Context, e *entry, dropsRows bool) (bool, error) {
	if needsAll, err := v.needsEveryEntry(ctx, e); needsAll && dropsRows || err != nil {
		return false, err
	} else if e.kind.CanDefer == nil {
		return true, nil
	}
	readers, err := v.readersOf(ctx, v.named(e.Name))
	if err != nil {
		return false, err
	}
	opened, err := v.open(e.IndexMetadata)
	deferrable := false
	if err == nil {
		deferrable, err = e.kind.CanDefer(ctx, opened, readers)
	}
	return deferrable, inIndex(e.Name, err)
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
			Survivors: table.EncodeSurvivors(rewrite.Mapping.Sources()), OldFragments: members(rewrite.Old), NewFragments: members(rewrite.New),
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
