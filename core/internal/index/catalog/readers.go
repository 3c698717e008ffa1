package catalog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// ReadersOf says which releases of stock Lance may use an index that has some segments. Unless the table's config
// says, there are two signs: the release that committed last, and those that write such segments.
func (v *View) ReadersOf(ctx context.Context, entries []*Entry) (readers segment.Readers, _ error) {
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
			return readers, InIndex(e.Name, err)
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
func (v *View) writersOf(ctx context.Context, e *Entry) (release.Span, error) {
	if known, isKnown := v.writers.Load(UUIDs(e)); isKnown {
		return known.(release.Span), nil
	}
	opened, err := v.Open(e.IndexMetadata)
	if err != nil || e.Type == nil || e.Type.Writers == nil {
		return release.Span{}, nil
	}
	writers, err := e.Type.Writers(ctx, opened)
	if kind := errs.KindOf(err); err != nil && (errors.Is(err, fs.ErrNotExist) || kind == errs.Corrupt || kind == errs.Unsupported) {
		return release.Span{}, nil
	} else if err == nil {
		v.writers.Store(UUIDs(e), writers)
	}
	return writers, err
}

// IgnoresStale says whether a release passes over a segment's stale entries.
func (v *View) IgnoresStale(e *Entry, reader release.Version) bool {
	opened, err := v.Open(e.IndexMetadata)
	if err != nil || e.Type == nil || e.Type.IgnoresStaleFrom == nil {
		return false
	}
	first := e.Type.IgnoresStaleFrom(opened)
	return first != release.Unknown && reader >= first
}

// StaleIDsMayStay says whether a segment may keep the old entries of rows that an update moved. Upserts leave those
// all the time, so they stay where that is known to be safe.
func (v *View) StaleIDsMayStay(ctx context.Context, e *Entry) (bool, error) {
	readers, err := v.ReadersOf(ctx, v.Named(e.Name))
	return err == nil && readers.Oldest >= release.V15 && v.IgnoresStale(e, readers.Oldest), err
}
