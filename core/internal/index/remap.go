package index

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// remap is a segment whose files must be written again.
type remap struct {
	*entry
	// wanted is the live fragments that it will cover. Its rows elsewhere are dropped, stale ones among them.
	wanted *roaring.Bitmap
	made   *product
	// remapped describes the copy.
	remapped *pb.IndexMetadata
}

// remapper writes segments again, so that they follow a view's deferred rewrites and some new ones.
type remapper struct {
	job      *Job
	view     *view
	rewrites []Rewrite
	// record says that the rewrites go into the fragment reuse index.
	record bool
}

// leastRemapMemory is the share below which remaps do better one after another.
const leastRemapMemory = 32 << 20

// key names the work of following these rewrites, under these new fragment ids, for some segments.
func (m *remapper) key(entries ...*entry) string {
	var key []byte
	for _, rewrite := range m.rewrites {
		if len(rewrite.New) > 0 {
			key = fmt.Appendln(key, rewrite.Old[0].Id, rewrite.New[0].Id)
		}
	}
	return fmt.Sprint(string(key), len(m.view.deferred), uuidsOf(entries...))
}

func (m *remapper) run(ctx context.Context, remaps []*remap) (err error) {
	var pending []*remap
	for _, r := range remaps {
		if r.made = m.job.earlier(m.key(r.entry), r.wanted); r.made != nil {
			continue
		}
		if r.made, err = m.job.newProduct(m.view, r.kind, nil, r.wanted); err != nil {
			return err
		}
		pending = append(pending, r)
	}
	if err := m.writeRemaps(ctx, pending); err != nil {
		return err
	}
	for _, r := range remaps {
		m.job.made[m.key(r.entry)] = r.made
		r.remapped = r.made.describe(r.IndexMetadata, m.view, r.wanted)
		// Stock judges by this version whether a segment still needs the reuse index.
		if m.record || len(m.view.deferred) > 0 {
			r.remapped.DatasetVersion = m.view.Version()
		}
		if err := checkFiles(ctx, m.view, r.remapped); err != nil {
			return err
		}
	}
	return nil
}

// writeRemaps runs one more remap than there are threads, so that one's flush overlaps the work of the others.
func (m *remapper) writeRemaps(ctx context.Context, pending []*remap) error {
	if len(pending) == 0 {
		return nil
	}
	deferred, err := m.view.deferredRewrites(ctx)
	if err != nil {
		return err
	}
	addresses, err := addressMap(ctx, slices.Concat(deferred, m.rewrites))
	if err != nil {
		return err
	}
	slices.SortStableFunc(pending, func(a, b *remap) int { return cmp.Compare(sizeOf(b.IndexMetadata), sizeOf(a.IndexMetadata)) })
	rows := make([]uint64, len(pending))
	for i, r := range pending {
		if rows[i], err = m.view.liveRows(ctx, r.wanted); err != nil {
			return err
		}
		m.job.meter.Expect(rows[i], 1)
	}
	threads, memory := m.job.resources.Threads(), m.job.resources.Memory()
	atOnce := min(len(pending), threads+1, max(1, int(memory/leastRemapMemory)))
	if threads == 1 {
		atOnce = 1
	}
	return work.InParallel(ctx, len(pending), atOnce, func(ctx context.Context, i int) error {
		r := pending[i]
		if err := m.writeRemap(ctx, r, addresses, budget.New(threads, memory/int64(atOnce))); err != nil {
			return inIndex(r.Name, err)
		}
		m.job.meter.Advance(rows[i], r.made.bytes(), 1)
		return nil
	})
}

func (m *remapper) writeRemap(ctx context.Context, r *remap, addresses *rowmap.AddressMap, share *budget.Budget) (err error) {
	defer errs.Recover(&err)
	job := &segment.Remap{Budget: share, To: r.made.output, Addresses: addresses.Keeping(r.wanted)}
	job.To.Blocks = share.Blocks
	if job.From, err = m.view.open(r.IndexMetadata); err != nil {
		return err
	}
	if !m.view.holdsAddresses(r.entry) {
		ids, err := liveIDs(ctx, m.view.Snapshot, r.wanted)
		if err != nil {
			return err
		}
		job.Addresses = rowmap.KeepingIDs(ids)
	}
	if r.kind.RemapReadsRows {
		filled := m.view.reuse.Outputs()
		for _, each := range movesOf(m.rewrites) {
			filled.Or(each.to)
		}
		if job.NewRows, err = m.view.rows(ctx, job.From.Field, roaring.And(filled, r.wanted)); err != nil {
			return err
		}
	}
	r.made.Written, err = r.kind.Remap(ctx, job)
	return err
}

func addressMap(ctx context.Context, rewrites []Rewrite) (*rowmap.AddressMap, error) {
	addresses := new(rowmap.AddressMap)
	for _, rewrite := range rewrites {
		ids := make([]uint32, len(rewrite.New))
		for i, fragment := range rewrite.New {
			ids[i] = uint32(fragment.Id)
		}
		if err := addresses.Add(ctx, rewrite.Mapping, ids); err != nil {
			return nil, err
		}
	}
	return addresses, nil
}

// deferredRewrites decodes the fragment reuse index, and checks that its rewrites fit together.
func (v *view) deferredRewrites(ctx context.Context) (rewrites []Rewrite, _ error) {
	for _, step := range v.reuse.Steps {
		for _, group := range step.Groups {
			rewrite, err := deferredRewrite(group)
			if err != nil {
				return nil, inIndex(table.ReuseIndex, err)
			}
			rewrites = append(rewrites, rewrite)
		}
	}
	_, err := addressMap(ctx, rewrites)
	return rewrites, inIndex(table.ReuseIndex, err)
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
	deleted, err := table.DecodeSurvivors(group.Survivors, rewrite.Old)
	if err != nil {
		return rewrite, errs.New(errs.Corrupt, "its record of a rewrite is corrupt: %w", err)
	}
	rewrite.Mapping, err = rowmap.NewRanked(table.RowSources(rewrite.Old, deleted), table.PhysicalRows(rewrite.New))
	return rewrite, err
}

func sizeOf(metadata *pb.IndexMetadata) (total uint64) {
	for _, file := range metadata.Files {
		total += file.Size
	}
	return total
}
