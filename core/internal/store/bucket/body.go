package bucket

import (
	"bytes"
	"io/fs"
	"sync"
)

// Body is what a request sends. After a failure the HTTP client may go on reading it, when its bytes may have been
// reused or unmapped, so it is revoked as the request returns.
type Body struct {
	mu      sync.Mutex
	data    *bytes.Reader
	revoked bool
}

func newBody(data []byte) *Body { return &Body{data: bytes.NewReader(data)} }

func (b *Body) revoke() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.revoked = true
}

// Size is the length of the whole body.
func (b *Body) Size() int64 { return b.data.Size() }

func (b *Body) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.revoked && b.data.Len() > 0 {
		return 0, fs.ErrClosed
	}
	return b.data.Read(p)
}

// Seek lets an SDK read the body once to sign it.
func (b *Body) Seek(offset int64, whence int) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Seek(offset, whence)
}

// Close does nothing.
func (b *Body) Close() error { return nil }
