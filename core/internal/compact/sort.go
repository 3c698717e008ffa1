package compact

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/order"
	"github.com/lancecompact/lancecompact/core/internal/rewrite"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	// defaultSortBytes is what a sort holds, besides its buffers, if no memory limit is given.
	defaultSortBytes = 256 << 20
	// placesShare is the part of that which holds the permutation.
	placesShare = 8
)

// divideMemory says what a task's buffers may take, and what a sort may hold besides.
func (o *Options) divideMemory() (buffers work.Resources, sortBytes int64) {
	switch buffers = o.Resources(); {
	case !o.sorts():
		return buffers, 0
	case buffers.MemoryLimit == 0:
		return buffers, defaultSortBytes
	}
	buffers.MemoryLimit = min(buffers.MemoryLimit/2, budget.DefaultRemoteLimit(buffers.Threads()))
	return buffers, *o.MemoryLimit - buffers.MemoryLimit
}

func (j *job) newPlacesScratch(pool *rewrite.Pool) *extsort.Scratch {
	_, memory := j.options.divideMemory()
	return extsort.NewScratch(pool.Blocks, memory/placesShare)
}

// sort gives a spec the label of its run, and a Shuffle unless the rows are in order already.
func (j *job) sort(ctx context.Context, task *Task, pool *rewrite.Pool, scratch *extsort.Scratch, spec *rewrite.Spec) error {
	by, err := j.order()
	if err != nil {
		return err
	} else if task.rows() > mostSortRows {
		return errs.New(errs.Invalid, "a task of %d rows cannot be sorted", task.rows())
	}
	if spec.Label = by.RunOf(j.snapshot.Fragment(task.Fragments[0].Id)); spec.Label != "" && len(task.Fragments) == 1 && !j.options.resortsAll() {
		return nil
	}
	_, memory := j.options.divideMemory()
	memory -= memory / placesShare
	places, err := by.Places(ctx, order.Job{Snapshot: j.snapshot, Sources: spec.Sources, Budget: pool.Budget, MemoryBytes: memory, Scratch: scratch})
	if spec.Label = by.NewRun(); places != nil {
		spec.Shuffle = &rewrite.Shuffle{Places: places, MemoryBytes: memory}
	}
	return err
}
