package index

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Rewrite is one group of a compaction: the live rows of Old became the rows of New.
type Rewrite struct {
	// Mapping says which went where. Old parallels its sources, and New its outputs.
	Mapping rowmap.Mapping
	// Old rise by id, and have their row counts.
	Old []*pb.Fragment
	// New includes any that never reach the table, since all their rows have been deleted.
	New []*pb.Fragment
	// Emptied lists those of Old that left the table before the rewrite, with their last row.
	Emptied []uint32
	// HealedFields are the leaves that read differently in New, because Old was damaged.
	// The segments on them are built again.
	HealedFields []int32
}

// Followed is what Follow did to a draft.
type Followed struct {
	// Before and After pair each segment that changed with what it became. Merged ones are not among them.
	Before, After []*pb.IndexMetadata
	Lost          []LostCoverage
}

// Rewritten lists the remapped segments, for the transaction.
func (f *Followed) Rewritten() (rewritten []*pb.Transaction_Rewrite_RewrittenIndex) {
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
	Followed
	remapper
	draft  *table.Draft
	policy Policy
	// moves parallels rewrites, and sources is all that they take.
	moves   []move
	sources *roaring.Bitmap
	// emptied is the sources that no segment needs to cover.
	emptied *roaring.Bitmap
	// reused is the outputs of the deferred rewrites.
	reused *roaring.Bitmap

	remaps []*remap
	losers []loser
}

type loser struct {
	*entry
	obstacle string
}

// ErrBehind asks for a CatchUp before the rewrites are committed: a segment that they do not touch has yet to follow
// a deferred one. Were they to replace it, a writer that is extending it would see no conflict, and double its rows.
var ErrBehind = table.Retryable("other writers keep deferring the remap of indexes")

// Follow makes the indexes of a draft right, once its fragments have been swapped. Unless the policy defers,
// it also catches up with every deferred rewrite. A later call reuses what an earlier one wrote, where it can.
func (j *Job) Follow(ctx context.Context, draft *table.Draft, rewrites []Rewrite, policy Policy) (*Followed, error) {
	v, err := viewOfDraft(ctx, draft)
	if err != nil {
		return nil, err
	}
	f := &follower{
		remapper: remapper{job: j, view: v, rewrites: rewrites}, draft: draft, policy: policy, moves: movesOf(rewrites),
		sources: roaring.New(), emptied: roaring.New(), reused: v.reuse.Outputs(),
	}
	for i, rewrite := range rewrites {
		f.sources.Or(f.moves[i].from)
		f.emptied.AddMany(rewrite.Emptied)
	}
	if policy.Defer {
		if f.policy.Defer, err = f.canRecord(ctx); err != nil {
			return nil, err
		}
	}
	f.record = f.policy.Defer && f.sources.Intersects(f.reused)
	for _, name := range v.names(false) {
		if err := f.followIndex(ctx, v.named(name)); err != nil {
			return nil, err
		}
	}
	if err := f.run(ctx, f.remaps); err != nil {
		return nil, err
	}
	for _, r := range f.remaps {
		f.replace(r.entry, r.remapped)
	}
	for _, each := range f.losers {
		f.uncover(each)
	}
	return &f.Followed, f.updateReuse(ctx)
}

func (f *follower) followIndex(ctx context.Context, entries []*entry) error {
	var movable []*entry
	for _, e := range entries {
		if e.stored == nil {
			e.covered = roaring.Or(e.covered, f.sources)
			for _, m := range f.moves {
				e.covered.AndNot(m.to)
			}
		}
		touched := e.covered.Intersects(f.sources)
		if !touched && (f.policy.Defer || !f.isBehind(e)) {
			continue
		}
		obstacle, err := f.job.obstacle(ctx, f.view, e)
		isSpoiled := false
		if err == nil {
			isSpoiled, err = f.isSpoiled(ctx, e)
		}
		switch {
		case err != nil:
			return err
		case isSpoiled:
			f.losers = append(f.losers, loser{e, "it holds values of damaged files, and cannot be built again"})
		case obstacle == "":
			movable = append(movable, e)
		case touched && !f.policy.AllowLoss:
			return pinned(e, obstacle)
		default:
			f.losers = append(f.losers, loser{e, obstacle})
		}
	}
	parties, err := f.parties(ctx, movable)
	if err != nil {
		return err
	}
	for _, party := range parties {
		if err := f.followParty(ctx, party); err != nil {
			return err
		}
	}
	return nil
}

// isSpoiled says whether a segment indexed values that the rewrites heal, and we cannot build another.
func (f *follower) isSpoiled(ctx context.Context, e *entry) (bool, error) {
	for i, rewrite := range f.rewrites {
		if e.covered.Intersects(f.moves[i].from) && f.view.isOnAny(e, rewrite.HealedFields) {
			buildable, err := f.view.canMerge(ctx, []*entry{e})
			return !buildable, err
		}
	}
	return false, nil
}

