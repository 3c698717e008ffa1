package index

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// StepResult is what a task or a merge wrote, as it travels.
type StepResult struct {
	Format      int    `json:"format"`
	ReadVersion uint64 `json:"read_version"`
	IndexName   string `json:"index_name"`
	Group       int    `json:"group"`
	IsMerge     bool   `json:"merge,omitempty"`
	// Segment may be nil.
	Segment *Segment `json:"segment"`
	// Skipped says why some rows were not indexed.
	Skipped *Skipped `json:"skipped,omitempty"`
	// Consumed has the tasks' segments that a merge copied. The commit removes them, since the merge may be repeated.
	Consumed []Segment `json:"consumed,omitempty"`
}

// DecodeStep reads the JSON of a task or a merge.
func DecodeStep(data []byte) (*Step, error) {
	var step Step
	err := json.Unmarshal(data, &step)
	return &step, checkStep("task", err, step.Format, step.ReadVersion > 0 && step.IndexName != "" && step.Fragments != nil)
}

// DecodeStepResult reads the JSON of a result.
func DecodeStepResult(data []byte) (*StepResult, error) {
	var wire struct {
		StepResult
		Fragments []uint32 `json:"fragments"`
	}
	err := json.Unmarshal(data, &wire)
	return &wire.StepResult, checkStep("result", err, wire.Format, wire.ReadVersion > 0 && wire.IndexName != "" && wire.Fragments == nil)
}

func checkStep(name string, err error, format int, isWhole bool) error {
	switch {
	case format > stepFormat:
		return errs.New(errs.Unsupported, "the %s has format %d: it needs a newer lancecompact", name, format)
	case err != nil:
		return errs.New(errs.Invalid, "the JSON is not a %s of a lancecompact index optimization: %w", name, err)
	case format != stepFormat || !isWhole:
		return errs.New(errs.Invalid, "the JSON is not a %s of a lancecompact index optimization", name)
	}
	return nil
}

// Execute does a step on the version that it was planned on. A merge takes its own group's from among some results,
// and reads any rows that those lack.
func (j *Job) Execute(ctx context.Context, step *Step, results []*StepResult) (*StepResult, error) {
	done := &StepResult{Format: stepFormat, ReadVersion: step.ReadVersion, IndexName: step.IndexName, Group: step.Group, IsMerge: step.IsMerge}
	for _, each := range results {
		if step.IsMerge && !each.IsMerge && each.Segment != nil && each.Group == step.Group && each.IndexName == step.IndexName && each.ReadVersion == step.ReadVersion {
			done.Consumed = append(done.Consumed, *each.Segment)
		}
	}
	if len(done.Consumed) == 1 && len(step.Merged) == 0 && slices.Equal(done.Consumed[0].FragmentIDs, step.Fragments) {
		done.Segment, done.Consumed = &done.Consumed[0], nil
	} else if step.Like != "" {
		x := &extension{name: step.IndexName}
		if err := x.unlessSkipped(j.buildStep(ctx, step, done)); err != nil {
			return nil, j.Finish(ctx, nil, err)
		} else if x.skipped != nil {
			done.Skipped = new(x.whySkipped())
		}
	}
	if done.Segment == nil {
		return done, j.Finish(ctx, nil, nil)
	}
	return done, nil
}

func (j *Job) buildStep(ctx context.Context, step *Step, done *StepResult) error {
	planned, err := j.Snapshot.At(ctx, step.ReadVersion)
	if err != nil && errs.KindOf(err) == errs.NotFound {
		return table.Retryable("version %d, which the work was planned on, is not in the table", step.ReadVersion)
	} else if err != nil {
		return err
	}
	v, err := catalog.OfWritable(ctx, planned)
	if err != nil {
		return err
	}
	found, err := writer.Find(v, append([]string{step.Like}, step.Merged...))
	if err != nil {
		return err
	}
	like, merged := found[0], found[1:]
	r, err := writer.RecipeOf(ctx, v, like, step.Model != nil)
	if err != nil {
		return err
	} else if step.Model != nil {
		r.Parameters = step.Model
	}
	inputs, fragments := merged, roaring.And(roaring.BitmapOf(step.Fragments...), v.Live)
	if len(done.Consumed) > 0 {
		built, err := importSegments(done.Consumed)
		if err != nil {
			return err
		}
		inputs = slices.Concat(merged, built)
	}
	build := func() error {
		if r.MergeInputs, err = j.MergeInputs(v, inputs, planned, nil); err != nil {
			return err
		}
		p, err := j.buildPart(ctx, v, r, nil, fragments)
		if err == nil {
			p.Details.TypeUrl = cmp.Or(like.Details.GetTypeUrl(), p.Details.TypeUrl)
			done.Segment = new(exportSegment(p.IndexMetadata, p.Covered))
		}
		return err
	}
	if err = build(); errors.Is(err, segment.ErrRowsRefused) && len(inputs) > 1 {
		refused := err
		fragments.And(catalog.CoveredBy(inputs))
		return cmp.Or(j.Finish(ctx, nil, nil), build(), refused)
	}
	return err
}

// CommitSteps adds the segments that some merges wrote, in one version.
func (j *Job) CommitSteps(ctx context.Context, results []*StepResult) (*table.Snapshot, Report, error) {
	report, segments, consumed := NewReport(), map[string][]Segment{}, []Segment(nil)
	for _, each := range results {
		if !each.IsMerge {
			return nil, report, errs.New(errs.Invalid, "a result for the index %q is that of a task: give it to the merges, and commit theirs", each.IndexName)
		}
		if consumed = append(consumed, each.Consumed...); each.Skipped != nil {
			report.Skipped = append(report.Skipped, *each.Skipped)
		}
		if each.Segment != nil {
			segments[each.IndexName] = append(segments[each.IndexName], *each.Segment)
		} else if each.Skipped == nil {
			segments[each.IndexName] = slices.Clip(segments[each.IndexName])
		}
	}
	committed, err := j.commitExtensions(ctx, segments)
	if err == nil {
		report.Changed = slices.AppendSeq(report.Changed, maps.Keys(segments))
		slices.Sort(report.Changed)
		// After a commit, a leftover is only work for a cleanup.
		_ = Discard(ctx, j.Snapshot.Table, consumed)
	}
	return committed, report, err
}

func (j *Job) commitExtensions(ctx context.Context, segments map[string][]Segment) (*table.Snapshot, error) {
	if len(segments) == 0 {
		return nil, nil
	}
	v, err := j.latestView(ctx)
	if err != nil {
		return nil, err
	}
	var additions []addition
	oldest := v.Version()
	for _, name := range slices.Sorted(maps.Keys(segments)) {
		a := addition{name: name, mode: modeExtend}
		if len(segments[name]) > 0 {
			entries, err := importSegments(segments[name])
			if err != nil {
				return nil, err
			}
			if a.parts, err = loadParts(ctx, v, entries); err != nil {
				return nil, err
			}
			oldest = min(oldest, oldestVersion(a.parts))
		}
		additions = append(additions, a)
	}
	return j.add(ctx, oldest, additions...)
}
