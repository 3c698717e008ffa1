package rewrite

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// holdSources keeps remote sources open for the whole run, if they fit in one stripe. A small one then takes
// one request, however many passes look at it.
func (r *run) holdSources(ctx context.Context) (release func(), err error) {
	var cost int64
	pieces := make([]piece, len(r.Sources))
	for i := range pieces {
		pieces[i].source = &r.Sources[i]
		cost += openCost(pieces[i].source)
	}
	if !store.IsRemote(r.Table) || cost > r.OpenBytes/2 {
		return func() {}, nil
	}
	if err := r.open.Acquire(ctx, cost); err != nil {
		return func() {}, err
	}
	release = func() {
		r.held = nil
		r.closePieces(pieces)
		r.open.Release(cost)
	}
	if err = r.openPieces(ctx, pieces); err == nil {
		r.held = map[*Source]*scan.Fragment{}
		for _, p := range pieces {
			r.held[p.source] = p.fragment
		}
	}
	return release, err
}

// withMetadata shows look a source whose values it will not read.
func (r *run) withMetadata(ctx context.Context, source *Source, look func(*scan.Fragment) error) error {
	if held := r.held[source]; held != nil {
		return look(held)
	}
	fragment, err := r.selection.OpenMetadata(ctx, source)
	if err != nil {
		return err
	}
	defer fragment.Close()
	return look(fragment)
}
