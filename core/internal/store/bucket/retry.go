package bucket

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 4 * time.Second
	// A request gets one more timeout for each such amount that it moves.
	bytesPerTimeout = 4 << 20
)

// policy says how long to keep trying.
type policy struct {
	timeout, retryFor                  time.Duration
	retries, dialRetries, downloadMore int64
}

func (s *Settings) policy() policy {
	return policy{
		timeout:  s.duration("timeout", 30*time.Second),
		retryFor: time.Duration(min(s.number("client_retry_timeout", 180), 1<<30)) * time.Second,
		retries:  s.number("client_max_retries", 10), dialRetries: s.number("client_max_retries", 5),
		downloadMore: s.number("download_retry_count", 3),
	}
}

// request is one thing to ask of the store.
type request struct {
	// action and path describe it in errors.
	action, path string
	bytes        int64
	// finish lets an attempt that has begun outlast a cancellation, since its outcome must be known.
	finish bool
	send   func(ctx context.Context, client Client) error
}

// do sends a request until it succeeds, fails for good or runs out of retries.
func (b *Store) do(ctx context.Context, r request) error {
	started, uncertain := time.Now(), false
	for retries := int64(0); ; retries++ {
		s, err := b.attempt(ctx, &r)
		if err == nil {
			return nil
		}
		f := &failure{action: r.action, location: b.Location(r.path), attempts: retries + 1, uncertain: uncertain}
		if s == nil || errs.KindOf(err) == errs.Internal || errs.KindOf(err) == errs.Corrupt {
			return f.unsent(err)
		}
		f.explain(s, err)
		uncertain = f.uncertain
		pause := min(longestPause, firstPause<<min(retries, 10))
		pause = pause/2 + rand.N(pause/2)
		if ctx.Err() == nil && (retries >= f.retries(s.policy) || time.Since(started)+pause > s.retryFor) {
			return f.withKind()
		}
		select {
		case <-ctx.Done():
			return f.unsent(ctx.Err())
		case <-time.After(pause):
		}
	}
}

// attempt returns no session if it sent nothing.
func (b *Store) attempt(ctx context.Context, r *request) (s *session, err error) {
	defer errs.Recover(&err)
	if err := b.inFlight.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer b.inFlight.Release(1)
	if s, err = b.session(ctx); err != nil {
		return nil, err
	}
	if r.finish {
		ctx = context.WithoutCancel(ctx)
	}
	limit := s.timeout * time.Duration(1+min(r.bytes/bytesPerTimeout, 1000))
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err = r.send(ctx, s.Client); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = timedOut(limit)
	}
	return s, err
}
