package file

import (
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	v20 "github.com/lancecompact/lancecompact/core/internal/file/v20"
	v21 "github.com/lancecompact/lancecompact/core/internal/file/v21"
)

// PageRows is some rows of one page, as rising ranges counted from the page's first row.
type PageRows struct {
	Page   *Page
	Ranges pages.Ranges
}

// SplicesWith reports whether the rows of two pages that splice can share a page.
func (p *Page) SplicesWith(other *Page) bool {
	return p.file.Version.hasArrayPages() || v21.SplicesWith(&p.Page, &other.Page)
}

// Splice appends one page made of rows of pages that splice with each other, from columns that CanCopyTo the file.
func (w *PageWriter) Splice(c *Cursor, e *Encoder, parts []PageRows) error {
	return w.splice(c, e, parts, func(splicer pages.Splicer, part PageRows, to pages.Output) error {
		return splicer.CopyRows(&part.Page.Page, part.Ranges, to)
	})
}

// SpliceScattered is Splice for rows that lie far apart in pages with FixedRows. It reads nothing around them.
func (w *PageWriter) SpliceScattered(c *Cursor, e *Encoder, parts []PageRows) error {
	return w.splice(c, e, parts, func(_ pages.Splicer, part PageRows, to pages.Output) error {
		for where := range part.fixedRuns {
			if err := to.Copy(where); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *PageWriter) splice(c *Cursor, e *Encoder, parts []PageRows, copyRows func(pages.Splicer, PageRows, pages.Output) error) error {
	c.rows.DropSource()
	var splicer pages.Splicer
	if w.writer.Version.hasArrayPages() {
		splicer = v20.NewSplicer(&c.arrays, w.leaf)
	} else {
		splicer = v21.NewSplicer(&c.layouts, &e.layouts, w.leaf)
	}
	for _, part := range parts {
		if err := splicer.Measure(&part.Page.Page, part.Ranges); err != nil {
			return part.Page.file.namedIn(w.leaf, err)
		}
	}
	page, err := splicer.Finish()
	if err != nil || page.Rows == 0 {
		return err
	}
	w.rows += page.Rows
	sizes := sizesOf(page.Buffers)
	sizes[page.Data] = page.DataBytes
	return w.addPage(page.Encoded, sizes, func(out *Range, buffer int) error {
		if buffer != page.Data {
			return out.Put(page.Buffers[buffer])
		}
		to := &pageOutput{out: out}
		for _, part := range parts {
			to.from = part.Page.file
			if err := copyRows(splicer, part, to); err != nil {
				return to.from.namedIn(w.leaf, err)
			}
		}
		return nil
	}, w.sourceRuns(parts)...)
}

// fixedRuns yields the bytes of some rows of a page that has FixedRows.
func (r PageRows) fixedRuns(yield func(pages.Extent) bool) {
	data := r.Page.Buffers[0]
	width := data.Size / int64(r.Page.Rows)
	for from, to := range r.Ranges {
		if !yield(pages.Extent{Position: data.Position + int64(from)*width, Size: int64(to-from) * width}) {
			return
		}
	}
}

// sourceRuns lists the runs of a spliced page that the store can copy.
func (w *PageWriter) sourceRuns(parts []PageRows) (runs []sourceRun) {
	var offset int64
	for _, part := range parts {
		page := part.Page
		if !page.FixedRows || page.file.remote == nil {
			break
		}
		for where := range part.fixedRuns {
			if w.writer.storeCanCopy(page.file, where) {
				runs = append(runs, sourceRun{file: page.file, Extent: where, offset: offset, endsBuffer: where.End() == page.Buffers[0].End()})
			}
			offset += where.Size
		}
	}
	return runs
}

// Warm reads a local page, so that the system has it in its cache.
func (p *Page) Warm(scratch []byte) error {
	for _, buffer := range p.Buffers {
		for at := buffer.Position; at < buffer.End(); at += int64(len(scratch)) {
			if err := p.file.readInto(scratch[:min(int64(len(scratch)), buffer.End()-at)], at); err != nil {
				return err
			}
		}
	}
	return nil
}
