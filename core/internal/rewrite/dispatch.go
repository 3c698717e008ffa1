package rewrite

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
)

// A group is started once it wants this share of the bytes that may be fetched ahead, so several are on their way.
const groupShare = 6

// dispatcher starts the jobs of a stripe in order. Jobs that read remote files go in groups: a group's bytes are fetched,
// neighbouring columns together, while earlier groups are worked on, so no thread waits for a request.
type dispatcher struct {
	*pass
	ctx        context.Context
	goroutines *errgroup.Group
	// running counts the groups that have not ended.
	running sync.WaitGroup

	next *jobGroup
	// started is closed once the previous group has started all its jobs.
	started chan struct{}
}

type jobGroup struct {
	file.Prefetch
	jobs []jobFunc
}

func (d *dispatcher) add(j job, do jobFunc) error {
	// A job that might not fit beside the others gets a group of its own.
	if d.next != nil && d.next.Bytes() > 0 && d.next.Bytes()+j.bytes > d.next.Limit {
		if err := d.flush(); err != nil {
			return err
		}
	}
	if d.next == nil {
		d.next = &jobGroup{Prefetch: file.Prefetch{Limit: d.AheadBytes / 2}}
	}
	d.next.jobs = append(d.next.jobs, do)
	if d.AheadBytes > 0 {
		d.prefetch(j)
	}
	if bytes := d.next.Bytes(); bytes > 0 && bytes < d.AheadBytes/groupShare {
		return nil
	}
	return d.flush()
}

func (d *dispatcher) prefetch(j job) {
	for _, s := range j.spans {
		switch {
		case j.method == splice:
			d.next.Splice(d.sink, s.liveRows())
		case j.method == copyPages:
			d.next.Copy(d.sink, s.page)
		// A small part of something is better read on demand.
		case s.page != nil && 4*(s.to-s.from) >= s.page.Rows:
			d.next.Page(s.page)
		case s.page == nil && s.column.Stored != nil && 4*uint64(s.to-s.from) >= s.column.Fragment.Rows:
			d.next.Column(s.column.Stored)
		}
	}
}

// flush sends off the group that is being gathered. It waits for memory, or for a thread if nothing is fetched.
func (d *dispatcher) flush() error {
	next, previous := d.next, d.started
	if d.next = nil; next == nil {
		return nil
	}
	bytes := next.Bytes()
	if bytes == 0 && isClosed(previous) {
		return d.startJobs(next, &d.running)
	}
	// Even a group that fetches nothing takes its share, or their number would have no bound.
	bytes = max(bytes, d.AheadBytes/256)
	if err := d.prefetching.Acquire(d.ctx, bytes); err != nil {
		return err
	}
	started := make(chan struct{})
	d.started = started
	d.running.Add(1)
	var running sync.WaitGroup
	d.goroutines.Go(func() (err error) {
		defer d.goroutines.Go(func() error {
			running.Wait()
			next.Release()
			d.prefetching.Release(bytes)
			d.running.Done()
			return nil
		})
		defer errs.Recover(&err)
		defer close(started)
		if err := next.Fetch(d.ctx); err != nil {
			return err
		}
		if previous != nil {
			<-previous
		}
		return d.startJobs(next, &running)
	})
	return nil
}

func isClosed(started chan struct{}) bool {
	select {
	case <-started:
		return true
	default:
		return started == nil
	}
}

func (d *dispatcher) startJobs(next *jobGroup, running *sync.WaitGroup) error {
	for _, do := range next.jobs {
		running.Add(1)
		err := d.start(d.ctx, d.goroutines, func(space *workspace) error {
			defer running.Done()
			return do(d.ctx, space)
		})
		if err != nil {
			running.Done()
			return err
		}
	}
	return nil
}
