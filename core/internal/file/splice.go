package file

import (
	"iter"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// Rows is some rows of one page, as rising ranges counted from the page's first row.
type Rows struct {
	Page   *Page
	Ranges iter.Seq2[int, int]
}

// Splices reports a page whose rows are byte ranges, which can be joined and dropped undecoded:
// a full-zip page, or a page of format 2.0 with wide, uncompressed strings.
func (p *Page) Splices() bool {
	if binary := p.array.GetBinary(); binary != nil {
		return binary.Data.GetFlat().GetCompression() == nil && p.Bytes() >= narrowBytes*int64(p.Rows)
	}
	return p.layout.GetFullZip() != nil
}

// IsNarrowVectors reports a mini-block page of vectors, which is re-encoded about as fast as it is copied.
func (p *Page) IsNarrowVectors() bool { return p.layout.GetMiniBlock().GetValues().GetVector() != nil }

// IsPlainText reports a full-zip page of variable values that have no compression.
func (p *Page) IsPlainText(leaf *batch.Leaf) bool {
	return leaf.Text && p.layout.GetFullZip().GetValues().GetVariable() != nil
}

// SplicesWith reports whether the rows of two pages that splice can share a page.
func (p *Page) SplicesWith(other *Page) bool {
	if p.array != nil {
		return true
	}
	a, b := p.layout.GetFullZip(), other.layout.GetFullZip()
	return a.RepBits == b.RepBits && a.DefBits == b.DefBits && a.GetValueBits() == b.GetValueBits() &&
		a.GetLengthBits() == b.GetLengthBits() && slices.Equal(a.Layers, b.Layers) &&
		(slices.Equal(p.encoding.Value, other.encoding.Value) || proto.Equal(a.Values, b.Values))
}

// directCopyBytes is the shortest run of rows that is worth a read of its own.
const directCopyBytes = 16 << 10

// splicer joins rows of full-zip pages. It finds their size first, since a page's bytes are reserved at once.
type splicer struct {
	*fullZipSource
	leaf *batch.Leaf
	// index is the source page's row index, and outIndex that of the new page, in 64 bits.
	index, outIndex     []byte
	rows, levels, items int
	size                int64
}

// Splice appends one page made of rows of pages, from Portable columns, that splice with each other.
func (s *Segment) Splice(c *Cursor, e *Encoder, parts []Rows) error {
	c.source = nil
	if s.writer.Version.hasArrayPages() {
		return s.spliceStrings(c, parts)
	}
	sp := splicer{fullZipSource: &c.fullZip, leaf: s.leaf, outIndex: e.index[:0]}
	sp.decoder = &c.decoder
	if err := sp.each(parts, sp.measure); err != nil || sp.rows == 0 {
		return err
	}
	if sp.levels > math.MaxUint32 {
		return unsupported("a page of %d items", sp.levels)
	}
	layout := proto.CloneOf(parts[0].Page.layout)
	layout.GetFullZip().Levels, layout.GetFullZip().Items = uint32(sp.levels), uint32(sp.items)
	sizes := []int64{sp.size}
	if e.index = le.AppendUint64(sp.outIndex, uint64(sp.size)); sp.indexBytes > 0 {
		e.index = narrowRowIndex(e.index)
		sizes = append(sizes, int64(len(e.index)))
	}
	s.rows += sp.rows
	return s.addPage(s.leaf.Field, sp.rows, inline(layoutURL, layout), sizes, func(out *Range, buffer int) error {
		if buffer == 1 {
			return out.Put(e.index)
		}
		return sp.each(parts, func(part Rows) error { return sp.copyRows(part, out) })
	}, s.cleanRuns(parts)...)
}

// hasFixedRows reports a full-zip page that has no row index, since its rows are equal in size.
func (p *Page) hasFixedRows() bool {
	layout := p.layout.GetFullZip()
	return layout.GetValueBits() > 0 && layout.RepBits == 0 && len(p.buffers) == 1
}

// fixedRuns yields the bytes of some rows of such a page.
func (r Rows) fixedRuns(yield func(extent) bool) {
	data := r.Page.buffers[0]
	width := data.size / int64(r.Page.Rows)
	for from, to := range r.Ranges {
		if !yield(extent{data.position + int64(from)*width, int64(to-from) * width}) {
			return
		}
	}
}

// cleanRuns lists the runs of a spliced page that the store can copy.
func (s *Segment) cleanRuns(parts []Rows) (runs []cleanRun) {
	var offset int64
	for _, part := range parts {
		page := part.Page
		if !page.hasFixedRows() || page.file.remote == nil {
			break
		}
		for where := range part.fixedRuns {
			if s.writer.leavesToStore(page.file, where) {
				runs = append(runs, cleanRun{file: page.file, extent: where, offset: offset, endsBuffer: where.end() == page.buffers[0].end()})
			}
			offset += where.size
		}
	}
	return runs
}

func (sp *splicer) each(parts []Rows, do func(Rows) error) error {
	for _, part := range parts {
		err := sp.openIndex(part.Page)
		if err == nil {
			err = do(part)
		}
		if err != nil {
			return part.Page.file.namedIn(sp.leaf, err)
		}
	}
	return nil
}

func (sp *splicer) openIndex(page *Page) (err error) {
	sp.page = page
	if err = sp.read(page, sp.leaf); err == nil && sp.indexBytes > 0 {
		sp.index, err = page.file.read(page.buffers[1], &sp.scratch)
	}
	sp.window.open(page.file, extent{})
	return err
}

// offset is where a row starts in the page's data.
func (sp *splicer) offset(row int) int64 {
	if sp.indexBytes == 0 {
		return int64(row) * sp.rowBytes()
	}
	return int64(buf.UintAt(sp.index[row*sp.indexBytes:], sp.indexBytes))
}

func (sp *splicer) measure(part Rows) error {
	if _, err := sp.zipDecoder(sp.layout.Values, &sp.leaf.Shape, sp.valueBytes); err != nil {
		return err
	}
	if sp.offset(0) != 0 || sp.offset(sp.page.Rows) != sp.page.buffers[0].size {
		return errRowIndex
	}
	for from, to := range part.Ranges {
		start := sp.offset(from)
		for row := from; row < to && sp.indexBytes > 0; row++ {
			if at := sp.offset(row); at < 0 || at >= sp.offset(row+1) {
				return errRowIndex
			}
			sp.outIndex = le.AppendUint64(sp.outIndex, uint64(sp.size+sp.offset(row)-start))
		}
		if sp.offset(to) > sp.page.buffers[0].size {
			return errRowIndex
		}
		sp.rows, sp.size = sp.rows+to-from, sp.size+sp.offset(to)-start
		if sp.leaf.MaxRep == 0 {
			sp.levels, sp.items = sp.rows, sp.rows
		} else if err := sp.countItems(from, to); err != nil {
			return err
		}
	}
	return nil
}

var errRowIndex = corrupt("a full-zip page's row index does not match its rows")

// countItems walks the entries of some rows of lists, since a page states how many it has.
func (sp *splicer) countItems(from, to int) error {
	rows := 0
	for at, end := sp.offset(from), sp.offset(to); at != end; sp.levels++ {
		rep, size, visible, err := sp.entryAt(at, end)
		if err != nil {
			return err
		}
		if rep == sp.leaf.MaxRep {
			rows++
		}
		if visible {
			sp.items++
		}
		at += size
	}
	if rows != to-from {
		return errRowIndex
	}
	return nil
}

// entryAt reads the head of the entry at an offset, which must end by limit.
func (sp *splicer) entryAt(at, limit int64) (rep uint16, size int64, visible bool, err error) {
	head, err := sp.window.peek(sp.page.buffers[0], at, min(limit-at, int64(sp.controlBytes+sp.lengthBytes)))
	if err != nil {
		return 0, 0, false, err
	}
	if len(head) < sp.controlBytes {
		return 0, 0, false, errRowIndex
	}
	rep, def, err := sp.splitControl(head)
	size, visible = int64(sp.controlBytes), sp.zipFormat.levels.toLeaf[def] <= sp.leaf.VisibleDef
	if visible {
		size += int64(sp.valueBytes)
	}
	if def == 0 && sp.lengthBytes > 0 {
		if len(head) < sp.controlBytes+sp.lengthBytes {
			return 0, 0, false, errRowIndex
		}
		size += int64(sp.lengthBytes) + int64(min(buf.UintAt(head[sp.controlBytes:], sp.lengthBytes), 1<<60))
	}
	if err == nil && size > limit-at {
		err = errRowIndex
	}
	return rep, size, visible, err
}

func (sp *splicer) copyRows(part Rows, out *Range) error {
	data := sp.page.buffers[0]
	for from, to := range part.Ranges {
		if sp.indexBytes > 0 && sp.leaf.MaxRep == 0 {
			if err := sp.copyChecked(from, to, out); err != nil {
				return err
			}
		} else if err := sp.window.copyTo(out, data, sp.offset(from), sp.offset(to)); err != nil {
			return err
		}
	}
	return nil
}

// copyChecked compares each value's own length with the row index: damage to the data shows as a mismatch.
func (sp *splicer) copyChecked(from, to int, out *Range) error {
	copied := sp.offset(from)
	for row := from; row < to; row++ {
		at, end := sp.offset(row), sp.offset(row+1)
		if _, size, _, err := sp.entryAt(at, end); err != nil {
			return err
		} else if size != end-at {
			return errRowIndex
		}
		// Copy what the window holds before it moves on.
		if row+1 == to || !sp.window.holds(sp.page.buffers[0].position+copied, end-copied+16) {
			if err := sp.window.copyTo(out, sp.page.buffers[0], copied, end); err != nil {
				return err
			}
			copied = end
		}
	}
	return nil
}

// copyTo copies bytes [from, to) of a range of the window's file.
func (w *window) copyTo(out *Range, data extent, from, to int64) error {
	if to-from >= directCopyBytes && !w.holds(data.position+from, to-from) {
		return out.copyOf(w.file, extent{data.position + from, to - from})
	}
	run, err := w.peek(data, from, to-from)
	if err != nil {
		return err
	}
	return out.Put(run)
}
