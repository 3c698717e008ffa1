// Package ngram builds, remaps and describes NGRAM indexes: for each trigram, the set of rows that hold it.
package ngram

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/rowset"
)

var postings = &indexfile.Layout{
	Name:    "ngram_postings.lance",
	Columns: []indexfile.Column{{Name: "tokens", Type: "uint32"}, {Name: "posting_list", Type: "binary"}},
}

// addressVersion marks a segment that holds addresses although its table has stable row ids.
const addressVersion = 1

// Type is NGRAM.
var Type = segment.Type{
	URL:          "/lance.table.NGramIndexDetails",
	Name:         "NGram",
	Category:     segment.Text,
	Variants:     []segment.Variant{{Name: "NGRAM"}},
	RequiredRows: segment.TextRows,
	ListRows:     listRows,
	Verify:       verify,
	CheckRemap: func(ctx context.Context, s *segment.Segment) error {
		return s.CheckLayout(ctx, addressVersion, postings)
	},
	Remap:          remap,
	HoldsAddresses: func(s *segment.Segment) bool { return s.Version >= addressVersion },
	Writers: func(_ context.Context, s *segment.Segment) (release.Span, error) {
		return s.WritersByDomain(addressVersion, release.V15), nil
	},
	ManySegmentsFrom: release.V8,
	// Every release checks the rows that it finds.
	IgnoresStaleFrom: segment.From(release.V0_25),
	CheckField:       checkField,
	Build:            build,
	Statistics:       statistics,
}

func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	written := segment.Written{Details: job.From.Details, Version: job.From.Version}
	from, err := postings.Open(ctx, job.From.Folder)
	if err != nil {
		return written, err
	}
	defer from.Close()
	to, err := job.To.Create(ctx, postings.Name, from.Version, from.Leaves, from.Size)
	if err != nil {
		return written, err
	}
	tokens, err := rowrefs.RemapSets(ctx, job.Budget, from, rowset.Roaring64, to, job.Addresses)
	if err != nil {
		return written, err
	}
	return written, to.Finish(uint64(tokens), nil)
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	tokens, err := s.CountRows(ctx, postings.Name)
	return map[string]any{"num_ngrams": tokens}, err
}
