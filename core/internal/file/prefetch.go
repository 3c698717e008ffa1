package file

import (
	"context"
	"slices"
	"sync"

	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// gapBytes is the most that is read for nothing to save a request.
const gapBytes = 128 << 10

// remote is what a File on an object store has besides its tail.
type remote struct {
	store.RemoteReader
	mu      sync.RWMutex
	fetched []*fetched
}

// fetched is a range that a Prefetch has read.
type fetched struct {
	file *File
	pages.Extent
	data []byte
}

// from returns the longest fetched bytes that start at a position.
func (r *remote) from(position int64) (data []byte) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, each := range r.fetched {
		if offset := position - each.Position; offset >= 0 && each.Size-offset > int64(len(data)) {
			data = each.data[offset:]
		}
	}
	return data
}

// Prefetch gathers the ranges of remote files that some work will read, and fetches them together, in few requests.
// Whatever it leaves out is still read on demand.
type Prefetch struct {
	// Limit is the most bytes that it takes on.
	Limit int64

	wanted []*fetched
	// last finds the range that a file's next one may extend.
	last  map[*File]*fetched
	bytes int64
}

// Bytes is the memory that Fetch takes.
func (p *Prefetch) Bytes() int64 { return p.bytes }

// want joins a range to the file's previous one, if they are near.
func (p *Prefetch) want(file *File, where pages.Extent) {
	if file.remote == nil || where.Size == 0 || where.Position >= file.Size-int64(len(file.tail)) {
		return
	}
	joined, before := p.last[file], int64(0)
	if joined != nil && where.Position <= joined.End()+gapBytes && joined.Position <= where.End()+gapBytes {
		start := min(joined.Position, where.Position)
		where, before = pages.Extent{Position: start, Size: max(joined.End(), where.End()) - start}, joined.Size
	} else {
		joined = &fetched{file: file}
	}
	if p.bytes+where.Size-before > p.Limit {
		return
	}
	if p.last == nil {
		p.last = map[*File]*fetched{}
	}
	if before == 0 {
		p.wanted = append(p.wanted, joined)
	}
	joined.Extent, p.last[file], p.bytes = where, joined, p.bytes+where.Size-before
}

// Page wants all of a page.
func (p *Prefetch) Page(page *Page) {
	for _, buffer := range page.Buffers {
		p.want(page.file, buffer)
	}
}

// Column wants all of a column.
func (p *Prefetch) Column(column *Column) {
	for _, list := range column.lists {
		p.Column(list)
	}
	for i := range column.Pages {
		p.Page(&column.Pages[i])
	}
}

// Copy wants what PageWriter.Copy reads of a page.
func (p *Prefetch) Copy(to *Sink, page *Page) {
	for _, buffer := range page.Buffers {
		if !page.Chunked && to.storeCanCopy(page.file, buffer) {
			// Only the check of its last rows reads it.
			buffer = pages.Extent{Position: buffer.End() - pages.WindowBytes, Size: pages.WindowBytes}
		}
		p.want(page.file, buffer)
	}
}

// Splice wants what PageWriter.Splice reads of some rows.
func (p *Prefetch) Splice(to *Sink, part PageRows) {
	if !part.Page.FixedRows {
		p.Page(part.Page)
		return
	}
	for where := range part.fixedRuns {
		if !to.storeCanCopy(part.Page.file, where) {
			p.want(part.Page.file, where)
		}
	}
}

// Fetch reads what is wanted, which its files then serve from memory until Release.
func (p *Prefetch) Fetch(ctx context.Context) error {
	return work.InParallel(ctx, len(p.wanted), store.RemoteRequests, func(ctx context.Context, i int) error {
		r := p.wanted[i]
		r.data = make([]byte, r.Size)
		held := r.file.remote
		if err := held.Fetch(ctx, r.data, r.Position); err != nil {
			return err
		}
		held.mu.Lock()
		defer held.mu.Unlock()
		held.fetched = append(held.fetched, r)
		return nil
	})
}

// Release ends a Fetch, whether or not it succeeded.
func (p *Prefetch) Release() {
	for _, r := range p.wanted {
		held := r.file.remote
		held.mu.Lock()
		held.fetched = slices.DeleteFunc(held.fetched, func(other *fetched) bool { return other == r })
		held.mu.Unlock()
	}
	p.wanted, p.last = nil, nil
}
