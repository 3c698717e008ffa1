package index

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// remap is a segment whose files must be written again.
type remap struct {
	*entry
	// wanted is the live fragments that it will cover. Its rows elsewhere are dropped, stale ones among them.
	wanted *roaring.Bitmap
	made   *product
}

// leastRemapMemory is the share below which remaps do better one after another.
const leastRemapMemory = 32 << 20

func (f *follower) runRemaps(ctx context.Context) (err error) {
	var pending []*remap
	for _, r := range f.remaps {
		if r.made = f.job.earlier(f.key(r.entry), r.wanted); r.made != nil {
			continue
		}
		if r.made, err = f.job.newProduct(f.view, nil, r.wanted); err != nil {
			return err
		}
		pending = append(pending, r)
	}
	if err := f.writeRemaps(ctx, pending); err != nil {
		return err
	}
	for _, r := range f.remaps {
		f.job.made[f.key(r.entry)] = r.made
		remapped := r.made.describe(r.IndexMetadata, f.view, r.wanted)
		// Stock judges by this version whether a segment still needs the reuse index.
		if f.record || len(f.view.deferred) > 0 {
			remapped.DatasetVersion = f.view.Version()
		}
		if err := checkFiles(ctx, f.view, remapped); err != nil {
			return err
		}
		f.replace(r.entry, remapped)
	}
	return nil
}

// writeRemaps runs one more remap than there are threads, so that one's flush overlaps the work of the others.
func (f *follower) writeRemaps(ctx context.Context, pending []*remap) error {
	if len(pending) == 0 {
		return nil
	}
	addresses, err := f.addresses()
	if err != nil {
		return err
	}
	slices.SortStableFunc(pending, func(a, b *remap) int { return cmp.Compare(sizeOf(b.IndexMetadata), sizeOf(a.IndexMetadata)) })
	rows := make([]uint64, len(pending))
	for i, r := range pending {
		if rows[i], err = f.view.liveRows(ctx, r.wanted); err != nil {
			return err
		}
		f.job.meter.Expect(rows[i], 1)
	}
	threads, memory := f.job.resources.Threads(), f.job.resources.Memory()
	atOnce := min(len(pending), threads+1, max(1, int(memory/leastRemapMemory)))
	if threads == 1 {
		atOnce = 1
	}
	return work.InParallel(ctx, len(pending), atOnce, func(ctx context.Context, i int) error {
		r := pending[i]
		if err := f.writeRemap(ctx, r, addresses, budget.New(threads, memory/int64(atOnce))); err != nil {
			return inIndex(r.Name, err)
		}
		f.job.meter.Advance(rows[i], r.made.bytes(), 1)
		return nil
	})
}

func (f *follower) writeRemap(ctx context.Context, r *remap, addresses *segment.AddressMap, share *budget.Budget) (err error) {
	defer errs.Recover(&err)
	job := &segment.Remap{Budget: share, To: r.made.output, Addresses: addresses.Keeping(r.wanted)}
	job.To.Blocks = share.Blocks
	if job.From, err = f.view.open(r.IndexMetadata); err != nil {
		return err
	}
	if readsRows(r.kind) {
		filled := f.reused.Clone()
		for _, m := range f.moves {
			filled.Or(m.to)
		}
		if job.NewRows, err = f.view.rows(ctx, job.From.Field, roaring.And(filled, r.wanted)); err != nil {
			return err
		}
	}
	r.made.Written, err = r.kind.Remap(ctx, job)
	return err
}

// addresses maps rows through the deferred rewrites and the new ones.
func (f *follower) addresses() (*segment.AddressMap, error) {
	addresses := new(segment.AddressMap)
	for _, step := range f.view.reuse.Steps {
		for _, group := range step.Groups {
			rewrite, err := deferredRewrite(group)
			if err == nil {
				err = addresses.Add(rewrite.group())
			}
			if err != nil {
				return nil, inIndex(table.ReuseIndex, err)
			}
		}
	}
	for _, rewrite := range f.rewrites {
		if err := addresses.Add(rewrite.group()); err != nil {
			return nil, err
		}
	}
	return addresses, nil
}

func deferredRewrite(group *pb.FragmentReuse_Group) (rewrite Rewrite, err error) {
	for i, member := range slices.Concat(group.OldFragments, group.NewFragments) {
		if max(member.Id, member.PhysicalRows) > math.MaxUint32 {
			return rewrite, errs.New(errs.Corrupt, "its fragment %d with %d rows is out of range", member.Id, member.PhysicalRows)
		}
		if fragment := (&pb.Fragment{Id: member.Id, PhysicalRows: member.PhysicalRows}); i < len(group.OldFragments) {
			rewrite.Old = append(rewrite.Old, fragment)
		} else {
			rewrite.New = append(rewrite.New, fragment)
		}
	}
	// Readers pair the rising addresses with the new rows.
	slices.SortFunc(rewrite.Old, func(a, b *pb.Fragment) int { return cmp.Compare(a.Id, b.Id) })
	if rewrite.Deleted, err = table.DecodeSurvivors(group.Survivors, rewrite.Old); err != nil {
		return rewrite, errs.New(errs.Corrupt, "its record of a rewrite is corrupt: %w", err)
	}
	return rewrite, nil
}

func (r Rewrite) group() (group segment.Group) {
	for i, old := range r.Old {
		group.Old = append(group.Old, segment.OldFragment{ID: uint32(old.Id), Rows: old.PhysicalRows, Deleted: r.Deleted[i]})
	}
	for _, made := range r.New {
		group.New = append(group.New, segment.NewFragment{ID: uint32(made.Id), Rows: made.PhysicalRows})
	}
	return group
}

func sizeOf(metadata *pb.IndexMetadata) (total uint64) {
	for _, file := range metadata.Files {
		total += file.Size
	}
	return total
}
