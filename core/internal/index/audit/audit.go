// Package audit checks that the indexes of a version agree with its rows.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/stale"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Audit is the check of one version.
type Audit struct {
	Snapshot  *table.Snapshot
	Resources work.Resources
	// Damaged has the fragments whose rows cannot be listed or read.
	Damaged *roaring.Bitmap
	// Report is given each problem, and returns an error to end the audit. The kind Unsupported marks what could
	// not be checked. index is empty for a problem of them all.
	Report func(index string, problem error) error
	// Checked is called after each segment.
	Checked func()

	view *catalog.View
	// deferred follows rows through the deferred rewrites.
	deferred *rowmap.AddressMap
	// rows counts those of each fragment that is live or was rewritten with its remap deferred, unless it is damaged.
	rows map[uint32]uint64
}

// Run checks every segment.
func (a *Audit) Run(ctx context.Context) error {
	if len(a.Snapshot.Indexes.GetSegments()) == 0 {
		return nil
	}
	if err := a.prepare(ctx); err != nil {
		return cmp.Or(a.Report("", err), a.Report("", errs.New(errs.Unsupported, "no index was checked")))
	}
	for _, name := range a.view.Names(true) {
		entries := a.view.Named(name)
		for i, e := range entries {
			problems := slices.Concat(a.checkMetadata(e, entries[:i]), a.checkContents(ctx, e))
			for _, problem := range problems {
				if err := a.Report(name, fmt.Errorf("segment %s: %w", table.SegmentID(e.Id), problem)); err != nil {
					return err
				}
			}
			a.Checked()
		}
	}
	return nil
}

func (a *Audit) prepare(ctx context.Context) (err error) {
	if a.view, err = catalog.Of(ctx, a.Snapshot); err != nil {
		return err
	}
	deferred, err := a.view.DeferredRewrites(ctx)
	if err == nil {
		a.deferred, err = catalog.AddressMap(ctx, deferred)
	}
	if err != nil {
		return err
	}
	fragments, err := a.view.Count(ctx, roaring.AndNot(a.view.Live, a.Damaged))
	a.rows = make(map[uint32]uint64, len(fragments))
	for _, fragment := range fragments {
		a.rows[fragment.ID] = fragment.Rows
	}
	for _, step := range a.view.ReuseIndex.Steps {
		for _, group := range step.Groups {
			for _, member := range slices.Concat(group.OldFragments, group.NewFragments) {
				if rows, known := a.rows[uint32(member.Id)]; known && rows != member.PhysicalRows {
					return catalog.InIndex(table.ReuseIndex, errs.New(errs.Corrupt, "it gives fragment %d %d rows, not %d", member.Id, member.PhysicalRows, rows))
				}
				a.rows[uint32(member.Id)] = member.PhysicalRows
			}
		}
	}
	return err
}

// checkMetadata takes a segment, and those of the same index that come before it.
func (a *Audit) checkMetadata(e *catalog.Entry, before []*catalog.Entry) (problems []error) {
	for _, id := range e.Fields {
		if a.view.Schema.Field(id) == nil {
			problems = append(problems, errs.New(errs.Corrupt, "it is on field %d, which the table does not have", id))
		}
	}
	if e.IsUntrained() && slices.ContainsFunc(a.view.Named(e.Name), (*catalog.Entry).IsTrained) {
		problems = append(problems, errs.New(errs.Corrupt, "it has no files, which fails every search of the index; optimize_indices removes it"))
	}
	for _, other := range before {
		if e.Stored == nil || other.Stored == nil {
			continue
		}
		if shared := roaring.FastAnd(e.Covered, other.Covered, a.view.Live); !shared.IsEmpty() {
			problems = append(problems, errs.New(errs.Corrupt, "it overlaps segment %s: both cover %s",
				table.SegmentID(other.Id), someFragments(shared)))
		}
	}
	return problems
}

func someFragments(ids *roaring.Bitmap) string {
	if more := ids.GetCardinality() - 1; more > 0 {
		return fmt.Sprintf("fragment %d and %d more", ids.Minimum(), more)
	}
	return fmt.Sprintf("fragment %d", ids.Minimum())
}

func (a *Audit) checkContents(ctx context.Context, e *catalog.Entry) (problems []error) {
	if e.Name == table.MemWALIndex {
		return []error{errs.New(errs.Unsupported, "the write-ahead log was not checked")}
	}
	opened, err := a.view.Open(e.IndexMetadata)
	if err != nil {
		return []error{err}
	}
	for _, listed := range e.Files {
		if err := source.CheckSize(ctx, opened.Store, opened.Path+"/"+listed.Path, listed.Size); err != nil {
			problems = append(problems, err)
		}
	}
	// Readers never open a segment that covers nothing, and it need not have files.
	if problems != nil || e.Name == table.ReuseIndex || !e.Covered.Intersects(a.view.Live) {
		return problems
	}
	if err := checkReadable(ctx, e, opened); err != nil {
		return []error{err}
	}
	if skipped := roaring.And(e.Covered, a.Damaged); !skipped.IsEmpty() {
		problems = append(problems, errs.New(errs.Unsupported, "its rows in the damaged %s were not checked", someFragments(skipped)))
	}
	problems = append(problems, a.checkRows(ctx, e, opened)...)
	if !slices.ContainsFunc(problems, isFault) {
		if err := a.checkStale(ctx, e); err != nil {
			problems = append(problems, err)
		}
	}
	return problems
}

func isFault(problem error) bool { return errs.KindOf(problem) != errs.Unsupported }

// checkStale looks for entries of rows that another segment of the index covers, where a reader would find them.
func (a *Audit) checkStale(ctx context.Context, e *catalog.Entry) error {
	entries := a.view.Named(e.Name)
	others := roaring.AndNot(roaring.And(catalog.CoveredBy(entries), a.view.Live), roaring.Or(e.Covered, a.Damaged))
	if others.IsEmpty() {
		return nil
	}
	readers, err := a.view.ReadersOf(ctx, entries)
	if err != nil || a.view.IgnoresStale(e, readers.Oldest) {
		return err
	}
	if isStale, err := stale.NewFinder(a.Resources).Holds(ctx, a.view, e, others); !isStale {
		return err
	}
	return errs.New(errs.Corrupt, "it holds old values of rows that another segment covers, and Lance %s finds both; "+
		"optimize_indices with retrain builds the index again", readers.Oldest)
}

// checkReadable says why a segment's rows cannot be listed, if they cannot.
func checkReadable(ctx context.Context, e *catalog.Entry, opened *segment.Segment) error {
	files, err := opened.Store.List(ctx, opened.Path)
	switch {
	case err != nil:
		return err
	case len(files) == 0:
		return errs.New(errs.Corrupt, "its folder %s is missing or empty", opened.Store.Location(opened.Path))
	case e.Stored == nil:
		err = errs.New(errs.Unsupported, "it does not say which fragments it covers")
	case e.Type == nil || e.Type.ListRows == nil:
		err = errs.New(errs.Unsupported, "an index of type %s cannot be read", segment.ShortName(e.Details.GetTypeUrl()))
	case opened.Field == nil:
		err = errs.New(errs.Unsupported, "it is not on exactly one of the table's columns")
	case e.Type.CheckRemap != nil:
		err = e.Type.CheckRemap(ctx, opened)
	}
	if err != nil && errs.KindOf(err) == errs.Unsupported {
		return fmt.Errorf("its rows were not checked: %w", err)
	}
	return err
}
