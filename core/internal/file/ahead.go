package file

import (
	"context"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// gapBytes is the most that is read for nothing to save a request.
const gapBytes = 128 << 10

// remote is what a File on an object store has besides its tail.
type remote struct {
	store.RemoteReader
	mu     sync.RWMutex
	loaded []*loaded
}

// loaded is a range that was fetched ahead.
type loaded struct {
	file *File
	extent
	data []byte
}

// from returns the longest loaded bytes that start at a position.
func (r *remote) from(position int64) (data []byte) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, l := range r.loaded {
		if offset := position - l.position; offset >= 0 && l.size-offset > int64(len(data)) {
			data = l.data[offset:]
		}
	}
	return data
}

// Ahead gathers the ranges of remote files that some work will read, and fetches them together, in few requests.
// Whatever it leaves out is still read on demand.
type Ahead struct {
	// Limit is the most bytes that it takes on.
	Limit int64

	wanted []*loaded
	// last finds the range that a file's next one may extend.
	last  map[*File]*loaded
	bytes int64
}

// Bytes is the memory that Fetch takes.
func (a *Ahead) Bytes() int64 { return a.bytes }

// want joins a range to the file's previous one, if they are near.
func (a *Ahead) want(file *File, where extent) {
	if file.remote == nil || where.size == 0 || where.position >= file.Size-int64(len(file.tail)) {
		return
	}
	joined, before := a.last[file], int64(0)
	if joined != nil && where.position <= joined.end()+gapBytes && joined.position <= where.end()+gapBytes {
		start := min(joined.position, where.position)
		where, before = extent{start, max(joined.end(), where.end()) - start}, joined.size
	} else {
		joined = &loaded{file: file}
	}
	if a.bytes+where.size-before > a.Limit {
		return
	}
	if a.last == nil {
		a.last = map[*File]*loaded{}
	}
	if before == 0 {
		a.wanted = append(a.wanted, joined)
	}
	joined.extent, a.last[file], a.bytes = where, joined, a.bytes+where.size-before
}

// Page wants all of a page.
func (a *Ahead) Page(page *Page) {
	for _, buffer := range page.buffers {
		a.want(page.file, buffer)
	}
}

// Column wants all of a column.
func (a *Ahead) Column(column *Column) {
	for _, list := range column.lists {
		a.Column(list)
	}
	for i := range column.Pages {
		a.Page(&column.Pages[i])
	}
}

// Copy wants what Segment.Copy reads of a page.
func (a *Ahead) Copy(to *Sink, page *Page) {
	for _, buffer := range page.buffers {
		if page.layout.GetMiniBlock() == nil && to.leavesToStore(page.file, buffer) {
			// Only the check of its last rows reads it.
			buffer = extent{buffer.end() - windowBytes, windowBytes}
		}
		a.want(page.file, buffer)
	}
}

// Splice wants what Segment.Splice reads of some rows.
func (a *Ahead) Splice(to *Sink, part Rows) {
	if !part.Page.hasFixedRows() {
		a.Page(part.Page)
		return
	}
	for where := range part.fixedRuns {
		if !to.leavesToStore(part.Page.file, where) {
			a.want(part.Page.file, where)
		}
	}
}

// Fetch reads what is wanted, which its files then serve from memory until Release.
func (a *Ahead) Fetch(ctx context.Context) error {
	return work.InParallel(ctx, len(a.wanted), store.RemoteRequests, func(ctx context.Context, i int) error {
		l := a.wanted[i]
		l.data = make([]byte, l.size)
		r := l.file.remote
		if err := r.Fetch(ctx, l.data, l.position); err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.loaded = append(r.loaded, l)
		return nil
	})
}

// Release ends a Fetch, whether or not it succeeded.
func (a *Ahead) Release() {
	for _, l := range a.wanted {
		r := l.file.remote
		r.mu.Lock()
		r.loaded = slices.DeleteFunc(r.loaded, func(other *loaded) bool { return other == l })
		r.mu.Unlock()
	}
	a.wanted, a.last = nil, nil
}
