// Package follow keeps indexes right through a compaction. It constrains the plan, finds the rewrites that an index
// could not follow, and then remaps, merges or defers each segment in the commit that swaps the fragments.
package follow

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Changes is what Follow did to a draft.
type Changes struct {
	// Before and After pair each segment that changed with what it became. Merged ones are not among them.
	Before, After []*pb.IndexMetadata
	Lost          []index.LostCoverage
}

// Rewritten lists the remapped segments, for the transaction.
func (f *Changes) Rewritten() (rewritten []*pb.Transaction_Rewrite_RewrittenIndex) {
	for i, after := range f.After {
		if !proto.Equal(f.Before[i].Id, after.Id) {
			rewritten = append(rewritten, &pb.Transaction_Rewrite_RewrittenIndex{
				OldId: f.Before[i].Id, NewId: after.Id, Details: after.Details, IndexVersion: uint32(after.GetIndexVersion()), Files: after.Files,
			})
		}
	}
	return rewritten
}

// follower brings a draft's segments in line with its rewrites.
type follower struct {
	Changes
	job      *Job
	view     *catalog.View
	rewrites []catalog.Rewrite
	draft    *table.Draft
	policy   Policy
	// record says that the rewrites go into the fragment reuse index.
	record bool
	// moves parallels rewrites, and sources is all that they take.
	moves   []catalog.Move
	sources *roaring.Bitmap
	// emptied is the sources that no segment needs to cover.
	emptied *roaring.Bitmap
	// reused is the outputs of the deferred rewrites.
	reused *roaring.Bitmap

	merges  []*merge
	remaps  []*writer.Remap
	blocked []blockedSegment
}

// merge is some segments of one index that a new one stands in for.
type merge struct {
	group  []*catalog.Entry
	wanted *roaring.Bitmap
	built  *pb.IndexMetadata
}

// blockedSegment is one that cannot follow its rows, and why.
type blockedSegment struct {
	*catalog.Entry
	obstacle string
}

// ErrBehind asks for a CatchUp before the rewrites are committed: a segment that they do not touch has yet to follow
// a deferred one. Were they to replace it, a writer that is extending it would see no conflict, and double its rows.
var ErrBehind = table.Retryable("other writers keep deferring the remap of indexes")

// Follow makes the indexes of a draft right, once its fragments have been swapped. Unless the policy defers,
// it also catches up with every deferred rewrite. A later call reuses what an earlier one wrote, where it can.
func (j *Job) Follow(ctx context.Context, draft *table.Draft, rewrites []catalog.Rewrite, policy Policy) (*Changes, error) {
	v, err := catalog.OfDraft(ctx, draft)
	if err != nil {
		return nil, err
	}
	f := &follower{
		job: j, view: v, rewrites: rewrites, draft: draft, policy: policy, moves: catalog.MovesOf(rewrites),
		sources: roaring.New(), emptied: roaring.New(), reused: v.ReuseIndex.Outputs(),
	}
	for i, rewrite := range rewrites {
		f.sources.Or(f.moves[i].From)
		f.emptied.AddMany(rewrite.Emptied)
	}
	if policy.Defer {
		if f.policy.Defer, err = f.canRecord(ctx); err != nil {
			return nil, err
		}
	}
	f.record = f.policy.Defer && f.sources.Intersects(f.reused)
	for _, name := range v.Names(false) {
		if err := f.followIndex(ctx, v.Named(name)); err != nil {
			return nil, err
		}
	}
	if err := f.writeMerges(ctx); err != nil {
		return nil, err
	}
	if err := j.writer.Remap(ctx, v, rewrites, f.record, f.remaps...); err != nil {
		return nil, err
	}
	for _, r := range f.remaps {
		f.replace(r.Entry, r.Remapped)
	}
	for _, each := range f.blocked {
		f.uncover(each)
	}
	return &f.Changes, f.updateReuse(ctx)
}

