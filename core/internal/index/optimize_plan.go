package index

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// stepFormat rises when an older library must not read a newer one's tasks and results.
const stepFormat = 1

// leastTaskRows is the size below which new rows are not divided among workers unasked.
const leastTaskRows = 100_000

// ErrNeedsTraining ends the planning of a job that may not train.
var ErrNeedsTraining = errors.New("an index needs a new model")

// OptimizePlan is an optimization for other machines. Its tasks index new rows, and then each merge makes one segment
// of its group's results and the older segments that it replaces.
type OptimizePlan struct {
	Tasks   []*Step   `json:"tasks"`
	Merges  []*Step   `json:"merges"`
	Skipped []Skipped `json:"skipped"`
}

// Step is a task or a merge, as it travels.
type Step struct {
	Format      int    `json:"format"`
	ReadVersion uint64 `json:"read_version"`
	IndexName   string `json:"index_name"`
	Group       int    `json:"group"`
	IsMerge     bool   `json:"merge,omitempty"`
	// Fragments is what its segment covers.
	Fragments []uint32 `json:"fragments"`
	// Like is the uuid of the segment whose parameters it takes. Without one, it only has untrained segments removed.
	Like string `json:"like,omitempty"`
	// Model stands in for that segment's parameters and model.
	Model json.RawMessage `json:"model,omitempty"`
	// Merged has the uuids of the segments that it copies from.
	Merged []string `json:"merged,omitempty"`
}

// PlanOptimize trains any new model, and writes nothing. Unless the options bound a task, the new rows of a segment
// are divided among some workers.
func (j *Job) PlanOptimize(ctx context.Context, options OptimizeOptions, workers int) (*OptimizePlan, error) {
	v, extensions, err := j.planAll(ctx, options)
	if err != nil {
		return nil, err
	}
	plan := &OptimizePlan{Skipped: []Skipped{}}
	for i := range extensions {
		x := &extensions[i]
		var merges []*Step
		var err error
		if x.skipped == nil {
			merges, err = j.planMerges(ctx, v, x, options)
		}
		if err := x.unlessSkipped(err); err != nil {
			return nil, err
		} else if x.skipped != nil {
			plan.Skipped = append(plan.Skipped, x.whySkipped())
		}
		for _, merge := range merges {
			merge.Group, plan.Merges = len(plan.Merges), append(plan.Merges, merge)
			tasks, err := merge.tasks(ctx, v, options.MaxRowsPerTask, workers)
			if err != nil {
				return nil, err
			}
			plan.Tasks = append(plan.Tasks, tasks...)
		}
	}
	return plan, nil
}

func (j *Job) planMerges(ctx context.Context, v *catalog.View, x *extension, options OptimizeOptions) (merges []*Step, _ error) {
	blank := Step{Format: stepFormat, ReadVersion: v.Version(), IndexName: x.name, IsMerge: true, Fragments: []uint32{}}
	if len(x.batches) == 0 && x.hasUntrained {
		return []*Step{&blank}, nil
	}
	var like *catalog.Entry
	for _, each := range x.batches {
		if wanted := x.pattern(v, each); wanted != like {
			like, blank.Like, blank.Model = wanted, table.SegmentID(wanted.Id), nil
			r, err := writer.RecipeOf(ctx, v, like, x.retrain)
			if err == nil && r.Type.Model != nil && r.Learnt == nil {
				if j.MayNotTrain {
					return nil, ErrNeedsTraining
				}
				blank.Model, err = j.Train(ctx, v, r, v.Live)
			}
			if x.outgrown && errors.Is(err, segment.ErrTooFewRows) {
				if err = x.keepModel(ctx, v, options); err == nil {
					return j.planMerges(ctx, v, x, options)
				}
			}
			if err != nil {
				return nil, err
			}
		}
		merge := blank
		merge.Fragments = each.fragments.ToArray()
		for i := 0; i < len(each.merged) && !options.Retrain; i++ {
			merge.Merged = append(merge.Merged, table.SegmentID(each.merged[i].Id))
		}
		merges = append(merges, &merge)
	}
	return merges, nil
}

// tasks divides the fragments of a merge that it cannot copy from older segments.
func (s *Step) tasks(ctx context.Context, v *catalog.View, mostRows *int64, workers int) (tasks []*Step, _ error) {
	merged, err := writer.Find(v, s.Merged)
	if err != nil {
		return nil, err
	}
	fresh := roaring.AndNot(roaring.BitmapOf(s.Fragments...), catalog.CoveredBy(merged))
	runs := evenRuns(v.Snapshot, fresh, max(1, min(workers, int(v.RecordedRows(fresh)/leastTaskRows))))
	if mostRows != nil {
		batches, err := packWith(ctx, v, nil, fresh, uint64(*mostRows))
		if runs = nil; err != nil {
			return nil, err
		}
		for _, each := range batches {
			runs = append(runs, each.fragments.ToArray())
		}
	}
	for _, run := range runs {
		task := *s
		task.IsMerge, task.Merged, task.Fragments = false, nil, run
		tasks = append(tasks, &task)
	}
	return tasks, nil
}
