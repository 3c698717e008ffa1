package compact

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// group is a result that is being committed, and what other writers have done to its sources since planning.
type group struct {
	*Result
	// mapping is the result's, from the start of the commit's run.
	mapping rowmap.Mapping
	// current has each source as the version last seen has it, or nil for one that has lost all its rows.
	current []*pb.Fragment
	// deletedNow has the deleted rows of each of current. It may hold nils.
	deletedNow []*roaring.Bitmap
	// outputs are NewFragments with their reserved ids.
	outputs []*output
	// conflict says why the group is lost, or is nil.
	conflict error
}

func newGroup(result *Result) *group {
	return &group{Result: result, current: slices.Clone(result.Fragments), deletedNow: slices.Clone(result.deleted)}
}

// history is what the transactions after planning show, and the latest manifest cannot.
type history struct {
	// planned is the version of the plan, and checked the last whose transaction was looked for.
	planned, checked uint64
	// own counts the versions between those that the job made itself.
	own uint64
	// emptied is the fragments that lost their last row. One that is gone otherwise may have been compacted.
	emptied map[uint64]bool
	// merged is the last version that added or changed columns. A new column can take a dropped one's id.
	merged uint64
}

func newHistory(planned uint64) *history {
	return &history{planned: planned, checked: planned, emptied: map[uint64]bool{}}
}

func (h *history) note(version uint64, transaction *pb.Transaction) {
	for _, id := range slices.Concat(transaction.GetDelete().GetEmptiedFragments(), transaction.GetUpdate().GetEmptiedFragments()) {
		h.emptied[id] = true
	}
	if transaction.GetMerge() != nil {
		h.merged = version
	}
}

// rebase brings the group up to a version, or fails with a conflict if swapping it in there would lose something.
func (g *group) rebase(ctx context.Context, latest *table.Snapshot, fields fieldTypes, seen *history) error {
	if g.isRepack() {
		return g.rebaseRepack(latest, fields, seen)
	}
	if err := g.checkSchema(latest, fields, seen); err != nil {
		return err
	}
	var changed []int
	for i, planned := range g.Fragments {
		now := latest.Fragment(planned.Id)
		if now != nil || !seen.emptied[planned.Id] {
			if err := g.checkSource(fields, planned, now); err != nil {
				return err
			}
		}
		if seenLast := g.current[i]; now != nil && (seenLast == nil || !sameDeletions(seenLast, now)) {
			changed = append(changed, i)
		} else {
			g.current[i] = now
		}
	}
	return work.InParallel(ctx, len(changed), work.SmallReads, func(ctx context.Context, i int) error {
		return g.loadDeletions(ctx, latest, changed[i])
	})
}

func (g *group) checkSchema(latest *table.Snapshot, fields fieldTypes, seen *history) error {
	if seen.merged > g.ReadVersion {
		return table.Retryable("version %d added or changed columns", seen.merged)
	}
	if len(g.NewFragments) > 0 && latest.HasStableRowIDs() != rowid.HasIDs(g.NewFragments[0]) {
		return table.Retryable("the table's use of stable row ids changed after version %d", g.ReadVersion)
	}
	return g.checkTypes(fields)
}

func (g *group) checkTypes(fields fieldTypes) error {
	for id, written := range g.fields {
		if now, exists := fields[id]; exists && now != written {
			return table.Retryable("a column changed its type after version %d", g.ReadVersion)
		}
	}
	return nil
}

func (g *group) loadDeletions(ctx context.Context, latest *table.Snapshot, source int) error {
	planned := g.Fragments[source]
	now := latest.Fragment(planned.Id)
	deleted, err := latest.Deletions(ctx, now, planned.PhysicalRows)
	if err != nil {
		return err
	}
	if !roaring.AndNot(orEmpty(g.deleted[source]), orEmpty(deleted)).IsEmpty() {
		return table.Retryable("fragment %d had deleted rows restored after version %d", planned.Id, g.ReadVersion)
	}
	g.current[source], g.deletedNow[source] = now, deleted
	return nil
}

