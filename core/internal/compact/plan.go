// Package compact plans, executes and commits the rewriting of a table's fragments.
package compact

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Plan is the work of one compaction.
type Plan struct {
	ReadVersion uint64
	// Options are resolved: the table's config and the defaults are filled in.
	Options *Options
	Tasks   []*Task

	// picker and chosen, which parallels Tasks, explain a plan. They do not travel with it.
	picker picker
	chosen []members
	damage *damageCheck
	// notices are warnings that leave no work undone.
	notices []string
}

// Task is some fragments to rewrite together, or one fragment to repack.
type Task struct {
	ReadVersion uint64
	Options     *Options
	// Fragments always have their row counts.
	Fragments []*pb.Fragment
	// Repack has the ids of the top-level fields to move into one new file. It is nil for a rewrite.
	Repack []int32
}

func (t *Task) isRepack() bool { return t.Repack != nil }

// rows counts the rows that the task writes.
func (t *Task) rows() uint64 {
	if t.isRepack() {
		return t.Fragments[0].PhysicalRows
	}
	return liveRows(t.Fragments)
}

// job is a version of a table that we know how to compact with some options.
type job struct {
	snapshot *table.Snapshot
	options  *Options
	schema   *schema.Schema
	fields   fieldTypes
	// version is the format of the outputs.
	version file.Version
	// assumesExtended plans as if each index that can be built had every row.
	assumesExtended bool
	// notices are for the plan.
	notices []string
}

func newJob(snapshot *table.Snapshot, given *Options) (j *job, err error) {
	j = &job{snapshot: snapshot, fields: fieldTypesOf(snapshot)}
	if j.options, err = given.Resolve(snapshot.Manifest.Config); err != nil {
		return nil, err
	}
	if err = snapshot.CheckWritable(); err != nil {
		return nil, err
	}
	if j.version, err = snapshot.FileVersion(); err == nil && j.options.DataStorageVersion != nil {
		j.version, err = file.ParseVersion(*j.options.DataStorageVersion)
	}
	if err != nil {
		return nil, err
	}
	if *j.options.DeferIndexRemap && snapshot.HasStableRowIDs() {
		return nil, errs.New(errs.Refused, "defer_index_remap cannot be used on a table with stable row ids")
	}
	j.schema, err = schema.New(snapshot.Manifest.Fields, snapshot.Manifest.SchemaMetadata)
	return j, err
}

// NewPlan chooses the work on one version of a table.
func NewPlan(ctx context.Context, snapshot *table.Snapshot, options *Options) (*Plan, error) {
	_, plan, err := planOn(ctx, snapshot, options)
	return plan, err
}

// Foresee is NewPlan for a version whose indexes are yet to be extended. The plan is only to be shown.
func Foresee(ctx context.Context, snapshot *table.Snapshot, options *Options) (*Plan, error) {
	j, err := newPlanningJob(snapshot, options)
	if err != nil {
		return nil, err
	}
	j.assumesExtended = true
	plan, err := j.plan(ctx)
	return plan, snapshot.Overtaken(ctx, err)
}

func newPlanningJob(snapshot *table.Snapshot, options *Options) (*job, error) {
	j, err := newJob(snapshot, options)
	if err != nil {
		return nil, err
	}
	j.checkOrderApplies()
	return j, j.options.checkTogether()
}

func planOn(ctx context.Context, snapshot *table.Snapshot, options *Options) (*job, *Plan, error) {
	j, err := newPlanningJob(snapshot, options)
	if err != nil {
		return nil, nil, err
	}
	plan, err := j.plan(ctx)
	return j, plan, snapshot.Overtaken(ctx, err)
}

