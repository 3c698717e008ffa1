package rewrite

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/permute"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Wide rows of one size are picked straight from local sources that fit the system's cache. Only where each one is
// goes through the shuffle.
const (
	leastPickedBytes = 1 << 10
	// A file larger than this keeps only its metadata while it is open.
	largeFileBytes = 1 << 20
	mostOpenFiles  = 2048
)

// whereLeaf has a row's position in a picked column's pages above its offset in that page.
var whereLeaf = file.NumberLeaf(0, "where")

// picked is a leaf whose rows are picked.
type picked struct {
	// spans are whole pages, in order.
	spans []span
	where *permute.Column
}

// findPicked leaves the sources open, until release.
func (r *run) findPicked(ctx context.Context) (found map[*batch.Leaf]*picked, release func(), _ error) {
	leaves := slices.DeleteFunc(slices.Clone(r.selection.Leaves), func(leaf *batch.Leaf) bool {
		return leaf.Width < leastPickedBytes || len(leaf.Path) > 1 || leaf.KeyBytes > 0
	})
	ranges, files, held := make([]sourceRange, len(r.Sources)), 0, int64(0)
	for i := range ranges {
		ranges[i].source, files = &r.Sources[i], files+len(r.Sources[i].Files)
		if slices.ContainsFunc(r.Sources[i].Files, func(data SourceFile) bool { return data.Size <= largeFileBytes || store.IsRemote(data.Store) }) {
			held += openCost(ranges[i].source)
		}
	}
	if len(leaves) == 0 || r.Mode == Reencode || store.IsRemote(r.Table) || files > mostOpenFiles || held > r.OpenBytes/2 ||
		r.estimate.data(0, r.estimate.rows()) > float64(budget.HalfOfSystem()) {
		return nil, func() {}, nil
	}
	found, release = map[*batch.Leaf]*picked{}, func() { r.closeRanges(ranges) }
	err := r.openRanges(ctx, ranges)
	for i := 0; i < len(leaves) && err == nil; i++ {
		var spans []span
		if spans, err = r.fixedPages(leaves[i], ranges); spans != nil {
			found[leaves[i]] = &picked{spans: spans}
		}
	}
	return found, release, err
}

// fixedPages returns nil unless any rows of the leaf can be joined as bytes.
func (r *run) fixedPages(leaf *batch.Leaf, ranges []sourceRange) (spans []span, _ error) {
	for _, each := range ranges {
		column, err := each.fragment.Column(leaf)
		if err != nil || !column.SelfContained() || !column.Stored.PagesHoldRows() || store.IsRemote(column.Holder.Store) {
			return nil, err
		}
		if copyable, err := column.Stored.CanCopyTo(leaf, r.Version); err != nil || !copyable {
			return nil, err
		}
		for i := range column.Stored.Pages {
			page := &column.Stored.Pages[i]
			if !page.FixedRows || !page.Splices || !page.CanCopy(leaf) || len(spans) > 0 && !spans[0].page.SplicesWith(page) {
				return nil, nil
			}
			spans = append(spans, newSpan(column, page, page.First, page.First+page.Rows, 0))
		}
	}
	return spans, nil
}

// scatterPicked also reads the pages in order, since a disk would be slow to give their rows one by one.
func (r *run) scatterPicked(ctx context.Context, leaf *batch.Leaf, p *picked, scratch *extsort.Scratch) (err error) {
	if p.where, err = permute.New(whereLeaf, r.sizes.rows(), pickedRows(leaf), scratch, r.PageBytes); err != nil {
		return err
	}
	return work.Together(ctx, func(ctx context.Context) error {
		return r.do(ctx, func(w *workspace) error { return r.scatterWhere(ctx, w, p) })
	}, func(ctx context.Context) error {
		return work.InParallel(ctx, len(p.spans), r.Workers, func(ctx context.Context, i int) error {
			return r.do(ctx, func(w *workspace) error {
				defer r.progress.add(p.spans[i].rows, 0)
				return p.spans[i].page.Warm(buf.Resize(&w.batch.Data, verifyBytes))
			})
		})
	})
}

func pickedRows(leaf *batch.Leaf) int { return max(1, pieceBytes/leaf.Width) }

func (r *run) scatterWhere(ctx context.Context, w *workspace, p *picked) (err error) {
	b, row := &w.batch, 0
	b.Reset(whereLeaf)
	for i, s := range p.spans {
		for from, to := range s.liveRows().Ranges {
			for ; from < to; from++ {
				b.Data, b.Count, b.Rows = le.AppendUint64(b.Data, uint64(i)<<32|uint64(from)), b.Count+1, b.Rows+1
			}
		}
		if 2*len(b.Data) < r.PageBytes && i < len(p.spans)-1 {
			continue
		}
		places, err := r.placesOf(w, row)
		if err == nil {
			err = p.where.Add(&w.permuter, b, places)
		}
		if err != nil {
			return err
		}
		row += b.Rows
		b.Reset(whereLeaf)
	}
	return p.where.Finish(ctx, &w.permuter)
}

// pages cuts some places into equal ranges.
func (p *picked) pages(leaf *batch.Leaf, from, to int) (pages []permute.Range) {
	for count := max(1, (to-from)/pickedRows(leaf)); count > 0; count-- {
		end := from + (to-from)/count
		pages, from = append(pages, permute.Range{From: from, To: end}), end
	}
	return pages
}

func (o *output) pickPage(ctx context.Context, w *workspace, p *picked, page permute.Range, out *file.PageWriter) error {
	w.batch.Reset(whereLeaf)
	if err := p.where.Read(ctx, &w.permuter, page, &w.batch); err != nil {
		return err
	}
	parts := make([]file.PageRows, w.batch.Rows)
	for i, where := range buf.View[uint64](w.batch.Data) {
		row := int(uint32(where))
		parts[i] = file.PageRows{Page: p.spans[where>>32].page, Ranges: func(yield func(int, int) bool) { yield(row, row+1) }}
	}
	defer o.noteProgress(len(parts))
	return out.SpliceScattered(&w.reader.Cursor, &w.encoder, parts)
}
