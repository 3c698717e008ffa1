package index

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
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

// change is what some additions do to a version's segments.
type change struct {
	added, removed []*pb.IndexMetadata
	// purged pairs segments that stay with their copies without stale entries.
	purged [][2]*pb.IndexMetadata
}

// add commits some additions together, and finishes the job.
func (j *Job) add(ctx context.Context, readVersion uint64, additions ...addition) (*table.Snapshot, error) {
	return j.commit(ctx, table.Change{ReadVersion: readVersion, Check: j.noteMoves, Apply: func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
		v, err := viewOfDraft(ctx, draft)
		if err != nil {
			return nil, err
		}
		var c change
		for _, each := range additions {
			if err := j.resolve(ctx, v, each, &c); err != nil {
				return nil, err
			}
		}
		if len(c.added)+len(c.removed) == 0 {
			_, transaction := draft.Backfill()
			return transaction, nil
		}
		draft.RemoveSegments(c.removed...)
		draft.AddSegments(c.added...)
		for _, pair := range c.purged {
			draft.ReplaceSegment(pair[0], pair[1])
			c.removed, c.added = append(c.removed, pair[0]), append(c.added, pair[1])
		}
		return table.CreateIndex(c.added, c.removed), fenceAddresses(ctx, draft)
	}})
}

// resolve works out what an addition does to a version.
func (j *Job) resolve(ctx context.Context, v *view, a addition, c *change) error {
	existing := v.named(a.name)
	// Another process may have committed the very same segments.
	parts := slices.DeleteFunc(slices.Clone(a.parts), func(p *part) bool { return a.mode == modeAdd && v.holds(a.name, p.entry) })
	if len(parts) == 0 {
		if slices.ContainsFunc(existing, isTrained) {
			c.removed = append(c.removed, metadataOf(slices.DeleteFunc(existing, isTrained))...)
		}
		return nil
	}
	if err := v.checkAddition(a, parts, existing); err != nil {
		return err
	}
	parts, overtaken, err := j.rebase(ctx, v, parts)
	if err != nil {
		return err
	}
	var staying []*entry
	if a.mode != modeReplace {
		if staying, err = unreplaced(v, existing, entriesOf(parts)); err == nil {
			err = v.checkOneVariant(ctx, slices.Concat(staying, entriesOf(parts)))
		}
	}
	if err != nil && errs.KindOf(err) == errs.Invalid && (overtaken || a.mode == modeExtend) {
		return table.Retryable("%w", err)
	} else if err != nil {
		return err
	}
	if len(staying) > 0 || slices.ContainsFunc(entriesOf(parts), isTrained) {
		parts = slices.DeleteFunc(parts, func(p *part) bool { return p.isUntrained() })
	} else {
		parts = parts[:1]
	}
	if staying, parts, err = j.fitSegmentCount(ctx, v, staying, parts); err != nil {
		return err
	}
	c.removed = append(c.removed, metadataOf(slices.DeleteFunc(slices.Clone(existing), func(e *entry) bool { return slices.Contains(staying, e) }))...)
	return j.addWithoutStale(ctx, v, staying, parts, roaring.AndNot(coveredBy(entriesOf(parts)), coveredBy(existing)), c)
}

func isTrained(e *entry) bool { return !e.isUntrained() }

func (v *view) checkAddition(a addition, parts []*part, existing []*entry) error {
	for _, p := range parts {
		if other := v.withID(p.Id); other != nil {
			return errs.New(errs.Exists, "the segment %s already belongs to the index %q", table.SegmentID(p.Id), other.Name)
		}
		if err := p.checkColumn(v); err != nil {
			return err
		}
	}
	if err := checkName(a.name, v.schema.Field(parts[0].Fields[0]), existing, a.mode != modeNew); err != nil {
		return err
	}
	if a.mode == modeExtend && (len(existing) == 0 || existing[0].kind != parts[0].kind) {
		return table.Retryable("the index %q was dropped or replaced", a.name)
	}
	return nil
}

// fitSegmentCount merges the segments of an index if its oldest reader would search only one of them.
func (j *Job) fitSegmentCount(ctx context.Context, v *view, staying []*entry, parts []*part) ([]*entry, []*part, error) {
	all := slices.Concat(staying, entriesOf(parts))
	if len(all) < 2 || all[0].kind == nil {
		return staying, parts, nil
	}
	kind, name := all[0].kind, all[0].Name
	readers, err := v.readersOf(ctx, all)
	if err != nil || readers.Oldest >= kind.ManySegmentsFrom {
		return staying, parts, err
	}
	if readers.Oldest >= kind.SearchesManyFrom {
		j.warn(name, fmt.Sprintf("it has %d segments, which Lance %s can search but not optimize; optimize_indices here merges them", len(all), readers.Oldest))
		return staying, parts, nil
	}
	earlier, err := v.earlier(all, v.Snapshot, nil)
	if err != nil {
		return nil, nil, err
	}
	wanted := roaring.And(coveredBy(all), v.live)
	merged, err := j.rebuild(ctx, v, "single"+uuidsOf(all...), all[0], wanted, earlier)
	if err != nil && errs.KindOf(err) == errs.IndexType {
		err = errs.New(errs.Refused, "Lance %s would search only one of the index's %d segments, and %w", readers.Oldest, len(all), err)
	}
	return nil, []*part{{&entry{merged, kind, wanted, wanted}, v}}, err
}

// addWithoutStale adds some parts, by which their index gains some fragments.
func (j *Job) addWithoutStale(ctx context.Context, v *view, staying []*entry, parts []*part, gained *roaring.Bitmap, c *change) error {
	for _, e := range staying {
		if purged, err := j.purged(ctx, v, e, roaring.And(gained, v.live)); err != nil {
			return err
		} else if purged != e.IndexMetadata {
			c.purged = append(c.purged, [2]*pb.IndexMetadata{e.IndexMetadata, purged})
		}
	}
	indexed := roaring.And(coveredBy(slices.Concat(staying, entriesOf(parts))), v.live)
	for _, p := range parts {
		// A new segment is stale only about what has changed since it was built.
		suspects := p.built.changedIn(v, v.schema.Field(p.Fields[0]), roaring.And(indexed, p.built.live))
		if !v.holdsAddresses(p.entry) {
			suspects.Or(roaring.AndNot(indexed, p.built.live))
		}
		purged, err := j.purged(ctx, v, p.entry, suspects)
		if err != nil {
			return err
		}
		c.added = append(c.added, purged)
	}
	return nil
}

// unreplaced returns the segments that new ones do not make redundant.
func unreplaced(v *view, existing, added []*entry) (staying []*entry, _ error) {
	incoming := coveredBy(added)
	for _, e := range existing {
		switch serves := roaring.And(e.covered, v.live); {
		case contains(incoming, serves):
		case incoming.Intersects(serves):
			return nil, errs.New(errs.Invalid, "the new segments cover only part of the segment %s of the index %q: its fragment %d would be orphaned",
				table.SegmentID(e.Id), e.Name, roaring.AndNot(serves, incoming).Minimum())
		case !sameKind(e, added[0]):
			return nil, errs.New(errs.Invalid, "the index %q cannot change from type %s to %s, since the new segments lack its fragment %d",
				e.Name, segment.ShortName(e.Details.GetTypeUrl()), segment.ShortName(added[0].Details.TypeUrl), serves.Minimum())
		default:
			staying = append(staying, e)
		}
	}
	return staying, nil
}
