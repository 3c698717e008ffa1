// Package index builds, commits and describes the indexes of a table. Its packages follow and audit keep them right
// through a compaction and check them. What is inside a segment's files is the business of the package for its type.
package index

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/stale"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Job is one call that may write segments.
type Job struct {
	*writer.Writer
	// Limit bounds Optimize.
	Limit TimeLimit
	// MayNotTrain keeps PlanOptimize from reading rows.
	MayNotTrain bool
	// Stages, which may be nil, is told of the builds that a spec asks for.
	Stages *work.Stages
	stale  *stale.Finder
	// moves is the rewrites since some new segments were built.
	moves []catalog.Move
}

// NewJob starts a job on a version. report may be nil.
func NewJob(snapshot *table.Snapshot, resources work.Resources, report func(work.Progress)) *Job {
	return &Job{Writer: writer.New(snapshot, resources, report), stale: stale.NewFinder(resources)}
}

func (j *Job) latestView(ctx context.Context) (*catalog.View, error) {
	latest, err := j.Snapshot.Table.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return catalog.OfWritable(ctx, latest)
}

func (j *Job) buildPart(ctx context.Context, v *catalog.View, r writer.Recipe, id *pb.IndexMetadata_Id, fragments *roaring.Bitmap) (*part, error) {
	built, err := j.Write(ctx, v, r, id, fragments)
	if err != nil {
		return nil, err
	}
	return &part{built, v}, nil
}