func orEmpty(rows *roaring.Bitmap) *roaring.Bitmap {
	if rows == nil {
		return roaring.New()
	}
	return rows
}

// sources lists the fragments that the group replaces. With none, it has nothing to commit.
func (g *group) sources() []*pb.Fragment {
	return slices.DeleteFunc(slices.Clone(g.current), func(fragment *pb.Fragment) bool { return fragment == nil })
}

// rewrite says how the rows moved. That is as at planning: rows deleted since have moved too.
func (g *group) rewrite() catalog.Rewrite {
	rewrite := catalog.Rewrite{Mapping: g.mapping, Old: g.Fragments, HealedFields: g.healed}
	for i, planned := range g.Fragments {
		if g.current[i] == nil {
			rewrite.Emptied = append(rewrite.Emptied, uint32(planned.Id))
		}
	}
	for _, each := range g.outputs {
		rewrite.New = append(rewrite.New, each.Fragment)
	}
	return rewrite
}

// swap says what the group replaces in a version, and with what.
func (g *group) swap(ctx context.Context, draft *table.Draft, files *deletionFiles) (*pb.Transaction_Rewrite_Group, error) {
	if err := g.carryDeletions(ctx); err != nil {
		return nil, err
	}
	swap := &pb.Transaction_Rewrite_Group{OldFragments: g.sources()}
	for _, each := range g.outputs {
		if each.isEmptied() {
			continue
		}
		fragment, err := each.withDeletions(ctx, draft, files)
		if err != nil {
			return nil, err
		}
		swap.NewFragments = append(swap.NewFragments, fragment)
	}
	return swap, nil
}

// checkSource fails with a conflict unless a later version has a source with the same values.
func (t *Task) checkSource(fields fieldTypes, planned, now *pb.Fragment) error {
	if change := fields.changeIn(planned, now); change != "" {
		return table.Retryable("fragment %d %s after version %d", planned.Id, change, t.ReadVersion)
	}
	return nil
}

// changeIn says how a fragment's values came to differ, in the columns of t, or is empty if they are the same.
func (t fieldTypes) changeIn(before, after *pb.Fragment) string {
	if after == nil {
		return "was deleted or compacted"
	}
	if !slices.EqualFunc(t.usedFiles(before), t.usedFiles(after), t.sameColumns) {
		return "had columns added or rewritten"
	}
	return ""
}

func sameDeletions(before, after *pb.Fragment) bool {
	a, b := before.DeletionFile, after.DeletionFile
	return (a == nil) == (b == nil) && a.GetId() == b.GetId() && a.GetReadVersion() == b.GetReadVersion()
}

func (t fieldTypes) sameColumns(a, b *pb.DataFile) bool {
	return a.Path == b.Path && slices.EqualFunc(a.Fields, b.Fields, func(x, y int32) bool { return x == y || !t.has(x) && !t.has(y) })
}

// checkOutputs guards against a cleanup, which may sweep away files that no version names yet.
func (r *Result) checkOutputs(ctx context.Context, latest *table.Snapshot) error {
	for i, fragment := range r.NewFragments {
		data, from := fragment.Files[0], latest.Table.Store
		path := table.DataPath(data.Path)
		info, err := from.Stat(ctx, path)
		if errors.Is(err, fs.ErrNotExist) || err == nil && uint64(info.Size) != data.Size {
			return table.Retryable("the new file %s is missing or incomplete", from.Location(path))
		} else if err != nil {
			return err
		}
		if r.sidecarBytes[i] == 0 {
			continue
		}
		if size, err := sidecarSize(ctx, latest, data); err != nil {
			return err
		} else if size < r.sidecarBytes[i] {
			return table.Retryable("blobs of the new file %s are missing", from.Location(path))
		}
	}
	return nil
}
