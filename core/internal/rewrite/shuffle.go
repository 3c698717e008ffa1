package rewrite

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/permute"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// shuffled is all the live rows, decoded and ready to be read in their new order.
type shuffled struct {
	// scratch has the rows, and the payloads of their blobs.
	scratch *extsort.Scratch
	// Each leaf is in one of these.
	columns map[*batch.Leaf]*permute.Column
	picked  map[*batch.Leaf]*picked
	// categories has an entry for each Arrow dictionary.
	categories map[*batch.Leaf]*categories
	healed     healedLeaves
}

// placesOf returns those of the rows in the workspace's batch, which start at a live row.
func (r *run) placesOf(w *workspace, row int) ([]uint32, error) {
	places := buf.Resize(&w.places, w.batch.Rows/w.batch.Leaf.Fanout)
	return places, r.Shuffle.Places.Get(row, places)
}

// scatter reads the sources, which counts as half of the work.
func (r *run) scatter(ctx context.Context, scratch *extsort.Scratch, picked map[*batch.Leaf]*picked) (err error) {
	s := &shuffled{scratch: scratch, picked: picked, columns: map[*batch.Leaf]*permute.Column{}, categories: map[*batch.Leaf]*categories{}}
	r.sizes, r.progress.leaves = r.estimate.evened(), 2*r.progress.leaves
	for leaf, each := range picked {
		if err := r.scatterPicked(ctx, leaf, each, scratch); err != nil {
			return err
		}
	}
	leaves := slices.DeleteFunc(slices.Clone(r.selection.Leaves), func(leaf *batch.Leaf) bool { return picked[leaf] != nil })
	outputRows := r.sizes.evenShare(0, r.TargetRows, r.TargetBytes)
	for _, leaf := range leaves {
		if s.columns[leaf], err = permute.New(leaf, r.sizes.rows(), outputRows, scratch, r.pageBytes()); err != nil {
			return err
		}
		if leaf.KeyBytes > 0 {
			s.categories[leaf] = newCategories(leaf, r.PageBytes)
		}
	}
	err = r.visitAll(ctx, leaves, &s.healed, func(ctx context.Context, w *workspace, column *scan.Column, row int) error {
		places, err := r.placesOf(w, row)
		if leaf := column.Leaf; err == nil && leaf.Blob != batch.NoBlob {
			err = stash(ctx, &w.batch, column, scratch)
		} else if err == nil && leaf.KeyBytes > 0 {
			err = s.categories[leaf].add(&w.batch, row)
		}
		if err != nil {
			return err
		}
		defer r.progress.add(len(places), 0)
		return s.columns[column.Leaf].Add(&w.permuter, &w.batch, places)
	})
	if r.shuffled = s; err != nil {
		return err
	}
	return work.InParallel(ctx, len(leaves), r.Workers, func(ctx context.Context, i int) error {
		return r.do(ctx, func(w *workspace) error {
			s.categories[leaves[i]].finish()
			return s.columns[leaves[i]].Finish(ctx, &w.permuter)
		})
	})
}

// gather is appendRows for rows that have been scattered.
func (o *output) gather(ctx context.Context, from, to int) error {
	o.healed = o.shuffled.healed
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer errs.Recover(&err)
		for _, leaf := range o.selection.Leaves {
			for _, page := range o.shuffled.pages(leaf, from, to) {
				out := o.NewPageWriter(leaf)
				if err := o.start(ctx, group, func(w *workspace) error { return o.gatherPage(ctx, w, leaf, page, out) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

func (s *shuffled) pages(leaf *batch.Leaf, from, to int) []permute.Range {
	if p := s.picked[leaf]; p != nil {
		return p.pages(leaf, from, to)
	}
	return s.columns[leaf].Pages(from, to)
}

func (o *output) gatherPage(ctx context.Context, w *workspace, leaf *batch.Leaf, page permute.Range, out *file.PageWriter) error {
	if p := o.shuffled.picked[leaf]; p != nil {
		return o.pickPage(ctx, w, p, page, out)
	}
	admitted, err := o.wide.admit(ctx, leaf, page.RowBytes)
	if err != nil {
		return err
	}
	defer admitted.shrinkTo(0)
	b := &w.batch
	b.Reset(leaf)
	if err := o.shuffled.columns[leaf].Read(ctx, &w.permuter, page, b); err != nil {
		return err
	}
	if err := (&blobMover{output: o, batch: b}).moveNew(ctx); err != nil {
		return err
	}
	if leaf.KeyBytes > 0 {
		b = o.shuffled.categories[leaf].keyed(b)
	}
	defer o.noteProgress(page.To - page.From)
	return out.Write(&w.encoder, b)
}
