package rewrite

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
)

// A wave is started once it wants this share of the bytes that may be fetched ahead, so several are on their way.
const waveShare = 6

// waves starts the jobs of a stripe in order. Jobs that read remote files go in waves: a wave's bytes are fetched,
// neighbouring columns together, while earlier waves are worked on, so no thread waits for a request.
type waves struct {
	*output
	ctx   context.Context
	group *errgroup.Group
	// running counts the waves that have not ended.
	running sync.WaitGroup

	next *wave
	// started is closed once the previous wave has started all its jobs.
	started chan struct{}
}

type wave struct {
	file.Prefetch
	jobs     []job
	segments []*file.PageWriter
}

func (w *waves) add(j job, segment *file.PageWriter) error {
	// A job that might not fit beside the others gets a wave of its own.
	if w.next != nil && w.next.Bytes() > 0 && w.next.Bytes()+j.bytes > w.next.Limit {
		if err := w.flush(); err != nil {
			return err
		}
	}
	if w.next == nil {
		w.next = &wave{Prefetch: file.Prefetch{Limit: w.AheadBytes / 2}}
	}
	w.next.jobs, w.next.segments = append(w.next.jobs, j), append(w.next.segments, segment)
	if w.AheadBytes > 0 {
		w.want(j)
	}
	if bytes := w.next.Bytes(); bytes > 0 && bytes < w.AheadBytes/waveShare {
		return nil
	}
	return w.flush()
}

func (w *waves) want(j job) {
	for _, s := range j.spans {
		switch {
		case j.method == splice:
			w.next.Splice(w.Sink, s.liveRows())
		case j.method == copyPages:
			w.next.Copy(w.Sink, s.page)
		// A small part of something is better read on demand.
		case s.page != nil && 4*(s.to-s.from) >= s.page.Rows:
			w.next.Page(s.page)
		case s.page == nil && s.column.Stored != nil && 4*uint64(s.to-s.from) >= s.column.Fragment.Rows:
			w.next.Column(s.column.Stored)
		}
	}
}

// flush sends off the wave that is being gathered. It waits for memory, or for a thread if nothing is fetched.
func (w *waves) flush() error {
	next, previous := w.next, w.started
	if w.next = nil; next == nil {
		return nil
	}
	bytes := next.Bytes()
	if bytes == 0 && isClosed(previous) {
		return w.startJobs(next, &w.running)
	}
	// Even a wave that fetches nothing takes its share, or their number would have no bound.
	bytes = max(bytes, w.AheadBytes/256)
	if err := w.ahead.Acquire(w.ctx, bytes); err != nil {
		return err
	}
	started := make(chan struct{})
	w.started = started
	w.running.Add(1)
	var running sync.WaitGroup
	w.group.Go(func() (err error) {
		defer w.group.Go(func() error {
			running.Wait()
			next.Release()
			w.ahead.Release(bytes)
			w.running.Done()
			return nil
		})
		defer errs.Recover(&err)
		defer close(started)
		if err := next.Fetch(w.ctx); err != nil {
			return err
		}
		if previous != nil {
			<-previous
		}
		return w.startJobs(next, &running)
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

func (w *waves) startJobs(next *wave, running *sync.WaitGroup) error {
	for i, j := range next.jobs {
		running.Add(1)
		err := w.start(w.ctx, w.group, func(space *workspace) error {
			defer running.Done()
			return w.runJob(w.ctx, space, j, next.segments[i])
		})
		if err != nil {
			running.Done()
			return err
		}
	}
	return nil
}
