package index

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// addition is some new segments for one index.
type addition struct {
	name  string
	parts []*part
	mode  mode
}

// mode says what becomes of the segments that the index has when the commit lands.
type mode uint8

const (
	// modeNew fails if there are any.
	modeNew mode = iota
	// modeReplace removes them all.
	modeReplace
	// modeAdd removes those that the new ones wholly cover, and fails if one is partly covered.
	modeAdd
	// modeExtend is modeAdd for an index that must still be there.
	modeExtend
)

// add commits some additions together, and finishes the job.
func (j *Job) add(ctx context.Context, readVersion uint64, additions ...addition) (*table.Snapshot, error) {
	return j.commit(ctx, table.Change{ReadVersion: readVersion, Check: j.noteMoves, Apply: func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
		v, err := newView(ctx, &draft.Snapshot)
		if err != nil {
			return nil, err
		}
		var added, removed []*pb.IndexMetadata
		for _, each := range additions {
			fresh, old, err := j.resolve(ctx, v, each)
			if err != nil {
				return nil, err
			}
			added, removed = append(added, metadataOf(fresh)...), append(removed, metadataOf(old)...)
		}
		if len(added) == 0 {
			_, transaction := draft.Backfill()
			return transaction, nil
		}
		draft.RemoveSegments(removed...)
		draft.AddSegments(added...)
		return table.CreateIndex(added, removed), nil
	}})
}

// resolve says which segments an addition adds to a version, and which it removes.
func (j *Job) resolve(ctx context.Context, v *view, a addition) (added, removed []*entry, err error) {
	// Another process may have committed the very same segments.
	parts := slices.DeleteFunc(slices.Clone(a.parts), func(p *part) bool { return a.mode == modeAdd && v.holds(a.name, p.entry) })
	if len(parts) == 0 {
		return nil, nil, nil
	}
	for _, p := range parts {
		if other := v.withID(p.Id); other != nil {
			return nil, nil, errs.New(errs.Exists, "the segment %s already belongs to the index %q", table.SegmentID(p.Id), other.Name)
		}
		if err := p.checkColumn(v); err != nil {
			return nil, nil, err
		}
	}
	existing := v.named(a.name)
	if err := checkName(a.name, v.schema.Field(parts[0].Fields[0]), existing, a.mode != modeNew); err != nil {
		return nil, nil, err
	}
	if a.mode == modeExtend && (len(existing) == 0 || existing[0].kind != parts[0].kind) {
		return nil, nil, table.Retryable("the index %q was dropped or replaced", a.name)
	}
	added, overtaken, err := j.rebase(ctx, v, parts)
	if err != nil || a.mode == modeReplace {
		return added, existing, err
	}
	if removed, err = replaced(v, existing, added); err == nil {
		staying := slices.DeleteFunc(slices.Clone(existing), func(e *entry) bool { return slices.Contains(removed, e) })
		err = v.checkOneVariant(ctx, append(staying, added...))
	}
	if err != nil && errs.KindOf(err) == errs.Invalid && (overtaken || a.mode == modeExtend) {
		err = table.Retryable("%w", err)
	}
	if err != nil {
		return nil, nil, err
	}
	return j.renewOutdated(ctx, v, existing, added, removed)
}

// replaced returns the segments that new ones make redundant.
func replaced(v *view, existing, added []*entry) (removed []*entry, _ error) {
	incoming := coveredBy(added)
	for _, e := range existing {
		switch serves := roaring.And(e.covered, v.live); {
		case contains(incoming, serves):
			removed = append(removed, e)
		case incoming.Intersects(serves):
			return nil, errs.New(errs.Invalid, "the new segments cover only part of the segment %s of the index %q: its fragment %d would be orphaned",
				table.SegmentID(e.Id), e.Name, roaring.AndNot(serves, incoming).Minimum())
		case !sameKind(e, added[0]):
			return nil, errs.New(errs.Invalid, "the index %q cannot change from type %s to %s, since the new segments lack its fragment %d",
				e.Name, shortName(e.Details.GetTypeUrl()), shortName(added[0].Details.TypeUrl), serves.Minimum())
		}
	}
	return removed, nil
}

