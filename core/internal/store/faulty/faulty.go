// Package faulty wraps a store so that tests can watch, delay or fail each of its operations.
package faulty

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/lancecompact/lancecompact/core/internal/store"
)

// ErrInjected is the failure that Nth injects.
var ErrInjected = errors.New("injected fault")

// Op is one call to a store, or to one of its readers or writers.
type Op struct {
	// Method is the name of the method, such as "PutNew" or "WritePart".
	Method string
	Path   string
}

// Hook may fail an operation. Any goroutine calls it.
type Hook func(Op) error

// Store passes each operation to its hooks, either of which may be nil.
type Store struct {
	store.Store
	// Before runs first. If it fails, the operation does not happen.
	Before Hook
	// After runs once a Put, PutNew or Delete has happened. If it fails, that is a lost reply.
	After Hook
}

// Nth fails one operation, counting from 1.
type Nth struct {
	N    int64
	seen atomic.Int64
}

// Hook counts an operation, and fails it if it is the Nth.
func (n *Nth) Hook(Op) error {
	if n.seen.Add(1) == n.N {
		return ErrInjected
	}
	return nil
}

// Fired says whether there have been N operations.
func (n *Nth) Fired() bool { return n.seen.Load() >= n.N }

func (h Hook) call(op Op) error {
	if h == nil {
		return nil
	}
	return h(op)
}

func guard[T any](s *Store, op Op, do func() (T, error)) (T, error) {
	if err := s.Before.call(op); err != nil {
		var none T
		return none, err
	}
	return do()
}

func (s *Store) change(op Op, do func() error) error {
	if err := s.Before.call(op); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return s.After.call(op)
}

// ReadAll implements store.Store.
func (s *Store) ReadAll(ctx context.Context, path string) ([]byte, error) {
	return guard(s, Op{"ReadAll", path}, func() ([]byte, error) { return s.Store.ReadAll(ctx, path) })
}

// Stat implements store.Store.
func (s *Store) Stat(ctx context.Context, path string) (store.Info, error) {
	return guard(s, Op{"Stat", path}, func() (store.Info, error) { return s.Store.Stat(ctx, path) })
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, folder string) ([]store.Info, error) {
	return guard(s, Op{"List", folder}, func() ([]store.Info, error) { return s.Store.List(ctx, folder) })
}

// PutNew implements store.Store.
func (s *Store) PutNew(ctx context.Context, path string, data []byte) error {
	return s.change(Op{"PutNew", path}, func() error { return s.Store.PutNew(ctx, path, data) })
}

// Put implements store.Store.
func (s *Store) Put(ctx context.Context, path string, data []byte) error {
	return s.change(Op{"Put", path}, func() error { return s.Store.Put(ctx, path, data) })
}

// Delete implements store.Store.
func (s *Store) Delete(ctx context.Context, path string) error {
	return s.change(Op{"Delete", path}, func() error { return s.Store.Delete(ctx, path) })
}

// Open implements store.Store.
func (s *Store) Open(ctx context.Context, path string) (store.Reader, error) {
	inner, err := guard(s, Op{"Open", path}, func() (store.Reader, error) { return s.Store.Open(ctx, path) })
	if err != nil {
		return nil, err
	}
	return reader{inner, s, path}, nil
}

// Create implements store.Store.
func (s *Store) Create(ctx context.Context, path string, sizeHint int64) (store.Writer, error) {
	inner, err := guard(s, Op{"Create", path}, func() (store.Writer, error) { return s.Store.Create(ctx, path, sizeHint) })
	if err != nil {
		return nil, err
	}
	return writer{inner, s, path}, nil
}

type reader struct {
	store.Reader
	from *Store
	path string
}

func (r reader) ReadAt(into []byte, offset int64) (int, error) {
	return guard(r.from, Op{"ReadAt", r.path}, func() (int, error) { return r.Reader.ReadAt(into, offset) })
}

type writer struct {
	store.Writer
	to   *Store
	path string
}

func (w writer) WritePart(part store.Part, data []byte) error {
	if err := w.to.Before.call(Op{"WritePart", w.path}); err != nil {
		return err
	}
	return w.Writer.WritePart(part, data)
}

func (w writer) Commit(size int64) error {
	if err := w.to.Before.call(Op{"Commit", w.path}); err != nil {
		w.Abort()
		return err
	}
	return w.Writer.Commit(size)
}

// Local opens local folders with the hooks, as a table.Environment's OpenStore does.
func Local(before, after Hook) func(root string) store.Store {
	return func(root string) store.Store {
		return &Store{Store: store.NewLocal(root), Before: before, After: after}
	}
}
