package compact

import (
	"context"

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
	var positions []int
	var candidates []upkeep.Fragment
	for i, why := range p.reasons {
		if left, isLeft := p.tiers.left[i]; isLeft {
			p.reasons[i] = left
		} else if m := &p.fragments[i]; why >= reasonSmall {
			positions, candidates = append(positions, i), append(candidates, upkeep.Fragment{
				Rows: m.live(), DeletedRows: m.deleted, Need: p.needOf(m), Full: p.classifySize(m) != reasonSmall,
				Segments: p.tiers.covering[i], Side: p.indexes.Side(uint32(m.Id)),
			})
		}
	}
	merges, verdicts := p.tiers.policy.Fragments(candidates, p.tiers.segments)
	for at, verdict := range verdicts {
		switch i := positions[at]; {
		case verdict == upkeep.Rewritten:
		case p.tiers.left != nil:
			p.reasons[i] = reasonAlone
		case verdict == upkeep.HeldByIndex:
			p.reasons[i] = reasonIndexCost
		default:
			p.reasons[i] = reasonTier
		}
	}
	for _, merge := range merges {
		for i, at := range merge {
			merge[i] = positions[at]
		}
		bins = append(bins, merge)
	}
	return bins
}

func (p *picker) needOf(m *measured) upkeep.Need {
	switch {
	case m.isDamaged || p.classifyFiles(m) != reasonSmall:
		return upkeep.Required
	case p.classify(m) == reasonDeletions:
		return upkeep.Wanted
	}
	return upkeep.NoNeed
}
