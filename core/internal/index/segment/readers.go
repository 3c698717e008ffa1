package segment

import (
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// Readers are the releases of stock Lance that may use an index. New files must suit the oldest.
type Readers struct{ Oldest, Newest release.Version }

// Require refuses, with kind Unsupported, to write what the oldest reader could not use.
func (r Readers) Require(first release.Version, what string) error {
	if r.Oldest >= first {
		return nil
	}
	return errs.New(errs.Unsupported, "%s can be written only for Lance %s and later, and the table may be in use by Lance %s; "+
		"if it is not, set its config key lancecompact.oldest_reader", what, first, r.Oldest)
}

// ReadableFrom returns a CheckReaders for a type of one layout.
func ReadableFrom(first release.Version, what string) func(Readers, string, []byte) error {
	return func(r Readers, _ string, _ []byte) error { return r.Require(first, what) }
}

// ByAddressFrom has a build name rows by address where that differs from their id, if the oldest reader knows that
// layout. It reports whether it does.
func (b *Build) ByAddressFrom(first release.Version) bool {
	b.Rows.ByAddress = b.StableIDs && b.Readers.Oldest >= first
	return b.Rows.ByAddress
}

// WritersByDomain is Writers for a type that, from some release and index version on, holds addresses in place of stable ids.
func (s *Segment) WritersByDomain(addressVersion int32, first release.Version) release.Span {
	switch {
	case s.Version >= addressVersion:
		return release.Since(first)
	case s.StableIDs:
		return release.Before(first)
	}
	return release.Span{}
}

// From returns an IgnoresStaleFrom that is the same for all segments.
func From(first release.Version) func(*Segment) release.Version {
	return func(*Segment) release.Version { return first }
}