func (f *follower) followIndex(ctx context.Context, entries []*catalog.Entry) error {
	var movable []*catalog.Entry
	for _, e := range entries {
		if e.Stored == nil {
			e.Covered = roaring.Or(e.Covered, f.sources)
			for _, m := range f.moves {
				e.Covered.AndNot(m.To)
			}
		}
		touched := e.Covered.Intersects(f.sources)
		if !touched && (f.policy.Defer || !f.isBehind(e)) {
			continue
		}
		obstacle, err := f.job.obstacle(ctx, f.view, e)
		isDamaged := false
		if err == nil {
			isDamaged, err = f.keepsDamage(ctx, e)
		}
		switch {
		case err != nil:
			return err
		case isDamaged:
			f.blocked = append(f.blocked, blockedSegment{e, "it holds values of damaged files, and cannot be built again"})
		case obstacle == "":
			movable = append(movable, e)
		case touched && !f.policy.AllowLoss:
			return pinned(e, obstacle)
		default:
			f.blocked = append(f.blocked, blockedSegment{e, obstacle})
		}
	}
	groups, err := f.mergeGroups(ctx, movable)
	if err != nil {
		return err
	}
	for _, group := range groups {
		if err := f.followGroup(ctx, group); err != nil {
			return err
		}
	}
	return nil
}

// keepsDamage says whether a segment indexed values that the rewrites heal, and we cannot build another.
func (f *follower) keepsDamage(ctx context.Context, e *catalog.Entry) (bool, error) {
	for i, rewrite := range f.rewrites {
		if e.Covered.Intersects(f.moves[i].From) && f.view.IsOnAny(e, rewrite.HealedFields) {
			buildable, err := writer.TakesAnyRows(ctx, f.view, e)
			return !buildable, err
		}
	}
	return false, nil
}

// isBehind says whether a segment's files may hold addresses from before a deferred rewrite. Its bitmap cannot
// tell: stock's commits store bitmaps as translated, over files that are not. Remapping twice does no harm.
func (f *follower) isBehind(e *catalog.Entry) bool {
	return e.Covered.Intersects(f.reused) || e.Stored != nil && !e.Covered.Equals(e.Stored)
}

// mergeGroups puts together the segments that are to be merged, because a rewrite has sources in each.
func (f *follower) mergeGroups(ctx context.Context, entries []*catalog.Entry) (groups [][]*catalog.Entry, _ error) {
	for _, e := range entries {
		groups = append(groups, []*catalog.Entry{e})
	}
	for _, m := range f.moves {
		remaining := roaring.AndNot(m.From, f.emptied)
		if !slices.ContainsFunc(entries, func(e *catalog.Entry) bool { return splits(e.Covered, remaining) }) {
			continue
		}
		var joined []*catalog.Entry
		groups = slices.DeleteFunc(groups, func(group []*catalog.Entry) bool {
			touched := catalog.CoveredBy(group).Intersects(remaining)
			if touched {
				joined = append(joined, group...)
			}
			return touched
		})
		if err := f.job.checkMergeable(ctx, f.view, joined, remaining); err != nil {
			return nil, err
		}
		groups = append(groups, joined)
	}
	return groups, nil
}

func (f *follower) followGroup(ctx context.Context, group []*catalog.Entry) error {
	e, covered := group[0], catalog.CoveredBy(group)
	after, rebuild, whole, dropsRows := covered.Clone(), len(group) > 1, true, false
	for i, m := range f.moves {
		if !covered.Intersects(m.From) {
			continue
		}
		// An emptied source stays in the bitmap, where it hides its rows.
		if remaining := roaring.AndNot(m.From, f.emptied); covered.Intersects(remaining) {
			rebuild = rebuild || splits(covered, remaining) || f.view.IsOnAny(e, f.rewrites[i].HealedFields)
			after.AndNot(remaining)
			after.Or(m.To)
		}
		whole = whole && catalog.Contains(covered, m.From)
		dropsRows = dropsRows || rowmap.DropsRows(f.rewrites[i].Mapping)
	}
	switch {
	case rebuild:
		f.addMerge(group, roaring.And(after, f.view.Live))
		return nil
	case !f.view.HoldsAddresses(e):
		f.setCoverage(e, after)
		return nil
	case len(f.rewrites) > 0 && !covered.Intersects(f.sources):
		return ErrBehind
	case f.job.needsRebuild(e):
		f.addMerge(group, roaring.And(after, f.view.Live))
		return nil
	case f.policy.Defer && whole: // readers follow a rewrite only for a segment that covers all its sources
		if deferrable, err := canDefer(ctx, f.view, e, dropsRows); deferrable || err != nil {
			f.record = true
			return err
		}
	}
	f.remaps = append(f.remaps, &writer.Remap{Entry: e, Wanted: roaring.And(after, f.view.Live)})
	return nil
}

