package bucket

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

const (
	// requestBytes is the most that one request reads. One connection is slow, so a longer read uses several.
	requestBytes = 4 << 20
	// maxWholeBytes bounds a file that is read into memory.
	maxWholeBytes = 2 << 30
)

// RangeHeader is the value of a Range header.
func RangeHeader(position, size int64) string {
	return fmt.Sprintf("bytes=%d-%d", position, position+size-1)
}

// RangeReply returns what Client.Get does, having checked that the reply starts where it should.
// Without a Content-Range, the reply is the whole object.
func RangeReply(body io.ReadCloser, contentRange string, length *int64, position int64) (io.ReadCloser, int64, error) {
	if contentRange == "" && position == 0 && length != nil && *length >= 0 {
		return body, *length, nil
	}
	start, rest, _ := strings.Cut(strings.TrimPrefix(contentRange, "bytes "), "-")
	_, size, _ := strings.Cut(rest, "/")
	total, err := strconv.ParseUint(size, 10, 63)
	if err != nil || start != strconv.FormatInt(position, 10) {
		_ = body.Close()
		return nil, 0, fmt.Errorf("the server ignored a range: it sent %.60q for position %d", contentRange, position)
	}
	return body, int64(total), nil
}

type reader struct {
	*Store
	ctx       context.Context
	path, key string
	size      int64
}

// get reads a range, as far as the object has it, into the buffer that place returns for the object's size.
func (r *reader) get(ctx context.Context, position, size int64, place func(total int64) ([]byte, error)) error {
	return r.do(ctx, request{action: "reading", path: r.path, bytes: size - 1, send: func(ctx context.Context, client Client) error {
		body, total, err := client.Get(ctx, r.key, position, size)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		into, err := place(total)
		if err != nil {
			return err
		}
		if _, err := io.ReadFull(body, into); err != nil {
			return errCutShort
		}
		return nil
	}})
}

// first reads the start of a range of an object whose size is not certain, and learns that.
func (r *reader) first(position, size int64) (data []byte, err error) {
	size = min(size, requestBytes)
	err = r.get(r.ctx, position, size, func(total int64) ([]byte, error) {
		r.size, data = total, make([]byte, max(0, min(size, total-position)))
		return data, nil
	})
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		info, err := r.Stat(r.ctx, r.path)
		r.size = info.Size
		return nil, err
	}
	return data, err
}

// tail returns the last n bytes, given some that were read at a position.
func (r *reader) tail(n int64, data []byte, position int64) ([]byte, error) {
	start := r.size - n
	if position <= start && position+int64(len(data)) == r.size {
		return data[start-position:], nil
	}
	tail, done := make([]byte, n), 0
	if position == start {
		done = copy(tail, data)
	}
	return tail, r.Fetch(r.ctx, tail[done:], start+int64(done))
}

func (b *Store) newReader(ctx context.Context, path string) (*reader, error) {
	key, err := b.key(path)
	return &reader{Store: b, ctx: ctx, path: path, key: key}, err
}

// OpenTail implements store.Remote.
func (b *Store) OpenTail(ctx context.Context, path string, size int64, tailBytes func(int64) int64) (store.RemoteReader, []byte, error) {
	r, err := b.newReader(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	position, length := int64(0), int64(chunkBytes)
	if size > 0 {
		length = min(size, tailBytes(size))
		position = size - length
	}
	data, err := r.first(position, length)
	if err == nil {
		data, err = r.tail(min(r.size, tailBytes(r.size)), data, position)
	}
	return r, data, err
}

// ReadAll implements store.Store.
func (b *Store) ReadAll(ctx context.Context, path string) ([]byte, error) {
	r, err := b.newReader(ctx, path)
	if err != nil {
		return nil, err
	}
	data, err := r.first(0, requestBytes)
	if err != nil {
		return nil, err
	} else if r.size > maxWholeBytes {
		return nil, errs.New(errs.Corrupt, "%s has %d bytes, which is too many to read at once", b.Location(path), r.size)
	}
	return r.tail(r.size, data, 0)
}

// Open implements store.Store. It reads a file's start, so a small one needs no other request.
func (b *Store) Open(ctx context.Context, path string) (store.Reader, error) {
	r, err := b.newReader(ctx, path)
	if err != nil {
		return nil, err
	}
	data, err := r.first(0, chunkBytes)
	if err != nil {
		return nil, err
	}
	if len(data) > 0 {
		b.chunks.seed(r, data)
	}
	return r, nil
}

func (r *reader) Size() int64 { return r.size }

func (r *reader) Close() error {
	r.chunks.drop(r)
	return nil
}

func (r *reader) Fetch(ctx context.Context, into []byte, position int64) error {
	switch {
	case len(into) == 0:
		return nil
	case len(into) <= requestBytes:
		return r.get(ctx, position, int64(len(into)), func(total int64) ([]byte, error) {
			if total != r.size {
				return nil, errChanged
			}
			return into, nil
		})
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(store.RemoteRequests)
	for at := 0; at < len(into); at += requestBytes {
		group.Go(func() error { return r.Fetch(ctx, into[at:min(len(into), at+requestBytes)], position+int64(at)) })
	}
	return group.Wait()
}

func (r *reader) ReadAt(p []byte, position int64) (n int, err error) {
	if position < 0 {
		return 0, errs.New(errs.Corrupt, "%s has no position %d", r.Location(r.path), position)
	}
	within := p[:max(0, min(int64(len(p)), r.size-position))]
	if len(within) > chunkBytes {
		err = r.Fetch(r.ctx, within, position)
	} else {
		err = r.chunks.read(r, within, position)
	}
	if err != nil {
		return 0, err
	} else if len(within) < len(p) {
		err = io.EOF
	}
	return len(within), err
}
