package writer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/semaphore"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Remap is a segment whose files must be written again.
type Remap struct {
	*catalog.Entry
	// Wanted is the live fragments that it will cover. Its rows elsewhere are dropped, stale ones among them.
	Wanted *roaring.Bitmap
	// Remapped describes the copy, once that is written.
	Remapped *pb.IndexMetadata

	made *newSegment
	// part and ranges are set in the tasks of a remap that is divided.
	part   segment.Range
	ranges []indexfile.Folder
}

// remapper is one call of Remap.
type remapper struct {
	*Writer
	view     *catalog.View
	rewrites []catalog.Rewrite
}

// leastRemapMemory is the share below which remaps do better one after another.
const leastRemapMemory = 32 << 20

// Key names the work of following some rewrites, under their present fragment ids, for some segments.
func Key(v *catalog.View, rewrites []catalog.Rewrite, entries ...*catalog.Entry) string {
	var key []byte
	for _, rewrite := range rewrites {
		if len(rewrite.New) > 0 {
			key = fmt.Appendln(key, rewrite.Old[0].Id, rewrite.New[0].Id)
		}
	}
	return fmt.Sprint(string(key), len(v.Deferred), catalog.UUIDs(entries...))
}

// Remap writes some segments again, so that they follow a view's deferred rewrites and some new ones. isRecorded says
// that those go into the fragment reuse index. A later call reuses the files, where they still serve.
func (w *Writer) Remap(ctx context.Context, v *catalog.View, rewrites []catalog.Rewrite, isRecorded bool, remaps ...*Remap) (err error) {
	var pending []*Remap
	for _, r := range remaps {
		if r.made = w.writtenBefore(Key(v, rewrites, r.Entry), r.Wanted); r.made != nil {
			continue
		}
		if pending = append(pending, r); w.Delegate != nil {
			w.delegateRemap(v, rewrites, r)
		} else if r.made, err = w.startSegment(v, r.Type, nil, r.Wanted); err != nil {
			return err
		}
	}
	if w.Delegate.hasOrders() {
		return ErrDelegated
	}
	if err := (&remapper{w, v, rewrites}).writeRemaps(ctx, pending); err != nil {
		return err
	}
	for _, r := range remaps {
		w.remember(Key(v, rewrites, r.Entry), r.made)
		r.Remapped = r.made.describe(r.IndexMetadata, v, r.Wanted)
		// Stock judges by this version whether a segment still needs the reuse index.
		if isRecorded || len(v.Deferred) > 0 {
			r.Remapped.DatasetVersion = v.Version()
		}
		if err := checkFiles(ctx, v, r.Remapped); err != nil {
			return err
		}
	}
	return nil
}

// divideThreads says how many threads each remap gets, and how many all those that run at once may have.
func divideThreads(remaps []*Remap, threads, cores int) (each []int, room int) {
	if threads >= cores && threads > 1 {
		// The cores keep the limit. With one more remap than threads, one's flush overlaps the work of the others.
		return slices.Repeat([]int{threads}, len(remaps)), threads * (threads + 1)
	}
	var total float64
	for _, r := range remaps {
		total += float64(r.Size()) + 1
	}
	for _, r := range remaps {
		each = append(each, max(1, int(math.Round(float64(threads)*(float64(r.Size())+1)/total))))
	}
	return each, threads
}

func (m *remapper) writeRemaps(ctx context.Context, pending []*Remap) error {
	if len(pending) == 0 {
		return nil
	}
	deferred, err := m.view.DeferredRewrites(ctx)
	if err != nil {
		return err
	}
	addresses, err := catalog.AddressMap(ctx, slices.Concat(deferred, m.rewrites))
	if err != nil {
		return err
	}
	slices.SortStableFunc(pending, func(a, b *Remap) int { return cmp.Compare(b.Size(), a.Size()) })
	rows := make([]uint64, len(pending))
	for i, r := range pending {
		if rows[i], err = m.view.LiveRows(ctx, r.Wanted); err != nil {
			return err
		}
		m.meter.Expect(rows[i], 1)
	}
	threads, memory := m.Resources.Threads(), m.Resources.Memory()
	wanted, room := divideThreads(pending, threads, runtime.GOMAXPROCS(0))
	atOnce := min(len(pending), room/slices.Min(wanted), max(1, int(memory/leastRemapMemory)))
	free := semaphore.NewWeighted(int64(room))
	return work.InParallel(ctx, len(pending), atOnce, func(ctx context.Context, i int) error {
		r, own := pending[i], max(wanted[i], threads/atOnce)
		if err := free.Acquire(ctx, int64(own)); err != nil {
			return err
		}
		defer free.Release(int64(own))
		if err := m.writeRemap(ctx, r, addresses, budget.New(own, memory/int64(atOnce))); err != nil {
			return catalog.InIndex(r.Name, err)
		}
		m.meter.Advance(rows[i], r.made.bytes(), 1)
		return nil
	})
}

func (m *remapper) writeRemap(ctx context.Context, r *Remap, addresses *rowmap.AddressMap, share *budget.Budget) (err error) {
	defer errs.Recover(&err)
	job := &segment.Remap{Budget: share, To: r.made.output, Addresses: addresses.Keeping(r.Wanted), Range: r.part}
	job.To.Blocks, job.To.ExpectedBytes = share.Blocks, max(job.To.ExpectedBytes, int64(r.Size()))
	if job.From, err = m.view.Open(r.IndexMetadata); err != nil {
		return err
	} else if r.ranges != nil {
		r.made.Written, err = r.Type.JoinRanges(ctx, job, r.ranges)
		return err
	}
	if !m.view.HoldsAddresses(r.Entry) {
		ids, err := catalog.LiveIDs(ctx, m.view.Snapshot, r.Wanted, share.Workers)
		if err != nil {
			return err
		}
		job.Addresses = rowmap.KeepingIDs(ids)
	}
	if r.Type.RemapReadsRows {
		filled := m.view.ReuseIndex.Outputs()
		for _, each := range catalog.MovesOf(m.rewrites) {
			filled.Or(each.To)
		}
		if job.NewRows, err = m.view.Rows(ctx, job.From.Field, roaring.And(filled, r.Wanted)); err != nil {
			return err
		}
	}
	r.made.Written, err = r.Type.Remap(ctx, job)
	return err
}
