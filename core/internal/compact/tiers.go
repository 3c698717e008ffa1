package compact

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/upkeep"
)

// tiers is what the tiered policy needs to know of a table, besides its fragments.
type tiers struct {
	policy   upkeep.Policy
	segments []upkeep.Segment
	// covering has the segments over each fragment, by its position.
	covering [][]int
	// left has the reason for each position that the policy leaves alone even where no index forbids anything.
	// It is nil until that is known.
	left map[int]reason
}

func (p *picker) loadTiers(ctx context.Context, snapshot *table.Snapshot) error {
	v, err := catalog.Of(ctx, snapshot)
	if err != nil {
		return err
	}
	var rows, bytes uint64
	positions := make(map[uint32]int, len(p.fragments))
	for i := range p.fragments {
		m := &p.fragments[i]
		// Only the candidates have had their sidecars measured.
		if positions[uint32(m.Id)] = i; p.classify(m) >= reasonSmall {
			rows, bytes = rows+m.rows, bytes+uint64(m.dataBytes+m.sidecarBytes)
		}
	}
	t := &tiers{policy: upkeep.For(rows, bytes), covering: make([][]int, len(p.fragments))}
	for _, e := range v.Entries {
		if table.IsSystemIndex(e.Name) {
			continue
		}
		segment := upkeep.Segment{Remapped: v.HoldsAddresses(e)}
		for id := range roaring.Values(roaring.And(e.Covered, v.Live)) {
			i := positions[id]
			segment.Rows, t.covering[i] = segment.Rows+p.fragments[i].live(), append(t.covering[i], len(t.segments))
		}
		t.segments = append(t.segments, segment)
	}
	p.tiers = t
	return nil
}

// tieredCandidates returns the fragments that the policy would rewrite if no index forbade it. Asking the indexes
// takes reads, so only those over these are asked.
func (p *picker) tieredCandidates() *roaring.Bitmap {
	p.indexes, p.tiers.left = follow.Constraints{}, nil
	p.classifyAll()
	ids := roaring.New()
	for _, bin := range p.tieredBins() {
		for _, i := range bin {
			ids.Add(uint32(p.fragments[i].Id))
		}
	}
	p.tiers.left = map[int]reason{}
	for i, why := range p.reasons {
		if why == reasonTier || why == reasonIndexCost {
			p.tiers.left[i] = why
		}
	}
	return ids
}

// tieredBins also gives the candidates that are in no bin their reason.
func (p *picker) tieredBins() (bins []members) {
	var positions members
	for i, why := range p.reasons {
		if left, isLeft := p.tiers.left[i]; isLeft {
			p.reasons[i] = left
		} else if why >= reasonSmall {
			positions = append(positions, i)
		}
	}
	units, alone := p.units(positions)
	candidates := make([]upkeep.Fragment, len(units), len(units)+len(alone))
	for at, unit := range units {
		candidates[at] = p.asOne(unit)
	}
	for _, i := range alone {
		own := p.asOne(members{i})
		own.Full, own.Side = true, fmt.Sprint("alone", i)
		units, candidates = append(units, members{i}), append(candidates, own)
	}
	merges, verdicts := p.tiers.policy.Fragments(candidates, p.tiers.segments)
	for at, verdict := range verdicts {
		switch {
		case verdict == upkeep.Rewritten:
		case p.tiers.left != nil:
			p.mark(units[at], reasonAlone)
		case verdict == upkeep.HeldByIndex:
			p.mark(units[at], reasonIndexCost)
		default:
			p.mark(units[at], reasonTier)
		}
	}
	for _, merge := range merges {
		var bin members
		for _, at := range merge {
			bin = append(bin, units[at]...)
		}
		slices.Sort(bin)
		bins = append(bins, bin)
	}
	return bins
}

// asOne describes a unit to the policy.
func (p *picker) asOne(unit members) upkeep.Fragment {
	first := &p.fragments[unit[0]]
	one := upkeep.Fragment{Need: p.needOf(first), Side: p.indexes.Side(uint32(first.Id)), Full: p.classifySize(first) != reasonSmall}
	if p.order != nil {
		one.Full = p.isFullRun(unit)
	}
	for _, i := range unit {
		one.Rows, one.DeletedRows = one.Rows+p.fragments[i].live(), one.DeletedRows+p.fragments[i].deleted
		one.Segments = append(one.Segments, p.tiers.covering[i]...)
	}
	slices.Sort(one.Segments)
	one.Segments = slices.Compact(one.Segments)
	return one
}

func (p *picker) needOf(m *measured) upkeep.Need {
	switch {
	case m.isDamaged || p.order != nil && m.run == "" || p.classifyFiles(m) != reasonSmall:
		return upkeep.Required
	case p.classify(m) == reasonDeletions:
		return upkeep.Wanted
	}
	return upkeep.NoNeed
}
