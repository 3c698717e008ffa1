package compact

import (
	"context"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// movedBy returns the part of the table's schema that a repack moves.
func (j *job) movedBy(task *Task) (*schema.Schema, fieldTypes, error) {
	var fields []*pb.Field
	moved, roots := fieldTypes{}, 0
	for _, field := range j.snapshot.Manifest.Fields {
		isRoot := field.ParentId < 0 && slices.Contains(task.Repack, field.Id)
		if isRoot {
			roots++
		}
		if isRoot || moved.has(field.ParentId) {
			fields, moved[field.Id] = append(fields, field), field.LogicalType
		}
	}
	if roots != len(task.Repack) {
		return nil, nil, table.Retryable("a column that was to be repacked is not in version %d", j.snapshot.Version())
	}
	part, err := schema.New(fields, j.schema.Metadata)
	return part, moved, err
}

// executeRepack writes some columns of every row of a fragment, deleted ones too, into one file.
func (j *job) executeRepack(ctx context.Context, task *Task, pool *rewrite.Pool, meter *work.Meter) (*Result, error) {
	part, moved, err := j.movedBy(task)
	if err != nil {
		return nil, err
	}
	planned := task.Fragments[0]
	whole := rewrite.Source{Rows: planned.PhysicalRows}
	for _, data := range moved.usedFiles(j.snapshot.Fragment(planned.Id)) {
		located, err := source.File(j.snapshot, data)
		if err != nil {
			return nil, err
		}
		whole.Files = append(whole.Files, located)
	}
	spec := j.spec([]rewrite.Source{whole}, meter)
	spec.Schema, spec.TargetRows, spec.TargetBytes, spec.MaxFileBytes = part, math.MaxUint64, 0, 0
	outputs, err := pool.Run(ctx, spec)
	if err != nil {
		return nil, err
	}
	result := j.newResult(task, nil, outputs)
	if result.fields = moved; result.healed != nil {
		// Its indexes would keep the wrong values, and nothing would show it any more.
		return nil, discard(ctx, j.snapshot.Table, []*Result{result}, errs.New(errs.Refused,
			"fragment %d gives values to the fields of null structs, so it must be rewritten and not repacked", planned.Id))
	}
	stored := j.snapshot.Fragment(planned.Id)
	result.emptiedFiles = int64(len(stored.Files) + 1 - len(result.repacked(stored, j.fields.has).Files))
	meter.Advance(0, 0, 1)
	return result, nil
}

// repacked returns a repack's fragment, as some version has it, with the new file in it.
func (r *Result) repacked(fragment *pb.Fragment, inTable func(id int32) bool) *pb.Fragment {
	isNeeded := func(id int32) bool { return inTable(id) || rowid.IsSpilledField(fragment, id) }
	return table.WithFile(fragment, r.NewFragments[0].Files[0], r.fields.has, isNeeded)
}

// publishRepacks is the one version of a commit whose groups are repacks. No row moves, so the indexes stay as they are.
func (c *commit) publishRepacks(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
	if err := checkOutputs(ctx, draft, c.committable(), (*group).unlessLost); err != nil {
		return nil, err
	}
	c.added, c.metrics = nil, Metrics{}
	fields := fieldTypesOf(&draft.Snapshot)
	for _, g := range c.committable() {
		after := g.repacked(g.current[0], fields.has)
		c.added = append(c.added, after)
		c.metrics.add(Metrics{FilesAdded: 1, FilesRemoved: int64(len(g.current[0].Files) + 1 - len(after.Files))})
	}
	if c.added == nil {
		return nil, c.conflict()
	}
	c.metrics.ConflictedFragmentIDs = c.lostSources()
	transaction, err := draft.MoveColumns(c.added)
	if err == nil {
		c.markSettled(draft, transaction)
	}
	return transaction, err
}

// rebaseRepack is rebase for a repack, to which only the columns that it moves matter.
func (g *group) rebaseRepack(latest *table.Snapshot, fields fieldTypes, seen *history) error {
	planned := g.Fragments[0]
	if g.current[0] = latest.Fragment(planned.Id); g.current[0] == nil && seen.emptied[planned.Id] {
		return nil
	}
	if err := g.checkTypes(fields); err != nil {
		return err
	}
	return g.checkSource(g.fields, planned, g.current[0])
}

// byKind sorts results into the commits that they need: rewrites first, then repacks.
func byKind(results []*Result) (commits [][]*Result) {
	for _, repacks := range []bool{false, true} {
		some := slices.DeleteFunc(slices.Clone(results), func(result *Result) bool { return result.isRepack() != repacks })
		if len(some) > 0 {
			commits = append(commits, some)
		}
	}
	return commits
}
