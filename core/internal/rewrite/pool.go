package rewrite

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/permute"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// MinMemoryLimit is the smallest limit that a Pool keeps to.
const MinMemoryLimit = budget.MinLimit

// Pool is the threads and memory that the rewrites of one job share.
type Pool struct {
	*budget.Budget
	// idle holds a workspace for each thread that is free.
	idle              chan *workspace
	open, prefetching *semaphore.Weighted
	wide              wideRows
}

// workspace is one thread's scratch memory.
type workspace struct {
	reader  scan.Reader
	encoder file.Encoder
	batch   batch.Batch
	// These are for rows that change their order.
	permuter permute.Worker
	places   []uint32
}

// NewPool makes a pool for a table. A small memory limit allows fewer threads.
func NewPool(table store.Store, resources work.Resources) *Pool {
	threads := resources.Threads()
	p := &Pool{Budget: budget.New(threads, resources.Memory())}
	if store.IsRemote(table) {
		p.Budget = budget.NewRemote(threads, cmp.Or(resources.MemoryLimit, budget.DefaultRemoteLimit(threads)))
	}
	p.idle, p.open, p.prefetching = make(chan *workspace, p.Workers), semaphore.NewWeighted(p.OpenBytes), semaphore.NewWeighted(p.AheadBytes)
	p.wide.budget, p.wide.room = p.Budget, semaphore.NewWeighted(p.HeldBytes())
	for range p.Workers {
		p.idle <- &workspace{}
	}
	return p
}

func (p *Pool) take(ctx context.Context) (*workspace, error) {
	select {
	case w := <-p.idle:
		return w, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *Pool) work(w *workspace, job func(*workspace) error) (err error) {
	defer func() {
		// A huge row must not leave its buffers behind, nor a failure its half-made state.
		if err != nil || w.reader.Capacity()+w.encoder.Capacity()+w.batch.Capacity() > 6*p.PageBytes+2<<20 || w.permuter.Capacity() > 6*p.PageBytes {
			w = &workspace{}
		}
		p.idle <- w
	}()
	defer errs.Recover(&err)
	return job(w)
}

// do runs a job here, once a thread is free.
func (p *Pool) do(ctx context.Context, job func(*workspace) error) error {
	w, err := p.take(ctx)
	if err != nil {
		return err
	}
	return p.work(w, job)
}

// start waits for a free thread and runs a job on it. ctx must be the group's.
func (p *Pool) start(ctx context.Context, group *errgroup.Group, job func(*workspace) error) error {
	w, err := p.take(ctx)
	if err == nil {
		group.Go(func() error { return p.work(w, job) })
	}
	return err
}

// each runs a job that opens files for every number below n. Local ones go in runs spread over the threads;
// remote ones mostly wait, and need none.
func (p *Pool) each(ctx context.Context, n int, job func(i int) error) error {
	if p.AheadBytes > 0 {
		return work.InParallel(ctx, n, store.RemoteRequests, func(_ context.Context, i int) error { return job(i) })
	}
	const run = 16
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for first := 0; first < n; first += run {
			err := p.start(ctx, group, func(*workspace) error {
				for i := first; i < min(n, first+run); i++ {
					if err := job(i); err != nil {
						return err
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}
