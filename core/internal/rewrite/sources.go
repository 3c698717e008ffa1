package rewrite

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// keepSourcesOpen keeps remote sources open for the whole run, if they fit in one stripe. A small one then takes
// one request, however many passes look at it.
func (r *run) keepSourcesOpen(ctx context.Context) (release func(), err error) {
	var cost int64
	ranges := make([]sourceRange, len(r.Sources))
	for i := range ranges {
		ranges[i].source = &r.Sources[i]
		cost += openCost(ranges[i].source)
	}
	if !store.IsRemote(r.Table) || cost > r.OpenBytes/2 {
		return func() {}, nil
	}
	if err := r.open.Acquire(ctx, cost); err != nil {
		return func() {}, err
	}
	release = func() {
		r.keptOpen = nil
		r.closeRanges(ranges)
		r.open.Release(cost)
	}
	if err = r.openRanges(ctx, ranges); err == nil {
		r.keptOpen = map[*Source]*scan.Fragment{}
		for _, p := range ranges {
			r.keptOpen[p.source] = p.fragment
		}
	}
	return release, err
}

// withMetadata shows look a source whose values it will not read.
func (r *run) withMetadata(ctx context.Context, source *Source, look func(*scan.Fragment) error) error {
	if kept := r.keptOpen[source]; kept != nil {
		return look(kept)
	}
	fragment, err := r.selection.OpenMetadata(ctx, source)
	if err != nil {
		return err
	}
	defer fragment.Close()
	return look(fragment)
}

// openOverhead is about what an open file holds besides its bytes and its list of columns.
const openOverhead = 2 << 10

// openCost is the budget that a source takes while open.
func openCost(source *Source) (cost int64) {
	for _, data := range source.Files {
		cost += file.HeldBytes(data.Store, data.Size, len(data.Fields)) + openOverhead + 16*int64(len(data.Fields))
	}
	return cost
}

func (r *run) openRanges(ctx context.Context, ranges []sourceRange) error {
	return r.each(ctx, len(ranges), func(i int) (err error) {
		if ranges[i].fragment = r.keptOpen[ranges[i].source]; ranges[i].fragment == nil {
			ranges[i].fragment, err = r.selection.Open(ctx, ranges[i].source)
		}
		return err
	})
}

func (r *run) closeRanges(ranges []sourceRange) {
	for _, p := range ranges {
		if p.fragment != nil && r.keptOpen[p.source] == nil {
			p.fragment.Close()
		}
	}
}
