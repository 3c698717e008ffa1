package index

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// fenceAddresses sets the flag by which Lance 15 keeps older writers from an index that holds addresses although row
// ids are stable. It never locks out a release that may be in use.
func fenceAddresses(ctx context.Context, draft *table.Draft) error {
	if !draft.HasStableRowIDs() {
		return nil
	}
	v, err := catalog.Of(ctx, &draft.Snapshot)
	if err != nil {
		return err
	}
	fenced := slices.DeleteFunc(slices.Clone(v.Entries), func(e *catalog.Entry) bool { return table.IsSystemIndex(e.Name) || !v.HoldsAddresses(e) })
	if len(fenced) == 0 || draft.FencesAddressIndexes() {
		draft.FenceAddressIndexes(len(fenced) > 0)
		return nil
	}
	for _, e := range fenced {
		readers, err := v.ReadersOf(ctx, []*catalog.Entry{e})
		if err != nil {
			return err
		}
		if readers.Oldest >= release.V15 && e.Type != nil {
			draft.FenceAddressIndexes(true)
		}
	}
	return nil
}
