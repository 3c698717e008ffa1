package index

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// view is the indexes of one version, as a reader sees them.
type view struct {
	*table.Snapshot
	schema *schema.Schema
	reuse  table.Reuse
	// deferred is the rewrites in reuse, oldest first.
	deferred []move
	live     *roaring.Bitmap
	entries  []*entry
	// checks is those of the commit, if the view is of a draft.
	checks *table.Checks
}

// entry is one segment.
type entry struct {
	*pb.IndexMetadata
	// kind is nil for a type that we do not know.
	kind *segment.Type
	// stored is the fragments that the metadata names, or nil if it does not say.
	stored *roaring.Bitmap
	// covered is stored after the deferred rewrites. Without that, it is every fragment.
	covered *roaring.Bitmap
}

// isUntrained reports a segment that has neither rows nor files. Queries fail on one that stands beside others.
func (e *entry) isUntrained() bool {
	return e.kind != nil && e.kind.Model != nil && len(e.Files) == 0 && e.stored != nil && e.stored.IsEmpty()
}

// move is the fragments that one rewrite took, and those that it made.
type move struct{ from, to *roaring.Bitmap }

func moveOf[T interface{ GetId() uint64 }](from, to []T) move {
	ids := func(fragments []T) *roaring.Bitmap {
		set := roaring.New()
		for _, fragment := range fragments {
			set.Add(uint32(fragment.GetId()))
		}
		return set
	}
	return move{ids(from), ids(to)}
}

func movesOf(rewrites []Rewrite) []move {
	moves := make([]move, len(rewrites))
	for i, rewrite := range rewrites {
		moves[i] = moveOf(rewrite.Old, rewrite.New)
	}
	return moves
}

func contains(whole, part *roaring.Bitmap) bool {
	return whole.AndCardinality(part) == part.GetCardinality()
}

// follow returns what a segment covers after some moves. It gains the outputs only of those whose sources it wholly covered.
func follow(covered *roaring.Bitmap, moves []move) *roaring.Bitmap {
	covered = covered.Clone()
	for _, m := range moves {
		if !covered.Intersects(m.from) {
			continue
		}
		if contains(covered, m.from) {
			covered.Or(m.to)
		}
		covered.AndNot(m.from)
	}
	return covered
}

func newView(ctx context.Context, snapshot *table.Snapshot) (v *view, err error) {
	v = &view{Snapshot: snapshot, live: snapshot.FragmentIDs()}
	if v.schema, err = schema.New(snapshot.Manifest.Fields, snapshot.Manifest.SchemaMetadata); err != nil {
		return nil, err
	}
	if v.reuse, err = snapshot.Reuse(ctx); err != nil {
		return nil, err
	}
	for _, step := range v.reuse.Steps {
		for _, group := range step.Groups {
			v.deferred = append(v.deferred, moveOf(group.OldFragments, group.NewFragments))
		}
	}
	for _, metadata := range snapshot.Indexes.GetSegments() {
		e := &entry{IndexMetadata: metadata, covered: v.live}
		if e.kind, err = v.kindOf(ctx, metadata); err != nil {
			return nil, inIndex(e.Name, err)
		}
		if e.stored, err = table.StoredCoverage(metadata); err != nil {
			return nil, inIndex(e.Name, err)
		} else if e.stored != nil {
			e.covered = follow(e.stored, v.deferred)
		}
		v.entries = append(v.entries, e)
	}
	return v, nil
}

// viewOfDraft takes the draft as it is now.
func viewOfDraft(ctx context.Context, draft *table.Draft) (*view, error) {
	v, err := newView(ctx, &draft.Snapshot)
	if err == nil {
		v.checks = draft.Checks
	}
	return v, err
}

