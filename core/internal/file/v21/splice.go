package v21

import (
	"cmp"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// SplicesWith reports whether the rows of two full-zip pages can share a page.
func SplicesWith(p, other *pages.Page) bool {
	a, b := p.Layout.GetFullZip(), other.Layout.GetFullZip()
	return a.RepBits == b.RepBits && a.DefBits == b.DefBits && a.GetValueBits() == b.GetValueBits() &&
		a.GetLengthBits() == b.GetLengthBits() && slices.Equal(a.Layers, b.Layers) &&
		(slices.Equal(p.Encoding.Value, other.Encoding.Value) || proto.Equal(a.Values, b.Values))
}

// splicer joins rows of full-zip pages.
type splicer struct {
	*fullZipSource
	leaf *batch.Leaf
	// first is the layout that the new page takes over.
	first *pb.Layout
	// index is the source page's row index, and outIndex that of the new page, in 64 bits.
	index, outIndex     []byte
	encoder             *Encoder
	rows, levels, items int
	size                int64
}

// NewSplicer starts a page. It has the decoder and the encoder to itself until that is done.
func NewSplicer(d *Decoder, e *Encoder, leaf *batch.Leaf) pages.Splicer {
	d.fullZip.decoder = &d.codings
	return &splicer{fullZipSource: &d.fullZip, leaf: leaf, outIndex: e.index[:0], encoder: e}
}

func (sp *splicer) openIndex(page *pages.Page) (err error) {
	sp.page = page
	if err = sp.read(page, sp.leaf); err == nil && sp.indexBytes > 0 {
		sp.index, err = page.File.Read(page.Buffers[1], &sp.scratch)
	}
	sp.window.Open(page.File, pages.Extent{})
	return err
}

// offset is where a row starts in the page's data.
func (sp *splicer) offset(row int) int64 {
	if sp.indexBytes == 0 {
		return int64(row) * sp.rowBytes()
	}
	return int64(buf.UintAt(sp.index[row*sp.indexBytes:], sp.indexBytes))
}

func (sp *splicer) Measure(page *pages.Page, rows pages.Ranges) error {
	if err := sp.openIndex(page); err != nil {
		return err
	}
	sp.first = cmp.Or(sp.first, page.Layout)
	if _, err := sp.zipDecoder(sp.layout.Values, &sp.leaf.Shape, sp.valueBytes); err != nil {
		return err
	}
	if sp.offset(0) != 0 || sp.offset(sp.page.Rows) != sp.page.Buffers[0].Size {
		return errRowIndex
	}
	for from, to := range rows {
		start := sp.offset(from)
		for row := from; row < to && sp.indexBytes > 0; row++ {
			if at := sp.offset(row); at < 0 || at >= sp.offset(row+1) {
				return errRowIndex
			}
			sp.outIndex = le.AppendUint64(sp.outIndex, uint64(sp.size+sp.offset(row)-start))
		}
		if sp.offset(to) > sp.page.Buffers[0].Size {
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

var errRowIndex = pages.Corrupt("a full-zip page's row index does not match its rows")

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
	head, err := sp.window.Peek(sp.page.Buffers[0], at, min(limit-at, int64(sp.controlBytes+sp.lengthBytes)))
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

func (sp *splicer) CopyRows(page *pages.Page, rows pages.Ranges, out pages.Output) error {
	if err := sp.openIndex(page); err != nil {
		return err
	}
	data := sp.page.Buffers[0]
	for from, to := range rows {
		if sp.indexBytes > 0 && sp.leaf.MaxRep == 0 {
			if err := sp.copyChecked(from, to, out); err != nil {
				return err
			}
		} else if err := sp.window.CopyTo(out, data, sp.offset(from), sp.offset(to)); err != nil {
			return err
		}
	}
	return nil
}

// copyChecked compares each value's own length with the row index: damage to the data shows as a mismatch.
func (sp *splicer) copyChecked(from, to int, out pages.Output) error {
	copied := sp.offset(from)
	for row := from; row < to; row++ {
		at, end := sp.offset(row), sp.offset(row+1)
		if _, size, _, err := sp.entryAt(at, end); err != nil {
			return err
		} else if size != end-at {
			return errRowIndex
		}
		// Copy what the window holds before it moves on.
		if row+1 == to || !sp.window.Holds(sp.page.Buffers[0].Position+copied, end-copied+16) {
			if err := sp.window.CopyTo(out, sp.page.Buffers[0], copied, end); err != nil {
				return err
			}
			copied = end
		}
	}
	return nil
}

func (sp *splicer) Finish() (pages.Spliced, error) {
	if sp.rows == 0 {
		return pages.Spliced{}, nil
	}
	if sp.levels > math.MaxUint32 {
		return pages.Spliced{}, pages.Unsupported("a page of %d items", sp.levels)
	}
	layout := proto.CloneOf(sp.first)
	layout.GetFullZip().Levels, layout.GetFullZip().Items = uint32(sp.levels), uint32(sp.items)
	page := pages.Encoded{Field: sp.leaf.Field, Rows: sp.rows, Encoding: pages.Typed(URL, layout), Buffers: make([][]byte, 1, 2)}
	if sp.encoder.index = le.AppendUint64(sp.outIndex, uint64(sp.size)); sp.indexBytes > 0 {
		page.Buffers = append(page.Buffers, narrowRowIndex(sp.encoder.index))
	}
	return pages.Spliced{Encoded: page, DataBytes: sp.size}, nil
}
