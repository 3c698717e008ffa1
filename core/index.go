package core

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// DescribeIndices describes every index of d's version, whatever its type, in order of name.
func (d *Dataset) DescribeIndices(ctx context.Context) (_ []IndexDescription, err error) {
	defer errs.Recover(&err)
	descriptions, err := index.Describe(ctx, d.snapshot.Load())
	return convertAll(descriptions, newIndexDescription), err
}

// IndexStatistics returns what stock Lance's index_stats does, ready for json.Marshal.
func (d *Dataset) IndexStatistics(ctx context.Context, name string) (_ map[string]any, err error) {
	defer errs.Recover(&err)
	return index.Statistics(ctx, d.snapshot.Load(), name)
}

// DropIndex removes every segment of an index. The files stay until a cleanup.
func (d *Dataset) DropIndex(ctx context.Context, name string) error {
	return d.commit(ctx, func(s *table.Snapshot) (*table.Snapshot, error) { return index.Drop(ctx, s, name) })
}

// RemapIndices catches up with every compaction that deferred its remap, in one commit, and trims the
// fragment reuse index. It works on the latest version. With nothing to do, it writes nothing.
func (d *Dataset) RemapIndices(ctx context.Context, resources Resources, progress ProgressFunc) (report IndexReport, err error) {
	err = d.runIndexJob(ctx, resources, progress, func(job *index.Job) (*table.Snapshot, error) {
		committed, done, err := follow.NewJob(job.Writer).CatchUp(ctx)
		report = newIndexReport(done)
		return committed, err
	})
	return report, err
}

// CreateIndex builds an index over all rows of d's version and commits it as one segment. It returns the index's name.
// With FragmentIDs and a UUID, it writes one piece of an INVERTED index for [Dataset.JoinIndexPieces], and commits nothing.
func (d *Dataset) CreateIndex(ctx context.Context, spec IndexSpec, resources Resources, progress ProgressFunc) (name string, err error) {
	err = d.runIndexJob(ctx, resources, progress, func(job *index.Job) (_ *table.Snapshot, err error) {
		if spec.Name, err = job.NameFor(ctx, index.Spec(spec)); err != nil {
			return nil, err
		}
		return job.Create(ctx, index.Spec(spec))
	})
	if err != nil {
		return "", err
	}
	return spec.Name, nil
}

// PlanIndexSegments checks the spec of an index, and divides it into at most count segments. It writes nothing.
// A vector index is trained here, so that they share one model.
func (d *Dataset) PlanIndexSegments(ctx context.Context, spec IndexSpec, count int, resources Resources, progress ProgressFunc) (plan IndexPlan, err error) {
	err = d.runIndexJob(ctx, resources, progress, func(job *index.Job) (*table.Snapshot, error) {
		split, err := job.Split(ctx, index.Spec(spec), count)
		plan = IndexPlan{IndexSpec(split.Spec), split.FragmentIDs}
		return nil, err
	})
	return plan, err
}

// BuildIndexSegment writes a segment over spec.FragmentIDs of d's version, and commits nothing.
func (d *Dataset) BuildIndexSegment(ctx context.Context, spec IndexSpec, resources Resources, progress ProgressFunc) (built IndexSegment, err error) {
	err = d.runIndexJob(ctx, resources, progress, func(job *index.Job) (*table.Snapshot, error) {
		segment, err := job.Build(ctx, index.Spec(spec))
		built = newIndexSegment(segment)
		return nil, err
	})
	return built, err
}

// MergeIndexSegments writes one segment that covers what some disjoint segments of one column and type do.
// It commits nothing, and leaves their files alone.
func (d *Dataset) MergeIndexSegments(ctx context.Context, segments []IndexSegment, resources Resources, progress ProgressFunc) (merged IndexSegment, err error) {
	err = d.runIndexJob(ctx, resources, progress, func(job *index.Job) (*table.Snapshot, error) {
		segment, err := job.Merge(ctx, convertAll(segments, IndexSegment.internal))
		merged = newIndexSegment(segment)
		return nil, err
	})
	return merged, err
}

// JoinIndexPieces makes one segment of the pieces that CreateIndex, or stock Lance, wrote under a uuid. It commits nothing.
func (d *Dataset) JoinIndexPieces(ctx context.Context, uuid, indexType string, resources Resources) error {
	return d.runIndexJob(ctx, resources, nil, func(job *index.Job) (*table.Snapshot, error) { return nil, job.JoinPieces(ctx, uuid, indexType) })
}

