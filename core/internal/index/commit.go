package index

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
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
	return j.Publish(ctx, table.Change{ReadVersion: readVersion, Check: j.noteMoves, Apply: func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
		v, err := catalog.OfDraft(ctx, draft)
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
func (j *Job) resolve(ctx context.Context, v *catalog.View, a addition, c *change) error {
	existing := v.Named(a.name)
	// Another process may have committed the very same segments.
	parts := slices.DeleteFunc(slices.Clone(a.parts), func(p *part) bool { return a.mode == modeAdd && hasSegment(v, a.name, p.Entry) })
	if len(parts) == 0 {
		if slices.ContainsFunc(existing, (*catalog.Entry).IsTrained) {
			c.removed = append(c.removed, catalog.MetadataOf(slices.DeleteFunc(existing, (*catalog.Entry).IsTrained))...)
		}
		return nil
	}
	if err := checkAddition(v, a, parts, existing); err != nil {
		return err
	}
	parts, isOutdated, err := j.rebase(ctx, v, parts)
	if err != nil {
		return err
	}
	var staying []*catalog.Entry
	if a.mode != modeReplace {
		if staying, err = unreplaced(v, existing, entriesOf(parts)); err == nil {
			err = checkOneVariant(ctx, v, slices.Concat(staying, entriesOf(parts)))
		}
	}
	if err != nil && errs.KindOf(err) == errs.Invalid && (isOutdated || a.mode == modeExtend) {
		return table.Retryable("%w", err)
	} else if err != nil {
		return err
	}
	if len(staying) > 0 || slices.ContainsFunc(entriesOf(parts), (*catalog.Entry).IsTrained) {
		parts = slices.DeleteFunc(parts, func(p *part) bool { return p.IsUntrained() })
	} else {
		parts = parts[:1]
	}
	if staying, parts, err = j.fitSegmentCount(ctx, v, staying, parts); err != nil {
		return err
	}
	c.removed = append(c.removed, catalog.MetadataOf(slices.DeleteFunc(slices.Clone(existing), func(e *catalog.Entry) bool { return slices.Contains(staying, e) }))...)
	return j.addWithoutStale(ctx, v, staying, parts, roaring.AndNot(catalog.CoveredBy(entriesOf(parts)), catalog.CoveredBy(existing)), c)
}

func checkAddition(v *catalog.View, a addition, parts []*part, existing []*catalog.Entry) error {
	for _, p := range parts {
		if other := v.WithID(p.Id); other != nil {
			return errs.New(errs.Exists, "the segment %s already belongs to the index %q", table.SegmentID(p.Id), other.Name)
		}
		if err := p.checkColumn(v); err != nil {
			return err
		}
	}
	if err := checkName(a.name, v.Schema.Field(parts[0].Fields[0]), existing, a.mode != modeNew); err != nil {
		return err
	}
	if a.mode == modeExtend && (len(existing) == 0 || existing[0].Type != parts[0].Type) {
		return table.Retryable("the index %q was dropped or replaced", a.name)
	}
	return nil
}

// fitSegmentCount merges the segments of an index if its oldest reader would search only one of them.
func (j *Job) fitSegmentCount(ctx context.Context, v *catalog.View, staying []*catalog.Entry, parts []*part) ([]*catalog.Entry, []*part, error) {
	all := slices.Concat(staying, entriesOf(parts))
	if len(all) < 2 || all[0].Type == nil {
		return staying, parts, nil
	}
	kind, name := all[0].Type, all[0].Name
	readers, err := v.ReadersOf(ctx, all)
	if err != nil || readers.Oldest >= kind.ManySegmentsFrom {
		return staying, parts, err
	}
	if readers.Oldest >= kind.SearchesManyFrom {
		j.WarnOnce(name, fmt.Sprintf("it has %d segments, which Lance %s can search but not optimize; optimize_indices here merges them", len(all), readers.Oldest))
		return staying, parts, nil
	}
	inputs, err := j.MergeInputs(v, all, v.Snapshot, nil)
	if err != nil {
		return nil, nil, err
	}
	wanted := roaring.And(catalog.CoveredBy(all), v.Live)
	merged, err := j.Rebuild(ctx, v, "single"+catalog.UUIDs(all...), all[0], wanted, inputs)
	if err != nil && errs.KindOf(err) == errs.IndexType {
		err = errs.New(errs.Refused, "Lance %s would search only one of the index's %d segments, and %w", readers.Oldest, len(all), err)
	}
	return nil, []*part{{catalog.NewEntry(merged, kind, wanted), v}}, err
}

// addWithoutStale adds some parts, by which their index gains some fragments.
func (j *Job) addWithoutStale(ctx context.Context, v *catalog.View, staying []*catalog.Entry, parts []*part, gained *roaring.Bitmap, c *change) error {
	for _, e := range staying {
		if purged, err := j.purged(ctx, v, e, roaring.And(gained, v.Live)); err != nil {
			return err
		} else if purged != e.IndexMetadata {
			c.purged = append(c.purged, [2]*pb.IndexMetadata{e.IndexMetadata, purged})
		}
	}
	indexed := roaring.And(catalog.CoveredBy(slices.Concat(staying, entriesOf(parts))), v.Live)
	for _, p := range parts {
		// A new segment is stale only about what has changed since it was built.
		suspects := p.built.ChangedIn(v, v.Schema.Field(p.Fields[0]), roaring.And(indexed, p.built.Live))
		if !v.HoldsAddresses(p.Entry) {
			suspects.Or(roaring.AndNot(indexed, p.built.Live))
		}
		purged, err := j.purged(ctx, v, p.Entry, suspects)
		if err != nil {
			return err
		}
		c.added = append(c.added, purged)
	}
	return nil
}

// unreplaced returns the segments that new ones do not make redundant.
func unreplaced(v *catalog.View, existing, added []*catalog.Entry) (staying []*catalog.Entry, _ error) {
	incoming := catalog.CoveredBy(added)
	for _, e := range existing {
		switch serves := roaring.And(e.Covered, v.Live); {
		case catalog.Contains(incoming, serves):
		case incoming.Intersects(serves):
			return nil, errs.New(errs.Invalid, "the new segments cover only part of the segment %s of the index %q: its fragment %d would be orphaned",
				table.SegmentID(e.Id), e.Name, roaring.AndNot(serves, incoming).Minimum())
		case !sameTypeURL(e, added[0]):
			return nil, errs.New(errs.Invalid, "the index %q cannot change from type %s to %s, since the new segments lack its fragment %d",
				e.Name, segment.ShortName(e.Details.GetTypeUrl()), segment.ShortName(added[0].Details.TypeUrl), serves.Minimum())
		default:
			staying = append(staying, e)
		}
	}
	return staying, nil
}

// purged returns a copy of a segment without its stale entries if it has any for some fragments, and else the segment.
func (j *Job) purged(ctx context.Context, v *catalog.View, e *catalog.Entry, fragments *roaring.Bitmap) (*pb.IndexMetadata, error) {
	if isStale, err := j.stale.Holds(ctx, v, e, fragments); !isStale {
		return e.IndexMetadata, err
	}
	if obstacle, err := v.RemapObstacle(ctx, e); err != nil {
		return nil, err
	} else if obstacle != "" {
		return nil, errs.New(errs.Refused, "the segment %s holds old values of rows that the new segments cover, and %s; "+
			"build the whole index again", table.SegmentID(e.Id), obstacle)
	}
	r := &writer.Remap{Entry: e, Wanted: roaring.And(e.Covered, v.Live)}
	err := j.Remap(ctx, v, nil, false, r)
	return r.Remapped, err
}

// checkOneVariant refuses segments of one type that readers cannot search together.
func checkOneVariant(ctx context.Context, v *catalog.View, entries []*catalog.Entry) error {
	var first string
	for _, e := range entries {
		if e.Type == nil || e.Type.SearchedAs == nil {
			return nil
		}
		opened, err := v.Open(e.IndexMetadata)
		var variant string
		if err == nil {
			variant, err = e.Type.SearchedAs(ctx, opened)
		}
		if err != nil {
			return catalog.InIndex(e.Name, err)
		}
		if first == "" {
			first = variant
		} else if variant != first {
			return errs.New(errs.Invalid, "the segments of one index cannot mix %s and %s", first, variant)
		}
	}
	return nil
}

// Commit adds segments to an index. Those that it has already are only numbered.
func (j *Job) Commit(ctx context.Context, name, column string, segments []Segment) (*table.Snapshot, error) {
	entries, err := importSegments(segments)
	if err != nil {
		return nil, err
	}
	own, err := catalog.OfWritable(ctx, j.Snapshot)
	if err != nil {
		return nil, err
	}
	v, err := j.latestView(ctx)
	if err != nil {
		return nil, err
	}
	field, err := own.Schema.Find(column)
	if err != nil {
		return nil, err
	}
	if err := checkName(name, field, v.Named(name), true); err != nil {
		return nil, err
	}
	if entries = slices.DeleteFunc(entries, func(e *catalog.Entry) bool { return hasSegment(v, name, e) }); len(entries) == 0 {
		committed, _, err := v.Table.BackfillSegmentSeq(ctx)
		return committed, err
	}
	parts, err := loadParts(ctx, v, entries)
	if err != nil {
		return nil, err
	}
	if parts[0].Fields[0] != field.Id {
		return nil, errs.New(errs.Invalid, "the segments were built for field %d, but the column %q is field %d", parts[0].Fields[0], column, field.Id)
	}
	for _, p := range parts {
		p.Name = name
	}
	return j.add(ctx, oldestVersion(parts), addition{name: name, parts: parts, mode: modeAdd})
}

// hasSegment says whether a segment is one of an index's own.
func hasSegment(v *catalog.View, name string, e *catalog.Entry) bool {
	existing := v.WithID(e.Id)
	return existing != nil && existing.Name == name
}
