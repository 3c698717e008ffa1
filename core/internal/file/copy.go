package file

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	v21 "github.com/lancecompact/lancecompact/core/internal/file/v21"
)

// CanCopyTo reports whether a column's pages mean the same in a file of the given version,
// and were written with the encodings that the leaf's field now asks for.
func (c *Column) CanCopyTo(leaf *batch.Leaf, version Version) (bool, error) {
	if c.File.Version != version || leaf.Blob != batch.NoBlob || !c.PagesHoldRows() || (leaf.Field.IsStruct() && !leaf.HasValues()) {
		return false, nil
	}
	written, err := c.File.hintsByField()
	return written[leaf.Field.Id] == leaf.Hints.Fingerprint, err
}

// NeedsUniformNulls reports a leaf whose pages, in one column, must all declare nulls or all declare none.
// If any source MayNeedNulls, the leaf is to be made AlwaysNullable.
func (v Version) NeedsUniformNulls(leaf *batch.Leaf) bool {
	return !v.hasArrayPages() && v21.NeedsUniformNulls(leaf)
}

// MayNeedNulls reports whether a column's rows may have nulls where a version NeedsUniformNulls.
func (c *Column) MayNeedNulls(leaf *batch.Leaf) bool {
	return slices.ContainsFunc(c.Pages, func(page Page) bool { return v21.MayNeedNulls(&page.Page, leaf) })
}

// CanCopy reports whether a page, of a column that CanCopyTo a file, may stand beside those encoded for the leaf.
func (p *Page) CanCopy(leaf *batch.Leaf) bool {
	return v21.MatchesNullability(&p.Page, leaf) && v21.UnmaskedDefs(&p.Page, leaf) == nil
}

// Copy appends a page, of a column that CanCopyTo the file, without decoding it. It checks the page's structure on the
// way, so that damage is found now and not carried into a new file.
func (w *PageWriter) Copy(c *Cursor, page *Page) error {
	w.rows += page.Rows
	return page.file.namedIn(w.leaf, w.copyPage(c, page))
}

func (w *PageWriter) copyPage(c *Cursor, page *Page) error {
	// Rows too wide to be held go unchecked.
	if page.Chunked || page.Bytes()/int64(page.Rows) <= pages.PieceBytes {
		if err := c.rows.Probe(&page.Page, w.leaf, c.decoderFor(page.file)); err != nil {
			return err
		}
	}
	sizes := make([]int64, len(page.Buffers))
	var runs []sourceRun
	for i, buffer := range page.Buffers {
		sizes[i] = buffer.Size
		if !page.Chunked && w.writer.storeCanCopy(page.file, buffer) {
			runs = append(runs, sourceRun{file: page.file, Extent: buffer, buffer: i, endsBuffer: true})
		}
	}
	return w.addPage(pages.Encoded{Field: w.leaf.Field, Rows: page.Rows, Encoding: page.Encoding}, sizes, func(out *Range, i int) error {
		if page.Chunked && i == v21.ChunkBuffer {
			return c.layouts.CopyChunks(&pageOutput{out, page.file})
		}
		return out.copyOf(page.file, page.Buffers[i])
	}, runs...)
}

// pageOutput lets a page format fill a range from a source.
type pageOutput struct {
	out  *Range
	from *File
}

func (o *pageOutput) Put(data []byte) error         { return o.out.Put(data) }
func (o *pageOutput) Copy(where pages.Extent) error { return o.out.copyOf(o.from, where) }
