package catalog

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// Rewrite is one group of a compaction: the live rows of Old became the rows of New.
type Rewrite struct {
	// Mapping says which went where. Old parallels its sources, and New its outputs.
	Mapping rowmap.Mapping
	// Old rise by id, and have their row counts.
	Old []*pb.Fragment
	// New includes any that never reach the table, since all their rows have been deleted.
	New []*pb.Fragment
	// Emptied lists those of Old that left the table before the rewrite, with their last row.
	Emptied []uint32
	// HealedFields are the leaves that read differently in New, because Old was damaged.
	// The segments on them are built again.
	HealedFields []int32
}

// AddressMap follows rows through some rewrites.
func AddressMap(ctx context.Context, rewrites []Rewrite) (*rowmap.AddressMap, error) {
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

// DeferredRewrites decodes the fragment reuse index, and checks that its rewrites fit together.
func (v *View) DeferredRewrites(ctx context.Context) (rewrites []Rewrite, _ error) {
	for _, step := range v.ReuseIndex.Steps {
		for _, group := range step.Groups {
			rewrite, err := deferredRewrite(group)
			if err != nil {
				return nil, InIndex(table.ReuseIndex, err)
			}
			rewrites = append(rewrites, rewrite)
		}
	}
	_, err := AddressMap(ctx, rewrites)
	return rewrites, InIndex(table.ReuseIndex, err)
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
