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

func (p *part) checkColumn(v *view) error {
	if field := p.built.schema.Field(p.Fields[0]); !sameType(field, v.schema.Field(p.Fields[0])) {
		return table.Retryable("the column %q was dropped or changed its type after version %d", columnPath(field), p.DatasetVersion)
	}
	return nil
}

// rebase fits segments to a later version. One whose rows have moved is built again, and one whose column was
// rewritten in some fragments loses those. overtaken says whether either happened.
func (j *Job) rebase(ctx context.Context, v *view, parts []*part) (fitted []*part, overtaken bool, err error) {
	moves, claimed := j.movesUpTo(v), roaring.New()
	for _, p := range parts {
		if err := checkBuiltFiles(ctx, v, p.IndexMetadata, p.kind); err != nil && !p.isStaged() {
			return nil, false, err
		}
		now := &part{p.trimmed(v), p.built}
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
		fitted, overtaken = append(fitted, now), overtaken || now.entry != p.entry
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
func (j *Job) overtaken(ctx context.Context, v *view, p *part, wanted *roaring.Bitmap) (*part, error) {
	metadata, err := j.rebuild(ctx, v, string(p.Id.Uuid), p.entry, wanted, nil)
	if err != nil && errs.KindOf(err) == errs.IndexType && !p.isStaged() {
		err = table.Retryable("fragments of the segment %s were compacted after version %d, and %w", table.SegmentID(p.Id), p.DatasetVersion, err)
	}
	return &part{&entry{metadata, p.kind, wanted, wanted}, v}, err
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

// isStaged reports a segment from stock Lance that only stock's own commit would finish.
func (p *part) isStaged() bool {
	if p.kind == nil || p.kind.IsStaged == nil {
		return false
	}
	names := make([]string, len(p.Files))
	for i, file := range p.Files {
		names[i] = file.Path
	}
	return p.kind.IsStaged(names)
}
