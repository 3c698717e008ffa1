package compact

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// StartOptimize plans the optimization of indexes as a run, whose tasks build and merge the segments.
// Of the options, only those for threads and memory apply. The planning has its own resources, and is a task too
// if it has to train.
func StartOptimize(ctx context.Context, snapshot *table.Snapshot, asked index.OptimizeOptions, options *Options, resources work.Resources, policy Policy, listener *work.Listener) (*Coordinator, error) {
	c := newCoordinator(snapshot, policy, listener)
	planner := index.NewJob(snapshot, resources, nil)
	planner.Warn, planner.MayNotTrain = listener.Warning, true
	o := &optimizeCommit{Coordinator: c, listener: listener, inputs: map[int][]*index.StepResult{}}
	plan, err := planner.PlanOptimize(ctx, asked, int(policy.Workers))
	if errors.Is(err, index.ErrNeedsTraining) {
		o.request = &wirePlanning{asked, int(policy.Workers)}
	} else if err != nil {
		return nil, snapshot.Overtaken(ctx, err)
	}
	options.CommitInterval, options.SkipAutoCleanup = new(time.Duration(0)), new(false)
	c.current, c.numThreads, c.round = snapshot, options.NumThreads, &round{plan: &Plan{ReadVersion: snapshot.Version(), Options: options}}
	o.steps = plan
	return c, c.resume(ctx, o, resources)
}

// optimizeCommit hands out the tasks of a plan, then its merges, and commits those.
type optimizeCommit struct {
	*Coordinator
	listener *work.Listener
	// request is nil unless the planning has yet to be handed out.
	request *wirePlanning
	// steps has those that are yet to be handed out.
	steps *index.OptimizePlan
	// inputs has the results of the tasks by their group, and merged those of the merges.
	inputs map[int][]*index.StepResult
	merged []*index.StepResult
	// merges counts those that were handed out.
	merges int
}

func (o *optimizeCommit) resume(ctx context.Context, resources work.Resources) (tasks []*indexTask, err error) {
	add := func(wire wireIndexTask) {
		tasks = append(tasks, &indexTask{o.first, func() (*wireIndexTask, error) { return &wire, nil }, o.accept})
	}
	if o.request != nil {
		add(wireIndexTask{Planning: o.request})
		o.request = nil
	} else if o.steps != nil {
		for _, step := range o.takeSteps() {
			add(wireIndexTask{Step: step, Inputs: o.inputs[step.Group]})
		}
	}
	if len(tasks) > 0 {
		return tasks, nil
	}
	if err = o.commit(ctx, resources); err != nil && !errors.Is(err, table.ErrOutcomeUnknown) {
		err = withCleanup(err, o.abandon(ctx))
	}
	return nil, err
}

func (o *optimizeCommit) takeSteps() (steps []*index.Step) {
	plan, counts := o.steps, map[int]int{}
	o.warnOf(plan.Skipped)
	for _, task := range plan.Tasks {
		counts[task.Group]++
	}
	// A merge does the work of an only task itself.
	steps = slices.DeleteFunc(plan.Tasks, func(task *index.Step) bool { return counts[task.Group] == 1 })
	if plan.Tasks, plan.Skipped = nil, nil; len(steps) == 0 {
		steps, plan.Merges, o.merges = plan.Merges, nil, o.merges+len(plan.Merges)
	}
	return steps
}

func (o *optimizeCommit) accept(out *wireIndexOutput) error {
	switch result := out.Step; {
	case out.Plan != nil && o.steps == nil && !slices.Contains(slices.Concat(out.Plan.Tasks, out.Plan.Merges), nil):
		o.steps = out.Plan
	case result == nil:
		return errs.New(errs.Invalid, "the outcome is not that of a step of an optimization")
	case result.IsMerge:
		o.merged = append(o.merged, result)
	default:
		o.inputs[result.Group] = append(o.inputs[result.Group], result)
	}
	return nil
}

func (o *optimizeCommit) commit(ctx context.Context, resources work.Resources) error {
	if o.steps == nil || len(o.merged) < o.merges {
		return table.Retryable("version %d was cleaned up while its indexes were optimized", o.first)
	}
	slices.SortFunc(o.merged, func(a, b *index.StepResult) int { return cmp.Compare(a.Group, b.Group) })
	job := index.NewJob(o.current, resources, nil)
	job.Warn = o.listener.Warning
	committed, report, err := job.CommitSteps(ctx, o.merged)
	if o.warnOf(report.Skipped); err == nil && committed != nil {
		o.locked(func() { o.current, o.indexWork.isCommitted = committed, true })
	}
	return err
}

func (o *optimizeCommit) warnOf(skipped []index.Skipped) {
	for _, each := range skipped {
		o.listener.Warning(each.String())
	}
}

func (o *optimizeCommit) abandon(ctx context.Context) error {
	var segments []index.Segment
	for _, each := range slices.Concat(o.merged, slices.Concat(slices.Collect(maps.Values(o.inputs))...)) {
		if each.Segment != nil {
			segments = append(segments, *each.Segment)
		}
	}
	return index.Discard(context.WithoutCancel(ctx), o.current.Table, segments)
}