// names lists the indexes in order, with or without the system's own.
func (v *view) names(system bool) (names []string) {
	for _, e := range v.entries {
		if system || !table.IsSystemIndex(e.Name) {
			names = append(names, e.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// named returns an index's segments, in the manifest's order.
func (v *view) named(name string) []*entry {
	return slices.DeleteFunc(slices.Clone(v.entries), func(e *entry) bool { return e.Name != name })
}

func coveredBy(entries []*entry) *roaring.Bitmap {
	union := roaring.New()
	for _, e := range entries {
		union.Or(e.covered)
	}
	return union
}

func metadataOf(entries []*entry) []*pb.IndexMetadata {
	all := make([]*pb.IndexMetadata, len(entries))
	for i, e := range entries {
		all[i] = e.IndexMetadata
	}
	return all
}

// open gives a segment in the form that its type's functions take.
func (v *view) open(metadata *pb.IndexMetadata) (*segment.Segment, error) {
	from, path, err := v.LocateSegment(metadata)
	opened := &segment.Segment{
		Folder: indexfile.Folder{Store: from, Path: path}, Details: metadata.Details.GetValue(), Version: metadata.GetIndexVersion(),
		TypeURL: metadata.Details.GetTypeUrl(), StableIDs: v.HasStableRowIDs(),
	}
	if len(metadata.Fields) == 1 {
		opened.Field = v.schema.Field(metadata.Fields[0])
	}
	return opened, err
}

// isOnAny says whether a segment indexes one of some fields, or a field around one.
func (v *view) isOnAny(e *entry, fields []int32) bool {
	return slices.ContainsFunc(fields, func(id int32) bool {
		for field := v.schema.Field(id); field != nil; field = field.Parent {
			if slices.Contains(e.Fields, field.Id) {
				return true
			}
		}
		return false
	})
}

// holdsAddresses says whether a segment's files must change when rows move.
func (v *view) holdsAddresses(e *entry) bool {
	opened, err := v.open(e.IndexMetadata)
	return !v.HasStableRowIDs() || err != nil || e.stored == nil || e.kind == nil || e.kind.HoldsAddresses == nil || e.kind.HoldsAddresses(opened)
}

// obstacle says why a segment cannot follow its rows through a compaction, or is empty if it can.
func (v *view) obstacle(ctx context.Context, e *entry) (string, error) {
	if !v.holdsAddresses(e) {
		return "", nil
	}
	return v.remapObstacle(ctx, e)
}

// remapObstacle says why a segment's files cannot be written again, or is empty if they can.
func (v *view) remapObstacle(ctx context.Context, e *entry) (string, error) {
	opened, err := v.open(e.IndexMetadata)
	switch {
	case err != nil:
	case e.stored == nil:
		return "it does not say which fragments it covers", nil
	case e.kind == nil && e.Details.GetTypeUrl() == "":
		return "it is a legacy index that does not name its type", nil
	case e.kind == nil:
		return fmt.Sprintf("its type %s is unknown", e.Details.TypeUrl), nil
	case e.kind.Remap == nil:
		return fmt.Sprintf("an index of type %s cannot be remapped", e.kind.Name), nil
	case opened.Field == nil:
		return "it is not on exactly one of the table's columns", nil
	case e.kind.RemapReadsRows:
		_, err = rowscan.NewRows(opened.Field, nil)
	}
	if err == nil && e.kind.CheckRemap != nil {
		err = e.kind.CheckRemap(ctx, opened)
	}
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		return err.Error(), nil
	}
	return "", inIndex(e.Name, err)
}

// listRows passes on the row ids or addresses in a segment that can be remapped.
func (v *view) listRows(ctx context.Context, b *budget.Budget, e *entry, visit segment.VisitRows) (err error) {
	defer errs.Recover(&err)
	opened, err := v.open(e.IndexMetadata)
	if err != nil {
		return err
	}
	return e.kind.ListRows(ctx, b, opened, visit)
}

// count returns the rows of some of the view's fragments, and leaves out the ids that it lacks.
func (v *view) count(ctx context.Context, ids *roaring.Bitmap) ([]rowscan.Fragment, error) {
	present := roaring.And(ids, v.live).ToArray()
	fragments := make([]rowscan.Fragment, len(present))
	return fragments, work.InParallel(ctx, len(present), work.SmallReads, func(ctx context.Context, i int) error {
		rows, deleted, err := source.Count(ctx, v.Snapshot, v.Fragment(uint64(present[i])))
		fragments[i] = rowscan.Fragment{ID: present[i], Rows: rows, Live: rows - deleted}
		return err
	})
}

func (v *view) liveRows(ctx context.Context, ids *roaring.Bitmap) (rows uint64, _ error) {
	fragments, err := v.count(ctx, ids)
	for _, fragment := range fragments {
		rows += fragment.Live
	}
	return rows, err
}

// rows selects a column in some of the view's fragments.
func (v *view) rows(ctx context.Context, field *schema.Field, ids *roaring.Bitmap) (*rowscan.Rows, error) {
	fragments, err := v.count(ctx, ids)
	if err != nil {
		return nil, err
	}
	for i, counted := range fragments {
		fragments[i].Load = func(ctx context.Context) (*scan.Source, []uint64, error) {
			stored := v.Fragment(uint64(counted.ID))
			opened, lineage, err := source.Open(ctx, v.Snapshot, stored, stored.Files, counted.Rows)
			if lineage == nil {
				return &opened, nil, err
			}
			return &opened, lineage.IDs(counted.Rows), err
		}
	}
	return rowscan.NewRows(field, fragments)
}
