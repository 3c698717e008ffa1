package bucket

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Connection is what the stores of one bucket share, if they have the same options.
type Connection struct {
	connecting, probing *semaphore.Weighted
	current             atomic.Pointer[session]
	// conditional is set once the server has been seen to honour a condition.
	conditional atomic.Bool
}

// NewConnection makes one that connects on first use.
func NewConnection() *Connection {
	return &Connection{connecting: semaphore.NewWeighted(1), probing: semaphore.NewWeighted(1)}
}

// session is a client with one set of credentials.
type session struct {
	Client
	policy
	secrets []string
	// Both are zero if the credentials last.
	refreshAt, expiresAt time.Time
}

func (s *session) fresh() bool {
	return s != nil && (s.refreshAt.IsZero() || time.Now().Before(s.refreshAt))
}

// session connects on first use, and again when vended credentials are about to expire.
func (b *Store) session(ctx context.Context) (*session, error) {
	if current := b.current.Load(); current.fresh() {
		return current, nil
	}
	if err := b.connecting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer b.connecting.Release(1)
	current := b.current.Load()
	if current.fresh() {
		return current, nil
	}
	next, err := b.connect(ctx)
	if err != nil {
		if current == nil || !time.Now().Before(current.expiresAt) {
			return nil, err
		}
		// The old credentials still work, and the source may recover before they stop.
		next = new(*current)
	}
	if !next.fresh() {
		// Credentials that are due as soon as they arrive must not cost a call for each request.
		next.refreshAt = time.Now().Add(max(time.Until(next.expiresAt)/2, 50*time.Millisecond))
	}
	b.current.Store(next)
	return next, nil
}

func (b *Store) connect(ctx context.Context) (_ *session, err error) {
	var vended map[string]string
	if b.Vend != nil {
		if vended, err = b.Vend(ctx); err != nil {
			return nil, fmt.Errorf("getting credentials for %s: %w", b.Address, err)
		}
	}
	settings, err := b.Vendor.settle(b.Options, vended, b.Environment, b.BaseID)
	if err != nil {
		return nil, err
	}
	settings.Kept = &b.Transports.kept
	s := &session{policy: settings.policy()}
	if millis := settings.number(expiresAt, 0); millis > 0 && b.Vend != nil {
		s.expiresAt = time.UnixMilli(millis)
		s.refreshAt = time.UnixMilli(millis - settings.number(refreshOffset, 60_000))
	}
	client, err := settings.httpClient(b.Transports)
	if err == nil && settings.Err() == nil {
		bounded, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		s.Client, err = b.Vendor.Connect(bounded, b.Address, settings, client)
	}
	s.secrets = settings.secrets
	switch {
	case settings.Err() != nil:
		return nil, settings.Err()
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		kind := errs.KindOf(err)
		if kind == errs.Cancelled {
			kind = errs.IO
		}
		return nil, errs.New(kind, "%s: %s", b.Address, s.scrub(err.Error()))
	}
	return s, nil
}
