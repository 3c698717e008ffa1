package rewrite

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

const (
	// A page this large, or with this many rows, costs readers little more than its share of a full one.
	goodPageBytes = 256 << 10
	goodPageRows  = 128 << 10
	// Stock Lance compresses text only from this size on, so a smaller page of plain text may yet shrink.
	compressibleBytes = 32 << 10
	// A spliced page takes no memory to write, but readers of variable values hold all of one.
	maxSplicedBytes = 8 << 20
	// Stock Lance scans much larger pages of vectors more slowly, so those are cut. An object store copies only larger pieces.
	pieceBytes, remotePieceBytes = 4 << 20, 6 << 20
	hugePageBytes                = 16 << 20
	// Pieces of this many rows follow each other without padding.
	alignedRows = 64
	// Rows bound a job's row index, and its time when pages are nearly empty.
	maxJobRows = 1 << 20
)

// method is how a job makes pages.
type method uint8

const (
	reencode method = iota
	// splice joins and cuts the rows of pages as bytes.
	splice
	// copyPages moves whole pages as they are.
	copyPages
)

// span is the offsets [from, to) of one column of one source, within one page if page is set.
type span struct {
	column   *scan.Column
	page     *file.Page
	from, to int
	// rows and bytes count what is live.
	rows  int
	bytes int64
}

// job makes consecutive pages of one column. Jobs are independent of each other.
type job struct {
	method method
	spans  []span
	rows   int
	bytes  int64
}

func (j *job) leaf() *batch.Leaf { return j.spans[0].column.Leaf }

// rowBytes is the mean size of a stored row, in the span where that is largest.
func (j *job) rowBytes() (most int64) {
	for i := 0; i < len(j.spans) && j.leaf().Blob == batch.NoBlob; i++ {
		most = max(most, j.spans[i].bytes/int64(j.spans[i].rows))
	}
	return most
}

func (j *job) add(s span) {
	j.spans, j.rows, j.bytes = append(j.spans, s), j.rows+s.rows, j.bytes+s.bytes
}

// columnPlan cuts one column of a stripe into jobs.
type columnPlan struct {
	*pass
	leaf *batch.Leaf
	jobs []job
	// toSplice is a run of pages that splice with each other; it is spliced if it grows to a good size.
	toSplice job
}

func (s *pass) planColumn(ctx context.Context, leaf *batch.Leaf, ranges []sourceRange) ([]job, error) {
	plan := columnPlan{pass: s, leaf: leaf}
	for _, p := range ranges {
		column, err := p.fragment.Column(leaf)
		if err == nil {
			err = s.healed.note(ctx, column)
		}
		if err == nil {
			err = plan.addColumn(column, p.from, p.to)
		}
		if err != nil {
			return nil, err
		}
	}
	plan.endSplice()
	return plan.jobs, nil
}

func newSpan(column *scan.Column, page *file.Page, from, to int, bytesPerRow float64) span {
	rows := column.Fragment.LiveBefore(to) - column.Fragment.LiveBefore(from)
	return span{column, page, from, to, rows, int64(bytesPerRow * float64(rows))}
}

func (p *columnPlan) addColumn(column *scan.Column, from, to int) error {
	stored := column.Stored
	if stored == nil {
		p.add(reencode, newSpan(column, nil, from, to, 0))
		return nil
	}
	// Pages that count a nested field's items cannot be matched with the fragment's rows.
	if !stored.PagesHoldRows() || p.leaf.Fanout > 1 || p.leaf.Blob != batch.NoBlob {
		bytes := stored.Bytes()
		if p.leaf.Blob != batch.NoBlob {
			bytes = stored.File.Size
		}
		p.add(reencode, newSpan(column, nil, from, to, float64(bytes)/float64(column.Fragment.Rows)))
		return nil
	}
	copyable, err := stored.CanCopyTo(p.leaf, p.Version)
	for i := range stored.Pages {
		page := &stored.Pages[i]
		if first, end := max(from, page.First), min(to, page.First+page.Rows); first < end {
			s := newSpan(column, page, first, end, float64(page.Bytes())/float64(page.Rows))
			if m := p.choose(s, copyable && column.SelfContained() && page.CanCopy(p.leaf)); m == splice && page.FixedRows && p.mode == Auto {
				p.addInPieces(s)
			} else {
				p.add(m, s)
			}
		}
	}
	return err
}

func (p *columnPlan) addInPieces(s span) {
	size := int64(pieceBytes)
	if store.IsRemote(p.Table) {
		size = remotePieceBytes
	}
	pieces, rowBytes := int(max(1, s.bytes/size)), float64(s.page.Bytes())/float64(s.page.Rows)
	for from := s.from; pieces > 0; pieces-- {
		rows := (s.to - from) / pieces
		if pieces > 1 && rows > 8*alignedRows {
			rows -= rows % alignedRows
		}
		p.add(splice, newSpan(s.column, s.page, from, from+rows, rowBytes))
		from += rows
	}
}

func (p *columnPlan) choose(s span, copyable bool) method {
	eager := p.mode == TryCopy
	switch {
	case !copyable || p.mode == Reencode:
		return reencode
	case !eager && p.leaf.Dimensions != nil && !s.page.FixedRows && s.page.Bytes() > hugePageBytes:
		// Only fixed rows can be cut as they are.
	case s.page.Splices:
		if eager || !p.leaf.Text || !s.page.Uncompressed || s.page.Bytes() >= compressibleBytes {
			return splice
		}
	case !eager && s.page.NarrowVectors && s.page.Bytes() < int64(p.PageBytes):
		// Scans of these are bound by copying, and a batch that spans two pages is copied twice.
	case !eager && s.page.SparseDictionary && p.leaf.KeyBytes == 0:
	case s.rows == s.page.Rows && p.isGoodSize(s.bytes, s.rows):
		return copyPages
	}
	return reencode
}

func (p *columnPlan) isGoodSize(bytes int64, rows int) bool {
	return p.mode != Auto || bytes >= goodPageBytes || rows >= goodPageRows
}

func (p *columnPlan) add(m method, s span) {
	if s.rows == 0 {
		return
	}
	if z := &p.toSplice; len(z.spans) > 0 &&
		(m != splice || z.bytes+s.bytes > maxSplicedBytes || z.rows >= maxJobRows || !z.spans[0].page.SplicesWith(s.page)) {
		p.endSplice()
	}
	if m == splice {
		p.toSplice.add(s)
	} else {
		p.extendLast(m, s)
	}
}

func (p *columnPlan) endSplice() {
	z := p.toSplice
	p.toSplice = job{}
	if z.method = splice; z.rows > 0 && p.isGoodSize(z.bytes, z.rows) {
		p.jobs = append(p.jobs, z)
		return
	}
	for _, s := range z.spans {
		p.extendLast(reencode, s)
	}
}

func (p *columnPlan) extendLast(m method, s span) {
	if n := len(p.jobs); n == 0 || !p.mayExtend(&p.jobs[n-1], m, s) {
		p.jobs = append(p.jobs, job{method: m})
	}
	p.jobs[len(p.jobs)-1].add(s)
}

func (p *columnPlan) mayExtend(j *job, m method, s span) bool {
	// Lance 4 reads the fields of a null packed struct as null only from a page without values.
	if p.leaf.Field.IsPacked() && j.spans[0].isAllNull() != s.isAllNull() {
		return false
	}
	return j.method == m && j.bytes < 2*int64(p.PageBytes) && j.rows < 2*maxJobRows
}

func (s span) isAllNull() bool { return s.column.Stored == nil || s.page != nil && s.page.AllNull }
