package index

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// readersOf says which releases of stock Lance may use an index that has some segments. Unless the table's config
// says, there are two signs: the release that committed last, and those that write such segments.
func (v *view) readersOf(ctx context.Context, entries []*entry) (readers segment.Readers, _ error) {
	if declared, err := v.DeclaredReader(); declared != release.Unknown || err != nil {
		return segment.Readers{Oldest: declared, Newest: declared}, err
	}
	last, err := v.LastLance(ctx)
	if err != nil {
		return readers, err
	}
	readers = segment.Readers{Oldest: last, Newest: last}
	for _, e := range entries {
		writers, err := v.writersOf(ctx, e)
		if err != nil {
			return readers, inIndex(e.Name, err)
		}
		if writers.Last != release.Unknown && (last == release.Unknown || last > writers.Last) {
			readers.Oldest = release.Oldest(readers.Oldest, cmp.Or(writers.First, writers.Last))
		}
		readers.Newest = max(readers.Newest, writers.First)
	}
	readers.Oldest = cmp.Or(readers.Oldest, max(readers.Newest, release.Assumed))
	readers.Newest = max(readers.Newest, readers.Oldest)
	return readers, nil
}

// writersOf takes no sign from a segment that cannot be read, so that it can still be replaced.
func (v *view) writersOf(ctx context.Context, e *entry) (release.Span, error) {
	opened, err := v.open(e.IndexMetadata)
	if err != nil || e.kind == nil || e.kind.Writers == nil {
		return release.Span{}, nil
	}
	writers, err := e.kind.Writers(ctx, opened)
	if kind := errs.KindOf(err); err != nil && (errors.Is(err, fs.ErrNotExist) || kind == errs.Corrupt || kind == errs.Unsupported) {
		return release.Span{}, nil
	}
	return writers, err
}

// fenceAddresses sets the flag by which Lance 15 keeps older writers from an index that holds addresses although row
// ids are stable. It never locks out a release that may be in use.
func fenceAddresses(ctx context.Context, draft *table.Draft) error {
	if !draft.HasStableRowIDs() {
		return nil
	}
	v, err := newView(ctx, &draft.Snapshot)
	if err != nil {
		return err
	}
	fenced := slices.DeleteFunc(slices.Clone(v.entries), func(e *entry) bool { return table.IsSystemIndex(e.Name) || !v.holdsAddresses(e) })
	if len(fenced) == 0 || draft.FencesAddressIndexes() {
		draft.FenceAddressIndexes(len(fenced) > 0)
		return nil
	}
	for _, e := range fenced {
		readers, err := v.readersOf(ctx, []*entry{e})
		if err != nil {
			return err
		}
		if readers.Oldest >= release.V15 && e.kind != nil {
			draft.FenceAddressIndexes(true)
		}
	}
	return nil
}
