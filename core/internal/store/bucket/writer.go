package bucket

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// completeBytes gives the request that joins an upload's parts, which can be slow, the time of so many bytes.
const completeBytes = 9 * bytesPerTimeout

// writer puts a file of one part at once, and any other as an upload in parts.
type writer struct {
	*Store
	ctx       context.Context
	path, key string

	beginning sync.Mutex
	upload    Upload

	mu   sync.Mutex
	tags []string
	// written counts the bytes that have arrived.
	written int64
	// published says that the file may exist.
	published bool
}

// Create implements store.Store.
func (b *Store) Create(ctx context.Context, path string, _ int64) (store.Writer, error) {
	key, err := b.key(path)
	if err == nil {
		err = b.checkConditional(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &writer{Store: b, ctx: ctx, path: path, key: key}, nil
}

func (w *writer) begin() error {
	w.beginning.Lock()
	defer w.beginning.Unlock()
	if w.upload.ID != "" {
		return nil
	}
	return w.do(w.ctx, request{action: "writing", path: w.path, finish: true, send: func(ctx context.Context, client Client) error {
		id, err := client.Begin(ctx, w.key)
		w.upload = Upload{w.key, id}
		return err
	}})
}

func (w *writer) sendPart(number int, size int64, send func(context.Context, Client) (string, error)) error {
	if err := w.begin(); err != nil {
		return err
	}
	w.mu.Lock()
	w.tags = append(w.tags, make([]string, max(0, number+1-len(w.tags)))...)
	w.mu.Unlock()
	return w.do(w.ctx, request{action: "writing", path: w.path, bytes: size, send: func(ctx context.Context, client Client) error {
		tag, err := send(ctx, client)
		if err == nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.tags[number], w.written = tag, w.written+size
		}
		return err
	}})
}

func (w *writer) WritePart(part store.Part, data []byte) error {
	if part.Number == 0 && part.Last {
		w.published, w.written = true, int64(len(data))
		return w.put(w.ctx, w.path, data, false)
	}
	return w.sendPart(part.Number, int64(len(data)), func(ctx context.Context, client Client) (string, error) {
		body := newBody(data)
		defer body.revoke()
		return client.PutPart(ctx, w.upload, part.Number, body)
	})
}

func (w *writer) CanCopy(from store.Reader) bool {
	source, ok := from.(*reader)
	if !ok || w.copyRefused.Load() {
		return false
	}
	// A base path may have an endpoint of its own, where the same name is another bucket.
	own, ok := w.current.Load().Client.(PartCopier)
	return ok && own.CopiesFrom(source.current.Load().Client)
}

func (w *writer) CopyPart(part store.Part, from store.Reader, position, size int64) error {
	source := from.(*reader)
	if !w.copyRefused.Load() {
		err := w.sendPart(part.Number, size, func(ctx context.Context, client Client) (string, error) {
			return client.(PartCopier).CopyPart(ctx, w.upload, part.Number, source.key, position, size)
		})
		refusals := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusNotImplemented}
		if !slices.Contains(refusals, statusOf(err)) {
			return err
		}
		w.copyRefused.Store(true)
	}
	// The parts that were promised before the server refused go through memory, which nobody budgeted: one at a time.
	w.relaying.Lock()
	defer w.relaying.Unlock()
	data := make([]byte, size)
	if err := source.Fetch(w.ctx, data, position); err != nil {
		return err
	}
	return w.WritePart(part, data)
}

func (w *writer) Commit(size int64) error {
	err := w.complete(size)
	if err != nil {
		w.Abort()
	} else {
		w.release(true)
	}
	return err
}

func (w *writer) complete(size int64) error {
	switch {
	case w.written != size || slices.Contains(w.tags, ""):
		return errs.New(errs.Internal, "internal error: part of %s was never written", w.Location(w.path))
	case w.published:
		return nil
	case size == 0:
		return w.WritePart(store.Part{Last: true}, nil)
	}
	w.published = true
	err := w.do(w.ctx, request{action: "writing", path: w.path, bytes: completeBytes, finish: true, send: func(ctx context.Context, client Client) error {
		return client.Complete(ctx, w.upload, w.tags)
	}})
	// An upload whose reply was lost is gone when it is completed again.
	if statusOf(err) == http.StatusNotFound {
		if info, missing := w.Stat(w.ctx, w.path); missing == nil && info.Size == size {
			return nil
		}
	}
	return err
}

func (w *writer) release(completed bool) {
	if w.upload.ID == "" {
		return
	}
	_ = w.do(context.WithoutCancel(w.ctx), request{path: w.path, send: func(ctx context.Context, client Client) error {
		return client.Release(ctx, w.upload, len(w.tags), completed)
	}})
}

func (w *writer) Abort() {
	w.release(false)
	if w.published {
		_ = w.Delete(w.ctx, w.path)
	}
}
