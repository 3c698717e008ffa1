package bucket

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// Config says where a store is, and how to reach it.
type Config struct {
	Vendor  *Vendor
	Address store.Address
	// BaseID is set for one of a table's base paths.
	BaseID               *uint32
	Options, Environment map[string]string
	Transports           *Transports
	*Connection
	// Vend, which may be nil, gives options that override the others and may expire.
	Vend func(ctx context.Context) (map[string]string, error)
}

// Store is the keys under one prefix of a bucket.
type Store struct {
	Config
	inFlight *semaphore.Weighted
	// copyRefused is set once the server has turned down a copy.
	copyRefused atomic.Bool
	relaying    sync.Mutex
	chunks      chunkCache
}

var _ store.Remote = (*Store)(nil)

// New makes a store, which connects on first use.
func New(config Config) *Store {
	return &Store{Config: config, inFlight: semaphore.NewWeighted(store.RemoteRequests)}
}

// Location implements store.Store.
func (b *Store) Location(path string) string { return b.Address.Join(path).String() }

// KeepsFolders is true on Azure, where an account may have a hierarchical namespace.
func (b *Store) KeepsFolders() bool { return b.Address.Scheme == "az" || b.Address.Scheme == "abfss" }

func (b *Store) key(path string) (string, error) {
	if path != "" && !store.IsKey(path) {
		return "", errs.New(errs.Corrupt, "the path %q leads outside %s", path, b.Address)
	}
	return b.Address.Join(path).Path, nil
}

// Stat implements store.Store.
func (b *Store) Stat(ctx context.Context, path string) (info store.Info, err error) {
	key, err := b.key(path)
	if err != nil {
		return info, err
	}
	err = b.do(ctx, request{action: "reading", path: path, send: func(ctx context.Context, client Client) (err error) {
		info, err = client.Head(ctx, key)
		return err
	}})
	info.Name = key[strings.LastIndexByte(key, '/')+1:]
	return info, err
}

func (b *Store) put(ctx context.Context, path string, data []byte, onlyIfAbsent bool) error {
	key, err := b.key(path)
	if err != nil {
		return err
	}
	return b.do(ctx, request{action: "writing", path: path, bytes: int64(len(data)), finish: true, send: func(ctx context.Context, client Client) error {
		body := newBody(data)
		defer body.revoke()
		return client.Put(ctx, key, body, onlyIfAbsent)
	}})
}

// Put implements store.Store.
func (b *Store) Put(ctx context.Context, path string, data []byte) error {
	if err := b.checkConditional(ctx); err != nil {
		return err
	}
	return b.put(ctx, path, data, false)
}

// PutNew implements store.Store.
func (b *Store) PutNew(ctx context.Context, path string, data []byte) error {
	if err := b.checkConditional(ctx); err != nil {
		return err
	}
	return b.put(ctx, path, data, true)
}

// checkConditional comes before the first write. Some servers ignore a put's condition, and on those two commits
// could both win. The only way to tell is to put one name twice.
func (b *Store) checkConditional(ctx context.Context) error {
	if err := b.probing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.probing.Release(1)
	// With DynamoDB, no commit relies on the condition.
	if b.conditional.Load() || b.Address.CommitTable != "" {
		return nil
	}
	path := "_lancecompact/probe-" + uuid.NewString()
	err := b.put(ctx, path, []byte("1"), true)
	if err == nil {
		err = b.put(ctx, path, []byte("2"), true)
		_ = b.Delete(ctx, path)
	} else if errors.Is(err, fs.ErrExist) {
		_ = b.Delete(ctx, path)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		b.conditional.Store(true)
		return nil
	case err == nil, statusOf(err) == http.StatusNotImplemented:
		return errs.New(errs.Unsupported, "the store at %s does not honour conditional puts, so a commit could overwrite another writer's", b.Address)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	// Whether the probe landed says nothing of the caller's write.
	return errs.New(errs.KindOf(err), "%v", err)
}

// Delete implements store.Store.
func (b *Store) Delete(ctx context.Context, path string) error {
	key, err := b.key(path)
	if err != nil {
		return err
	}
	// Tidying up goes on after a cancellation.
	err = b.do(context.WithoutCancel(ctx), request{action: "removing", path: path, send: func(ctx context.Context, client Client) error {
		return client.Delete(ctx, key)
	}})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