func (p *part) checkColumn(v *view) error {
	if field := p.built.schema.Field(p.Fields[0]); !sameType(field, v.schema.Field(p.Fields[0])) {
		return table.Retryable("the column %q was dropped or changed its type after version %d", columnPath(field), p.DatasetVersion)
	}
	return nil
}

// rebase fits segments to a later version. One whose rows have moved is built again, and one whose column was
// rewritten in some fragments loses those. overtaken says whether either happened.
func (j *Job) rebase(ctx context.Context, v *view, parts []*part) (fitted []*entry, overtaken bool, err error) {
	moves, claimed := j.movesUpTo(v), roaring.New()
	for _, p := range parts {
		if err := checkBuiltFiles(ctx, v, p.IndexMetadata, p.kind); err != nil && !p.isStaged() {
			return nil, false, err
		}
		now := p.trimmed(v)
		if followed := spread(p.covered, moves); !followed.Equals(p.covered) || p.isStaged() {
			// A fragment that was made from the rows of several segments goes to the first.
			wanted := roaring.AndNot(roaring.And(followed, v.live), claimed)
			if wanted.IsEmpty() && len(fitted) > 0 {
				continue
			}
			if now, err = j.overtaken(ctx, v, p, wanted); err != nil {
				return nil, false, err
			}
		}
		claimed.Or(now.covered)
		fitted, overtaken = append(fitted, now), overtaken || now != p.entry
	}
	return fitted, overtaken, nil
}

// trimmed returns the segment without the fragments in which a later version has other values for its column.
func (p *part) trimmed(v *view) *entry {
	changed := p.built.changedIn(v, v.schema.Field(p.Fields[0]), p.covered)
	if changed.IsEmpty() {
		return p.entry
	}
	covered, metadata := roaring.AndNot(p.covered, changed), proto.CloneOf(p.IndexMetadata)
	metadata.FragmentBitmap = table.EncodeBitmap(covered)
	return &entry{metadata, p.kind, covered, covered}
}

// overtaken builds a segment again. Its addresses could be mapped only on trust: a transaction does not say
// that a rewrite kept the order of the rows.
func (j *Job) overtaken(ctx context.Context, v *view, p *part, wanted *roaring.Bitmap) (*entry, error) {
	metadata, err := j.rebuild(ctx, v, string(p.Id.Uuid), p.entry, wanted)
	if err != nil && errs.KindOf(err) == errs.IndexType && !p.isStaged() {
		err = table.Retryable("fragments of the segment %s were compacted after version %d, and %w", table.SegmentID(p.Id), p.DatasetVersion, err)
	}
	return &entry{metadata, p.kind, wanted, wanted}, err
}

func (j *Job) noteMoves(_ uint64, transaction *pb.Transaction) error {
	for _, group := range transaction.GetRewrite().GetGroups() {
		// The id 0 stands for one that the commit chose.
		if m := moveOf(group.OldFragments, group.NewFragments); !m.to.Contains(0) {
			j.moves = append(j.moves, m)
		}
	}
	return nil
}

// movesUpTo lists the rewrites that may have taken fragments of the new segments, oldest first.
// A fragment that is gone without a trace is as good as deleted.
func (j *Job) movesUpTo(v *view) []move {
	// Ids rise, so a rewrite's newest source is above those of the rewrites that fed it.
	moves := slices.DeleteFunc(slices.Concat(v.deferred, j.moves), func(m move) bool { return m.from.IsEmpty() })
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(a.from.Maximum(), b.from.Maximum()) })
	return moves
}

// spread returns the fragments that hold any of the rows of some others, after some moves.
func spread(fragments *roaring.Bitmap, moves []move) *roaring.Bitmap {
	fragments = fragments.Clone()
	for _, m := range moves {
		if fragments.Intersects(m.from) {
			fragments.AndNot(m.from)
			fragments.Or(m.to)
		}
	}
	return fragments
}
