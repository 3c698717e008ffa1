package inverted

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// writers tells a segment's release by its layout, which changed at about the times that the tokens did.
func writers(ctx context.Context, s *segment.Segment) (release.Span, error) {
	h, err := readHeadOrStaged(ctx, s)
	if err != nil {
		return release.Span{}, err
	}
	details, err := parseDetails(s)
	switch {
	case err != nil:
		return release.Span{}, err
	case h.release != release.Unknown:
		return release.Span{First: h.release, Last: h.release}, nil
	case details.FormatVersion != nil:
		return release.Since(release.V11), nil
	case h.format != "":
		return release.Span{First: release.V9, Last: release.Before(release.V11).Last}, nil
	case h.namesTail:
		return release.Span{First: release.V4, Last: release.V8}, nil
	}
	return release.Before(release.V4), nil
}

// defaultFormat is the one that a release writes.
func defaultFormat(reader release.Version) formatVersion {
	if reader < release.V9 {
		return 1
	}
	return 2
}

func checkReaders(readers segment.Readers, _ string, text []byte) error {
	switch p, err := parseParameters(text); {
	case err != nil:
		return err
	case readers.Oldest < p.tokenizer().Since:
		return readers.Require(p.tokenizer().Since, "an index with the base_tokenizer "+p.Tokenizer)
	case p.stopWords(readers.Oldest) == nil:
		return readers.Require(release.V8, "an index with the built-in stop words of "+p.Language)
	case p.Format == 3 || p.Granularity == byElement:
		return readers.Require(release.V9, "an INVERTED index of format 3")
	case p.Format == 2:
		return readers.Require(release.V4, "an INVERTED index of format 2")
	}
	return readers.Require(release.V0_38, "an INVERTED index")
}
