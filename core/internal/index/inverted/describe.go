package inverted

import (
	"cmp"
	"context"
	"encoding/json"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

func describe(ctx context.Context, s *segment.Segment) (string, map[string]any, error) {
	if s.TypeURL == "" && len(s.Details) == 0 && s.Store != nil {
		labelled := *s
		if written, err := detailsFromFiles(ctx, s); err == nil {
			labelled.Details, s = written.Details, &labelled
		}
	}
	d, err := parseDetails(s)
	if err != nil {
		return "", nil, err
	}
	shown := parametersOf(d)
	shown["document_granularity"] = granularityOf(d)
	return "Inverted", shown, nil
}

// detailsFromFiles is for a segment that does not name its type.
func detailsFromFiles(ctx context.Context, s *segment.Segment) (segment.Written, error) {
	p, err := parsedParameters(ctx, s)
	if err != nil {
		return segment.Written{}, err
	}
	return p.written()
}

func parseDetails(s *segment.Segment) (*pb.InvertedDetails, error) {
	if len(s.Details) == 0 {
		return defaultDetails(), nil
	}
	d := &pb.InvertedDetails{}
	if err := proto.Unmarshal(s.Details, d); err != nil {
		return nil, errs.New(errs.Corrupt, "the details of the full-text index do not parse: %w", err)
	}
	return d, nil
}

func granularityOf(d *pb.InvertedDetails) string {
	if d.Granularity == 1 {
		return byElement
	}
	return byRow
}

func defaultDetails() *pb.InvertedDetails {
	return &pb.InvertedDetails{
		MaxTokenLength: proto.Uint32(40), LowerCase: true, Stem: true, RemoveStopWords: true, AsciiFolding: true,
		MinNgramLength: 3, MaxNgramLength: 3,
	}
}

func parametersOf(d *pb.InvertedDetails) map[string]any {
	code := cmp.Or(d.Code, new(pb.InvertedDetails_Code))
	shown := map[string]any{
		"lance_tokenizer": nil, "base_tokenizer": "simple", "language": "English", "with_position": d.WithPosition,
		"max_token_length": nil, "lower_case": d.LowerCase, "stem": d.Stem, "remove_stop_words": d.RemoveStopWords,
		"custom_stop_words": nil, "ascii_folding": d.AsciiFolding, "min_ngram_length": d.MinNgramLength,
		"max_ngram_length": d.MaxNgramLength, "prefix_only": d.PrefixOnly, "block_size": uint32(smallBlock),
		"split_identifiers": code.GetSplitIdentifiers(), "index_operators": code.GetIndexOperators(),
	}
	for name, given := range map[string]*bool{"split_on_numerics": code.SplitOnNumerics, "preserve_original": code.PreserveOriginal} {
		shown[name] = *cmp.Or(given, new(d.GetBaseTokenizer() == analysis.Code.Name))
	}
	if d.BaseTokenizer != nil {
		shown["base_tokenizer"] = *d.BaseTokenizer
	}
	if language := ""; json.Unmarshal([]byte(d.Language), &language) == nil {
		shown["language"] = language
	}
	if d.MaxTokenLength != nil {
		shown["max_token_length"] = *d.MaxTokenLength
	}
	if d.BlockSize != nil {
		shown["block_size"] = *d.BlockSize
	}
	return shown
}

func (h *head) parseParameters(s *segment.Segment) (map[string]any, error) {
	var stored map[string]json.RawMessage
	if err := json.Unmarshal(h.parameters, &stored); err != nil {
		return nil, errs.New(errs.Corrupt, "%s/%s: corrupt file: its parameters do not parse: %w", s.Path, headFile, err)
	}
	// Older files leave out the parameters that came later.
	parameters := parametersOf(defaultDetails())
	for name, value := range stored {
		parameters[name] = value
	}
	return parameters, nil
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	h, err := readHead(ctx, s.Folder)
	if err != nil {
		return nil, err
	} else if h.partitions == nil {
		return nil, h.unknown
	}
	parameters, err := h.parseParameters(s)
	if err != nil {
		return nil, err
	}
	docs, tokens := 0, 0
	for _, id := range h.partitions {
		for kind, total := range map[string]*int{docsFile: &docs, postingsFile: &tokens} {
			rows, err := s.CountRows(ctx, partFile(id, kind))
			if err != nil {
				return nil, err
			}
			*total += rows
		}
	}
	return map[string]any{"params": parameters, "num_tokens": tokens, "num_docs": docs}, nil
}
