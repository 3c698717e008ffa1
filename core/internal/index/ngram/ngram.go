// Package ngram builds, remaps and describes NGRAM indexes: for each trigram, the set of rows that hold it.
package ngram

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

var postings = &segment.KnownFile{
	Name:    "ngram_postings.lance",
	Columns: []segment.Column{{Name: "tokens", Type: "uint32"}, {Name: "posting_list", Type: "binary"}},
}

// Type is NGRAM.
var Type = segment.Type{
	URL:        "/lance.table.NGramIndexDetails",
	Name:       "NGram",
	CheckRemap: func(ctx context.Context, s *segment.Segment) error { return s.CheckKnown(ctx, 0, postings) },
	Remap:      remap,
	// Version 0 holds row ids. A later one is unknown, so it is not trusted to.
	HoldsAddresses: func(s *segment.Segment) bool { return s.Version > 0 },
	CheckField:     checkField,
	Build:          build,
	Statistics:     statistics,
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
	tokens, err := segment.RemapPostings(ctx, job, from, segment.Roaring64, to)
	if err != nil {
		return written, err
	}
	return written, to.Finish(uint64(tokens), nil)
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	tokens, err := s.CountRows(ctx, postings.Name)
	return map[string]any{"num_ngrams": tokens}, err
}
