package follow

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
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
	for _, name := range f.view.Names(false) {
		entries := f.view.Named(name)
		if readers, err := f.view.ReadersOf(ctx, entries); err != nil || readers.Oldest < followsReuseFrom {
			return false, err
		}
		for _, e := range entries {
			if harmed, err := f.harmsStale(ctx, e, catalog.CoveredBy(entries)); harmed || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// harmsStale says whether a record of the rewrites would drop stale entries that a segment cannot do without, or move
// them into a fragment that its index comes to cover, now or later.
func (f *follower) harmsStale(ctx context.Context, e *catalog.Entry, indexed *roaring.Bitmap) (bool, error) {
	needsAll, err := needsEveryEntry(ctx, f.view, e)
	suspects := roaring.New()
	for i, m := range f.moves {
		if needsAll && rowmap.DropsRows(f.rewrites[i].Mapping) || splits(indexed, m.From) {
			suspects.Or(roaring.AndNot(m.From, e.Covered))
		}
		// Stock Lance revives such entries when it extends the index. Only a fragment with a column rewritten is worth the reading.
		for _, source := range f.rewrites[i].Old {
			if len(source.Files) > 1 && !e.Covered.Contains(uint32(source.Id)) {
				suspects.Add(uint32(source.Id))
			}
		}
	}
	if err != nil || suspects.IsEmpty() || e.IsUntrained() {
		return false, err
	}
	if obstacle, err := f.job.obstacle(ctx, f.view, e); obstacle != "" || f.job.needsRebuild(e) || err != nil {
		return false, err
	}
	named, err := f.job.stale.NamedFragments(ctx, f.view, e)
	return err == nil && named.Intersects(suspects), err
}

// needsEveryEntry reports a segment that readers break if they drop any of its entries.
func needsEveryEntry(ctx context.Context, v *catalog.View, e *catalog.Entry) (bool, error) {
	opened, err := v.Open(e.IndexMetadata)
	if err != nil || e.Type == nil || e.Type.NeedsEveryEntry == nil || e.IsUntrained() {
		return false, err
	}
	needs, err := e.Type.NeedsEveryEntry(ctx, opened)
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		return false, nil
	}
	return needs, catalog.InIndex(e.Name, err)
}

// canDefer says whether stock's readers could use a segment through the reuse index.
func canDefer(ctx context.Context, v *catalog.View, e *catalog.Entry, dropsRows bool) (bool, error) {
	if needsAll, err := needsEveryEntry(ctx, v, e); needsAll && dropsRows || err != nil {
		return false, err
	} else if e.Type.CanDefer == nil {
		return true, nil
	}
	readers, err := v.ReadersOf(ctx, v.Named(e.Name))
	if err != nil {
		return false, err
	}
	opened, err := v.Open(e.IndexMetadata)
	deferrable := false
	if err == nil {
		deferrable, err = e.Type.CanDefer(ctx, opened, readers)
	}
	return deferrable, catalog.InIndex(e.Name, err)
}

// updateReuse extends the fragment reuse index, or removes it once every segment has caught up.
func (f *follower) updateReuse(ctx context.Context) error {
	if !f.policy.Defer {
		f.draft.RemoveSegments(f.view.ReuseIndex.Segment)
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
	return f.draft.DeferRemap(f.view.ReuseIndex, groups, func(folder, name string, data []byte) error {
		return f.job.writer.PutFile(ctx, folder, name, data)
	})
}

func members(fragments []*pb.Fragment) []*pb.FragmentReuse_Member {
	all := make([]*pb.FragmentReuse_Member, len(fragments))
	for i, fragment := range fragments {
		all[i] = &pb.FragmentReuse_Member{Id: fragment.Id, PhysicalRows: fragment.PhysicalRows, DeletedRows: fragment.DeletionFile.GetDeletedRows()}
	}
	return all
}
