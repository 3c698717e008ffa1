package store

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// readCacheBytes bounds the files that a ReadCache holds.
const readCacheBytes = 4 << 20

// ReadCache is a Remote store for files that never change. It asks once for each listing, and for each file that one
// request reads whole.
type ReadCache struct {
	Remote
	listings, files sync.Map
	held            atomic.Int64
}

// List implements Store.
func (c *ReadCache) List(ctx context.Context, folder string) ([]Info, error) {
	if known, isKnown := c.listings.Load(folder); isKnown {
		return slices.Clone(known.([]Info)), nil
	}
	entries, err := c.Remote.List(ctx, folder)
	if err == nil {
		c.listings.Store(folder, slices.Clone(entries))
	}
	return entries, err
}

// OpenTail implements Remote.
func (c *ReadCache) OpenTail(ctx context.Context, path string, size int64, tailBytes func(size int64) int64) (RemoteReader, []byte, error) {
	if known, isKnown := c.files.Load(path); isKnown {
		whole := known.([]byte)
		return heldFile{bytes.NewReader(whole)}, bytes.Clone(whole[max(0, int64(len(whole))-tailBytes(int64(len(whole)))):]), ctx.Err()
	}
	reader, tail, err := c.Remote.OpenTail(ctx, path, size, tailBytes)
	if err == nil && int64(len(tail)) == reader.Size() && c.held.Add(reader.Size()) <= readCacheBytes {
		c.files.Store(path, bytes.Clone(tail))
	}
	return reader, tail, err
}

type heldFile struct{ *bytes.Reader }

func (heldFile) Close() error { return nil }

func (f heldFile) Fetch(_ context.Context, into []byte, position int64) error {
	if n, err := f.ReadAt(into, position); n < len(into) {
		return err
	}
	return nil
}
