// Package compact plans, executes and commits the rewriting of a table's fragments.
package compact

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/table/rowid"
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

// settledProperty marks a transaction that left nothing to do, and holds the fingerprint of its options.
const settledProperty = "lancecompact.settled"

// fingerprint covers the options that make fragments candidates. Budgets only ever choose among those.
// It is empty for a run on some fragments only, which neither sets the mark nor heeds it.
func (o *Options) fingerprint() string {
	if o.IncludedFragmentIDs != nil {
		return ""
	}
	// The first word sets aside the marks of the first release, which did not look for damage.
	text := fmt.Appendln(nil, "checked", *o.TargetRowsPerFragment, *o.TargetBytesPerFragment, *o.MaxBytesPerFile,
		*o.MaterializeDeletions, *o.MaterializeDeletionsThreshold, o.ExcludedFragmentIDs, *o.AllowIndexCoverageLoss, *o.MergeIndexSegments)
	if o.DroppedColumnsThreshold != nil {
		text = fmt.Appendln(text, "dropped", *o.DroppedColumnsThreshold)
	}
	if o.MaxFilesPerFragment != nil {
		text = fmt.Appendln(text, "files", *o.MaxFilesPerFragment)
	}
	if o.MinBytesPerFile != nil {
		text = fmt.Appendln(text, "least", *o.MinBytesPerFile)
	}
	if o.plansRepacks() {
		text = fmt.Appendln(text, "repack", *o.MaxDataFilesPerFragment, is(o.Scope, scopeRepacks))
	}
	if o.isTiered() {
		text = fmt.Appendln(text, "tiered")
	}
	if o.sorts() {
		text = fmt.Appendf(text, "order %q %q %t %d %t", o.SortBy, o.ClusterBy, isOn(o.Recluster), o.sortGroupBytes(), isOn(o.Upkeep))
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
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

func (j *job) isSettled() bool {
	mark := j.snapshot.Properties[settledProperty]
	return mark != "" && mark == j.options.fingerprint()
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

// checkTasks refuses, before anything is written, the tasks that could not be done.
func (j *job) checkTasks(tasks []*Task) error {
	for _, task := range tasks {
		for _, fragment := range task.Fragments {
			if err := j.checkFiles(fragment, task.Fragments[0]); err != nil {
				return fmt.Errorf("fragment %d: %w", fragment.Id, err)
			}
		}
		if task.isRepack() {
			part, _, err := j.movedBy(task)
			if err == nil {
				err = rewrite.CheckSchema(part, j.version)
			}
			if err != nil {
				return err
			}
		}
	}
	// Rewrites come first.
	if len(tasks) == 0 || tasks[0].isRepack() {
		return nil
	}
	if _, err := rowid.LayoutOf(j.snapshot); err != nil {
		return err
	}
	return rewrite.CheckSchema(j.schema, j.version)
}

// copiedColumns lists the fields and columns of a fragment's files, less the spilled lineage, which is written anew.
func copiedColumns(fragment *pb.Fragment) (files int, columns [][2]int32) {
	for _, data := range fragment.Files {
		before := len(columns)
		for i, id := range data.Fields[:min(len(data.Fields), len(data.Columns))] {
			if id >= table.Tombstone {
				columns = append(columns, [2]int32{id, data.Columns[i]})
			}
		}
		files += min(1, len(columns)-before)
	}
	return files, columns
}

func (j *job) checkFiles(fragment, first *pb.Fragment) error {
	sameVersion := true
	for _, data := range j.fields.usedFiles(fragment) {
		version, err := file.VersionOf(data.MajorVersion, data.MinorVersion)
		if err != nil {
			return err
		}
		sameVersion = sameVersion && version == j.version
	}
	if *j.options.CompactionMode != modeForceCopy {
		return nil
	}
	files, columns := copiedColumns(fragment)
	_, firstColumns := copiedColumns(first)
	var obstacle string
	switch {
	case j.hasBlobs():
		obstacle = "the table has a blob column"
	case fragment.DeletionFile != nil:
		obstacle = "it has deleted rows"
	case files != 1:
		obstacle = "its columns are not in one data file"
	case !sameVersion:
		obstacle = "its file is not of format " + j.version.String()
	case !slices.Equal(columns, firstColumns):
		obstacle = fmt.Sprintf("its file holds other columns than that of fragment %d", first.Id)
	default:
		return nil
	}
	return errs.New(errs.Refused, "%s is impossible, since %s; use %s or leave compaction_mode unset", modeForceCopy, obstacle, modeTryCopy)
}

func (j *job) hasBlobs() bool {
	return j.schema.HasSidecars() || slices.ContainsFunc(j.snapshot.Manifest.Fields, func(field *pb.Field) bool {
		return j.schema.Field(field.Id).IsLegacyBlob()
	})
}

// Explain gives a decision for each fragment of the table.
func (p *Plan) Explain() []Decision {
	decisions := make([]Decision, len(p.picker.fragments))
	texts := reasonTexts
	for why := range texts {
		texts[why].explanation = p.explanation(reason(why))
	}
	for i := range decisions {
		m, text := &p.picker.fragments[i], texts[p.picker.reasons[i]]
		decisions[i] = Decision{describe(m.withCounts()), -1, text.word, text.explanation}
	}
	for task, fragments := range p.chosen {
		for _, i := range fragments {
			decisions[i].Task = task
		}
	}
	return decisions
}

func (p *Plan) explanation(why reason) string {
	text := reasonTexts[why].explanation
	switch {
	case why == reasonExcluded && p.Options != nil && p.Options.IncludedFragmentIDs != nil:
		text += ", or not in included_fragment_ids"
	case why == reasonIndex:
		for _, obstacle := range p.picker.indexes.Obstacles {
			text += fmt.Sprintf("; %q: %s", obstacle.Index, obstacle.Reason)
		}
	}
	return text
}

// Warnings tells of work that the plan leaves undone, and that its user would not expect.
func (p *Plan) Warnings() []string {
	return slices.Concat(p.damageWarnings(), p.indexWarnings(), p.notices, p.picker.separatedGroups(p.chosen))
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
