package index

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func (p *part) checkColumn(v *catalog.View) error {
	if field := p.built.Schema.Field(p.Fields[0]); !sameType(field, v.Schema.Field(p.Fields[0])) {
		return table.Retryable("the column %q was dropped or changed its type after version %d", columnPath(field), p.DatasetVersion)
	}
	return nil
}

// rebase fits segments to a later version. One whose rows have moved is built again, and one whose column was
// rewritten in some fragments loses those. isOutdated says whether either happened.
func (j *Job) rebase(ctx context.Context, v *catalog.View, parts []*part) (fitted []*part, isOutdated bool, err error) {
	moves, claimed := j.movesUpTo(v), roaring.New()
	for _, p := range parts {
		if err := writer.CheckBuiltFiles(ctx, v, p.IndexMetadata, p.Type); err != nil && !p.isStaged() {
			return nil, false, err
		}
		now := &part{p.trimmed(v), p.built}
		if followed := catalog.Destinations(p.Covered, moves); !followed.Equals(p.Covered) || p.isStaged() {
			// A fragment that was made from the rows of several segments goes to the first.
			wanted := roaring.AndNot(roaring.And(followed, v.Live), claimed)
			if wanted.IsEmpty() && len(fitted) > 0 {
				continue
			}
			if now, err = j.buildAgain(ctx, v, p, wanted); err != nil {
				return nil, false, err
			}
		}
		claimed.Or(now.Covered)
		fitted, isOutdated = append(fitted, now), isOutdated || now.Entry != p.Entry
	}
	return fitted, isOutdated, nil
}

// trimmed returns the segment without the fragments in which a later version has other values for its column.
func (p *part) trimmed(v *catalog.View) *catalog.Entry {
	changed := p.built.ChangedIn(v, v.Schema.Field(p.Fields[0]), p.Covered)
	if changed.IsEmpty() {
		return p.Entry
	}
	covered, metadata := roaring.AndNot(p.Covered, changed), proto.CloneOf(p.IndexMetadata)
	metadata.FragmentBitmap = table.EncodeBitmap(covered)
	return catalog.NewEntry(metadata, p.Type, covered)
}

// buildAgain builds a segment again. Its addresses could be mapped only on trust: a transaction does not say
// that a rewrite kept the order of the rows.
func (j *Job) buildAgain(ctx context.Context, v *catalog.View, p *part, wanted *roaring.Bitmap) (*part, error) {
	metadata, err := j.Rebuild(ctx, v, string(p.Id.Uuid), p.Entry, wanted, nil)
	if err != nil && errs.KindOf(err) == errs.IndexType && !p.isStaged() {
		err = table.Retryable("fragments of the segment %s were compacted after version %d, and %w", table.SegmentID(p.Id), p.DatasetVersion, err)
	}
	return &part{catalog.NewEntry(metadata, p.Type, wanted), v}, err
}

func (j *Job) noteMoves(_ uint64, transaction *pb.Transaction) error {
	for _, group := range transaction.GetRewrite().GetGroups() {
		// The id 0 stands for one that the commit chose.
		if m := catalog.MoveOf(group.OldFragments, group.NewFragments); !m.To.Contains(0) {
			j.moves = append(j.moves, m)
		}
	}
	return nil
}

// movesUpTo lists the rewrites that may have taken fragments of the new segments, oldest first.
// A fragment that is gone without a trace is as good as deleted.
func (j *Job) movesUpTo(v *catalog.View) []catalog.Move {
	// Ids rise, so a rewrite's newest source is above those of the rewrites that fed it.
	moves := slices.DeleteFunc(slices.Concat(v.Deferred, j.moves), func(m catalog.Move) bool { return m.From.IsEmpty() })
	slices.SortStableFunc(moves, func(a, b catalog.Move) int { return cmp.Compare(a.From.Maximum(), b.From.Maximum()) })
	return moves
}

// isStaged reports a segment from stock Lance that only stock's own commit would finish.
func (p *part) isStaged() bool {
	if p.Type == nil || p.Type.IsStaged == nil {
		return false
	}
	names := make([]string, len(p.Files))
	for i, file := range p.Files {
		names[i] = file.Path
	}
	return p.Type.IsStaged(names)
}