// isBehind says whether a segment's files may hold addresses from before a deferred rewrite. Its bitmap cannot
// tell: stock's commits store bitmaps as translated, over files that are not. Remapping twice does no harm.
func (f *follower) isBehind(e *entry) bool {
	return e.covered.Intersects(f.reused) || e.stored != nil && !e.covered.Equals(e.stored)
}

// parties puts together the segments that are to be merged, because a rewrite has sources in each.
func (f *follower) parties(ctx context.Context, entries []*entry) (parties [][]*entry, _ error) {
	for _, e := range entries {
		parties = append(parties, []*entry{e})
	}
	for _, m := range f.moves {
		standing := roaring.AndNot(m.from, f.emptied)
		if !slices.ContainsFunc(entries, func(e *entry) bool { return splits(e.covered, standing) }) {
			continue
		}
		var joined []*entry
		parties = slices.DeleteFunc(parties, func(party []*entry) bool {
			touched := coveredBy(party).Intersects(standing)
			if touched {
				joined = append(joined, party...)
			}
			return touched
		})
		if err := f.job.checkMergeable(ctx, f.view, joined, standing); err != nil {
			return nil, err
		}
		parties = append(parties, joined)
	}
	return parties, nil
}

func (f *follower) followParty(ctx context.Context, party []*entry) error {
	e, covered := party[0], coveredBy(party)
	after, rebuild, whole, dropsRows := covered.Clone(), len(party) > 1, true, false
	for i, m := range f.moves {
		if !covered.Intersects(m.from) {
			continue
		}
		// An emptied source stays in the bitmap, where it hides its rows.
		if standing := roaring.AndNot(m.from, f.emptied); covered.Intersects(standing) {
			rebuild = rebuild || splits(covered, standing) || f.view.isOnAny(e, f.rewrites[i].HealedFields)
			after.AndNot(standing)
			after.Or(m.to)
		}
		whole = whole && contains(covered, m.from)
		dropsRows = dropsRows || rowmap.DropsRows(f.rewrites[i].Mapping)
	}
	switch {
	case rebuild:
		return f.merge(ctx, party, roaring.And(after, f.view.live))
	case !f.view.holdsAddresses(e):
		f.setCoverage(e, after)
		return nil
	case len(f.rewrites) > 0 && !covered.Intersects(f.sources):
		return ErrBehind
	case f.policy.Defer && whole: // readers follow a rewrite only for a segment that covers all its sources
		if deferrable, err := f.view.canDefer(ctx, e, dropsRows); deferrable || err != nil {
			f.record = true
			return err
		}
	}
	f.remaps = append(f.remaps, &remap{entry: e, wanted: roaring.And(after, f.view.live)})
	return nil
}

func (f *follower) merge(ctx context.Context, party []*entry, wanted *roaring.Bitmap) error {
	f.draft.RemoveSegments(metadataOf(party)...)
	if wanted.IsEmpty() && slices.ContainsFunc(f.draft.Indexes.Segments, func(each *pb.IndexMetadata) bool { return each.Name == party[0].Name }) {
		return nil
	}
	earlier, err := f.view.earlier(party, f.draft.Base, f.rewrites)
	if err != nil {
		return err
	}
	merged, err := f.job.rebuild(ctx, f.view, "merged"+f.key(party...), party[0], wanted, earlier)
	if err == nil {
		f.draft.AddSegments(merged)
	}
	return err
}

func (f *follower) replace(e *entry, changed *pb.IndexMetadata) {
	f.draft.ReplaceSegment(e.IndexMetadata, changed)
	f.Before, f.After = append(f.Before, e.IndexMetadata), append(f.After, changed)
}

func (f *follower) setCoverage(e *entry, covered *roaring.Bitmap) {
	if e.stored == nil || !covered.Equals(e.stored) {
		changed := proto.CloneOf(e.IndexMetadata)
		changed.FragmentBitmap = table.EncodeBitmap(covered)
		f.replace(e, changed)
	}
}

// uncover takes the rows that have moved, now or in a deferred rewrite, out of a segment that cannot follow them.
func (f *follower) uncover(e loser) {
	lost := e.covered.Clone()
	if e.stored != nil {
		lost.AndNot(e.stored)
		for _, step := range f.view.reuse.Steps {
			if e.DatasetVersion <= step.DatasetVersion {
				lost.Or(roaring.And(e.covered, table.Reuse{Steps: []*pb.FragmentReuse_Step{step}}.Outputs()))
			}
		}
	}
	kept := roaring.AndNot(e.covered, lost)
	// A source may stay in the bitmap, where it hides its rows, unless a reader would follow it.
	if f.record {
		kept.AndNot(f.sources)
	}
	f.setCoverage(e.entry, kept)
	for _, m := range f.moves {
		if e.covered.Intersects(m.from) {
			lost.Or(m.to)
		}
	}
	if lost.And(f.view.live); lost.IsEmpty() {
		return
	}
	if last := len(f.Lost) - 1; last >= 0 && f.Lost[last].Index == e.Name {
		lost.AddMany(f.Lost[last].FragmentIDs)
		f.Lost = f.Lost[:last]
	}
	f.Lost = append(f.Lost, LostCoverage{e.Name, lost.ToArray(), e.obstacle})
}
