package core

import (
	"context"
	"encoding/json"

	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// OptimizePlan is [Dataset.OptimizeIndices] in steps for any machines: all of the tasks, and then the merges.
type OptimizePlan struct {
	// Tasks index new rows.
	Tasks []OptimizeStep `json:"tasks"`
	// Merges each make one segment of a group's results, and of the older segments that it replaces.
	Merges []OptimizeStep `json:"merges"`
}

// OptimizeStep is a task or a merge.
type OptimizeStep struct {
	IndexName string `json:"index_name"`
	// Group ties a merge to its tasks.
	Group int `json:"group"`
	// FragmentIDs is what its segment will cover.
	FragmentIDs []uint32 `json:"fragment_ids"`
	// Text is opaque, and has no credentials.
	Text string `json:"text"`
}

// PlanOptimizeIndices trains any new model, and writes nothing. Each index that it skips is a warning.
func (d *Dataset) PlanOptimizeIndices(ctx context.Context, options OptimizeOptions, resources Resources, progress ProgressFunc) (plan OptimizePlan, err error) {
	err = d.runIndexJob(ctx, resources, progress, func(job *index.Job) (*table.Snapshot, error) {
		planned, err := job.PlanOptimize(ctx, index.OptimizeOptions(options), 1)
		if err != nil {
			return nil, err
		}
		d.warnOfSkipped(ctx, newIndexReport(index.Report{Skipped: planned.Skipped}))
		if plan.Tasks, err = newOptimizeSteps(planned.Tasks); err == nil {
			plan.Merges, err = newOptimizeSteps(planned.Merges)
		}
		return nil, err
	})
	return plan, err
}

func newOptimizeSteps(steps []*index.Step) ([]OptimizeStep, error) {
	converted := make([]OptimizeStep, len(steps))
	for i, step := range steps {
		text, err := json.Marshal(step)
		if err != nil {
			return nil, err
		}
		converted[i] = OptimizeStep{step.IndexName, step.Group, step.Fragments, string(text)}
	}
	return converted, nil
}

// ExecuteOptimizeStep does the work in a step's text, on any version of its table, and commits nothing.
// A merge takes the results of the tasks, and ignores those of other groups.
func (d *Dataset) ExecuteOptimizeStep(ctx context.Context, step string, results []string, resources Resources, progress ProgressFunc) (result string, err error) {
	err = d.runIndexJob(ctx, resources, progress, func(job *index.Job) (*table.Snapshot, error) {
		decoded, err := index.DecodeStep([]byte(step))
		if err != nil {
			return nil, err
		}
		inputs, err := decodeStepResults(results)
		if err != nil {
			return nil, err
		}
		done, err := job.Execute(ctx, decoded, inputs)
		if err != nil {
			return nil, err
		}
		text, err := json.Marshal(done)
		result = string(text)
		return nil, err
	})
	return result, err
}

// CommitOptimizeIndices publishes the results of any of a plan's merges in one version, and removes what their tasks wrote.
func (d *Dataset) CommitOptimizeIndices(ctx context.Context, results []string, resources Resources, progress ProgressFunc) (report IndexReport, err error) {
	err = d.runIndexJob(ctx, resources, progress, func(job *index.Job) (*table.Snapshot, error) {
		merged, err := decodeStepResults(results)
		if err != nil {
			return nil, err
		}
		committed, done, err := job.CommitSteps(ctx, merged)
		report = newIndexReport(done)
		return committed, err
	})
	d.warnOfSkipped(ctx, report)
	return report, err
}

func decodeStepResults(texts []string) (results []*index.StepResult, err error) {
	results = make([]*index.StepResult, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		results[i], err = index.DecodeStepResult([]byte(texts[i]))
	}
	return results, err
}
