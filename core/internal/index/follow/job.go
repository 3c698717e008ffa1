package follow

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/index/stale"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Job keeps the indexes right through the attempts at one commit of rewrites.
type Job struct {
	writer *writer.Writer
	stale  *stale.Finder
	// obstacles and mergeable keep, by the segments' uuids, answers that take reads.
	obstacles map[string]obstacle
	mergeable map[string]bool
}

// NewJob starts a job whose segments a writer is to write.
func NewJob(w *writer.Writer) *Job {
	return &Job{writer: w, stale: stale.NewFinder(w.Resources), obstacles: map[string]obstacle{}, mergeable: map[string]bool{}}
}

// Finish removes what the job wrote and committed does not name, and returns cause, the commit's error.
func (j *Job) Finish(ctx context.Context, committed *table.Snapshot, cause error) error {
	return j.writer.Finish(ctx, committed, cause)
}