// addMerge builds no empty segment, unless it is all that keeps its index in the table.
func (f *follower) addMerge(group []*catalog.Entry, wanted *roaring.Bitmap) {
	f.draft.RemoveSegments(catalog.MetadataOf(group)...)
	hasOther := slices.ContainsFunc(f.draft.Indexes.Segments, func(each *pb.IndexMetadata) bool { return each.Name == group[0].Name }) ||
		slices.ContainsFunc(f.merges, func(each *merge) bool { return each.group[0].Name == group[0].Name })
	if !wanted.IsEmpty() || !hasOther {
		f.merges = append(f.merges, &merge{group: group, wanted: wanted})
	}
}

func (f *follower) writeMerges(ctx context.Context) error {
	var rows uint64
	for _, m := range f.merges {
		rows = max(rows, f.view.RecordedRows(m.wanted))
	}
	w := f.job.writer
	err := work.InParallel(ctx, len(f.merges), w.BuildsAtOnce(rows), func(ctx context.Context, i int) (err error) {
		m := f.merges[i]
		m.built, err = w.Merge(ctx, f.view, f.rewrites, m.group, m.wanted)
		return err
	})
	for i := 0; i < len(f.merges) && err == nil; i++ {
		// For one that was delegated, the remaps end this attempt, once they have been delegated too.
		if built := f.merges[i].built; built != nil {
			f.draft.AddSegments(built)
		}
	}
	return err
}

func (f *follower) replace(e *catalog.Entry, changed *pb.IndexMetadata) {
	f.draft.ReplaceSegment(e.IndexMetadata, changed)
	f.Before, f.After = append(f.Before, e.IndexMetadata), append(f.After, changed)
}

func (f *follower) setCoverage(e *catalog.Entry, covered *roaring.Bitmap) {
	if e.Stored == nil || !covered.Equals(e.Stored) {
		changed := proto.CloneOf(e.IndexMetadata)
		changed.FragmentBitmap = table.EncodeBitmap(covered)
		f.replace(e, changed)
	}
}

// uncover takes the rows that have moved, now or in a deferred rewrite, out of a segment that cannot follow them.
func (f *follower) uncover(e blockedSegment) {
	lost := e.Covered.Clone()
	if e.Stored != nil {
		lost.AndNot(e.Stored)
		for _, step := range f.view.ReuseIndex.Steps {
			if e.DatasetVersion <= step.DatasetVersion {
				lost.Or(roaring.And(e.Covered, table.Reuse{Steps: []*pb.FragmentReuse_Step{step}}.Outputs()))
			}
		}
	}
	kept := roaring.AndNot(e.Covered, lost)
	// A source may stay in the bitmap, where it hides its rows, unless a reader would follow it.
	if f.record {
		kept.AndNot(f.sources)
	}
	f.setCoverage(e.Entry, kept)
	for _, m := range f.moves {
		if e.Covered.Intersects(m.From) {
			lost.Or(m.To)
		}
	}
	if lost.And(f.view.Live); lost.IsEmpty() {
		return
	}
	if last := len(f.Lost) - 1; last >= 0 && f.Lost[last].Index == e.Name {
		lost.AddMany(f.Lost[last].FragmentIDs)
		f.Lost = f.Lost[:last]
	}
	f.Lost = append(f.Lost, index.LostCoverage{Index: e.Name, FragmentIDs: lost.ToArray(), Reason: e.obstacle})
}