func (j *job) plan(ctx context.Context) (_ *Plan, err error) {
	plan := &Plan{ReadVersion: j.snapshot.Version(), Options: j.options, picker: picker{options: j.options, fields: j.fields}}
	picker := &plan.picker
	if picker.fragments, err = measure(ctx, j.snapshot); err != nil {
		return nil, err
	}
	if err := picker.loadOrder(j); err != nil {
		return nil, err
	}
	if plan.notices = j.notices; j.isSettled() {
		picker.reasons = slices.Repeat([]reason{reasonSettled}, len(picker.fragments))
		return plan, nil
	}
	if err := j.measureFiles(ctx, picker); err != nil {
		return nil, err
	}
	if j.findRepacks(picker); j.options.isTiered() && (picker.order == nil || !isOn(j.options.Recluster)) {
		if err := picker.loadTiers(ctx, j.snapshot); err != nil {
			return nil, err
		}
	}
	if err := j.pick(ctx, plan); err != nil {
		return nil, err
	}
	plan.damage = j.newDamageCheck()
	found, err := plan.damage.run(ctx, picker.unchecked())
	if found && err == nil {
		err = j.pick(ctx, plan)
	}
	if err != nil {
		return nil, err
	}
	for _, fragments := range plan.chosen {
		task := &Task{ReadVersion: plan.ReadVersion, Options: j.options}
		for _, i := range fragments {
			task.Fragments = append(task.Fragments, picker.fragments[i].withCounts())
		}
		if picker.reasons[fragments[0]] == reasonRepack {
			task.Repack = picker.repacks[fragments[0]].roots
		}
		plan.Tasks = append(plan.Tasks, task)
	}
	plan.notices = append(plan.notices, j.shuffledIDsNotice(plan.Tasks)...)
	return plan, j.checkTasks(plan.Tasks)
}

func (j *job) pick(ctx context.Context, plan *Plan) (err error) {
	policy := j.options.indexPolicy()
	policy.AssumeExtended = j.assumesExtended
	if plan.picker.indexes, err = follow.Constrain(ctx, j.snapshot, plan.picker.candidates(), policy); err == nil {
		plan.chosen = plan.picker.pick()
	}
	return err
}

func (j *job) findRepacks(picker *picker) {
	if !j.options.plansRepacks() {
		return
	}
	chooser := newRepacker(j.schema, j.fields, *j.options.MaxDataFilesPerFragment)
	picker.repacks = map[int]*repack{}
	for i, m := range picker.fragments {
		if chosen := chooser.choose(m.Fragment); chosen != nil && m.rows > 0 {
			if slices.ContainsFunc(m.Files, func(data *pb.DataFile) bool { return data.Size == 0 }) {
				chosen.bytes = m.dataBytes
			}
			picker.repacks[i] = chosen
		}
	}
}

// measureFiles finds the size of sidecars and of dropped columns, in the fragments for which it can matter.
func (j *job) measureFiles(ctx context.Context, picker *picker) error {
	hasSidecars, wantsDropped := j.schema.HasSidecars(), j.options.DroppedColumnsThreshold != nil
	if !hasSidecars && !wantsDropped {
		return nil
	}
	return work.InParallel(ctx, len(picker.fragments), work.SmallReads, func(ctx context.Context, i int) error {
		m := &picker.fragments[i]
		switch why := picker.classify(m); {
		case why != reasonExcluded && wantsDropped:
			return m.addDropped(ctx, j.snapshot, j.fields, hasSidecars)
		case why >= reasonSmall:
			return m.addSidecars(ctx, j.snapshot, j.fields)
		}
		return nil
	})
}

// withCounts fills in the counts that an old manifest lacks.
func (m *measured) withCounts() *pb.Fragment {
	if m.PhysicalRows == m.rows && m.DeletionFile.GetDeletedRows() == m.deleted {
		return m.Fragment
	}
	counted := proto.CloneOf(m.Fragment)
	counted.PhysicalRows = m.rows
	if counted.DeletionFile != nil {
		counted.DeletionFile.DeletedRows = m.deleted
	}
	return counted
}

// isComplete says that carrying out the plan leaves a later one nothing to do, and nothing to warn of.
func (p *Plan) isComplete() bool {
	return !slices.Contains(p.picker.reasons, reasonOverBudget) && len(p.damageWarnings())+len(p.indexWarnings()) == 0
}

// Outputs estimates how many fragments the tasks would write.
func (p *Plan) Outputs() (count int64) {
	for _, task := range p.chosen {
		if l := p.picker.total(task); l.liveRows > 0 && p.picker.reasons[task[0]] != reasonRepack {
			count += int64(p.picker.outputs(l))
		}
	}
	return count
}