// CommitIndexSegments adds disjoint segments to an index, and numbers them in the order given. They replace
// the index's segments that they wholly cover. One that the table has moved on from is remapped, trimmed or
// refused with KindConflict. Committing an index's own segments again only numbers those that have no number.
func (d *Dataset) CommitIndexSegments(ctx context.Context, name, column string, segments []IndexSegment, resources Resources, progress ProgressFunc) error {
	return d.runIndexJob(ctx, resources, progress, func(job *index.Job) (*table.Snapshot, error) {
		return job.Commit(ctx, name, column, convertAll(segments, IndexSegment.internal))
	})
}

// DiscardIndexSegments removes the files of segments that nobody will commit. It refuses any that a version has held.
func (d *Dataset) DiscardIndexSegments(ctx context.Context, segments []IndexSegment) (err error) {
	defer errs.Recover(&err)
	return index.Discard(ctx, d.snapshot.Load().Table, convertAll(segments, IndexSegment.internal))
}

// OptimizeIndices extends indexes over the rows of d's version that they lack, in one commit.
// It trains a vector index again if the table has outgrown that. With nothing to do, it writes nothing.
// Each index that it skips is also a warning.
func (d *Dataset) OptimizeIndices(ctx context.Context, options OptimizeOptions, resources Resources, progress ProgressFunc) (report IndexReport, err error) {
	return d.optimizeWithin(ctx, index.OptimizeOptions(options), index.TimeLimit{}, resources, progress)
}

func (d *Dataset) optimizeWithin(ctx context.Context, options index.OptimizeOptions, limit index.TimeLimit, resources Resources, progress ProgressFunc) (report IndexReport, err error) {
	err = d.runIndexJob(ctx, resources, progress, func(job *index.Job) (*table.Snapshot, error) {
		job.Limit = limit
		committed, done, err := job.Optimize(ctx, options)
		report = newIndexReport(done)
		return committed, err
	})
	d.warnOfSkipped(ctx, report)
	return report, err
}

func (d *Dataset) warnOfSkipped(ctx context.Context, report IndexReport) {
	for _, skipped := range report.Skipped {
		d.warner(ctx)(index.Skipped(skipped).String())
	}
}

// BackfillSegmentSeq numbers the segments that have no segment_seq, oldest first, and returns how many there were.
// If there are none, it writes nothing.
func (d *Dataset) BackfillSegmentSeq(ctx context.Context) (numbered int, err error) {
	err = d.commit(ctx, func(s *table.Snapshot) (committed *table.Snapshot, err error) {
		committed, numbered, err = s.Table.BackfillSegmentSeq(ctx)
		return committed, err
	})
	return numbered, err
}

// RepairSegmentSeq rebuilds a damaged ledger of segment numbers, and reports whether it was damaged.
// If it was not, it writes nothing.
func (d *Dataset) RepairSegmentSeq(ctx context.Context) (repaired bool, err error) {
	err = d.commit(ctx, func(s *table.Snapshot) (committed *table.Snapshot, err error) {
		committed, repaired, err = s.Table.RepairSegmentSeq(ctx)
		return committed, err
	})
	return repaired, err
}

// EnforceSegmentSeq chooses whether a table that has segment numbers carries the writer flag that locks out
// writers who would drop them, stock Lance among them. If the choice stands already, it writes nothing.
func (d *Dataset) EnforceSegmentSeq(ctx context.Context, enforce bool) error {
	return d.commit(ctx, func(s *table.Snapshot) (*table.Snapshot, error) { return s.Table.EnforceSegmentSeq(ctx, enforce) })
}

// runIndexJob advances d to the version that run returns, if it returns one.
func (d *Dataset) runIndexJob(ctx context.Context, resources Resources, progress ProgressFunc, run func(*index.Job) (*table.Snapshot, error)) error {
	return d.commit(ctx, func(s *table.Snapshot) (*table.Snapshot, error) {
		granted, release, err := d.leaseResources(ctx, resources)
		if err != nil {
			return nil, err
		}
		defer release()
		job := index.NewJob(s, granted, reporter(progress))
		job.Warn, job.Stages = d.warner(ctx), stagesOf(ctx)
		committed, err := run(job)
		return committed, s.Overtaken(ctx, err)
	})
}
