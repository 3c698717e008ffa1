package inverted

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/analysis"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// settings are the parameters that a segment's metadata file keeps.
type settings struct {
	// Documents follows from the column's type.
	Documents    string `json:"lance_tokenizer"`
	Tokenizer    string `json:"base_tokenizer"`
	Language     string `json:"language"`
	WithPosition bool   `json:"with_position"`
	// MaxTokenLength is nil for no limit.
	MaxTokenLength  *uint32  `json:"max_token_length"`
	LowerCase       bool     `json:"lower_case"`
	Stem            bool     `json:"stem"`
	RemoveStopWords bool     `json:"remove_stop_words"`
	CustomStopWords []string `json:"custom_stop_words"`
	ASCIIFolding    bool     `json:"ascii_folding"`
	MinGram         uint32   `json:"min_ngram_length"`
	MaxGram         uint32   `json:"max_ngram_length"`
	PrefixOnly      bool     `json:"prefix_only"`
	BlockSize       uint32   `json:"block_size"`

	// These are for source code.
	SplitIdentifiers bool `json:"split_identifiers"`
	SplitOnNumerics  bool `json:"split_on_numerics"`
	PreserveOriginal bool `json:"preserve_original"`
	IndexOperators   bool `json:"index_operators"`
}

// parameters say how to build a segment.
type parameters struct {
	settings
	Format      formatVersion `json:"format_version"`
	Granularity string        `json:"document_granularity"`
	Analyzer    string        `json:"analyzer,omitempty"`

	// These only tune stock Lance's own build.
	MemoryLimit uint64 `json:"memory_limit,omitempty"`
	NumWorkers  uint64 `json:"num_workers,omitempty"`
	SkipMerge   bool   `json:"skip_merge,omitempty"`
}

const (
	byRow     = "row"
	byElement = "list_element"

	textDocuments, jsonDocuments = "text", "json"
)

// formatVersion is zero until it is chosen.
type formatVersion uint32

// UnmarshalJSON takes 2, "2" or "v2".
func (v *formatVersion) UnmarshalJSON(text []byte) error {
	digit := strings.TrimPrefix(strings.ToLower(strings.Trim(string(text), `"`)), "v")
	if slices.Contains(formatValues[formatKey], digit) {
		*v = formatVersion(digit[0] - '0')
	} else if string(text) != "null" {
		return errs.New(errs.Invalid, "format_version must be 1, 2 or 3, but is %s", text)
	}
	return nil
}

// parseParameters fills in stock Lance's defaults.
func parseParameters(text []byte) (*parameters, error) {
	p := &parameters{Granularity: byRow, settings: settings{
		Tokenizer: "simple", Language: analysis.English, MaxTokenLength: new(uint32(40)), LowerCase: true, Stem: true,
		RemoveStopWords: true, ASCIIFolding: true, MinGram: 3, MaxGram: 3, BlockSize: smallBlock,
	}}
	err := p.decode(text)
	if p.Analyzer == analysis.Code.Name {
		p.Tokenizer = analysis.Code.Name
	}
	// The tokeniser decides some defaults, over which the given values go again.
	if tokenizer := p.tokenizer(); err == nil && tokenizer != nil && tokenizer.Unfiltered {
		p.Stem, p.RemoveStopWords = false, false
		p.SplitOnNumerics, p.PreserveOriginal = tokenizer == analysis.Code, tokenizer == analysis.Code
		err = p.decode(text)
	}
	if err != nil {
		return nil, errs.New(errs.Invalid, "invalid parameters for an INVERTED index: %w", err)
	}
	if p.Granularity = strings.ToLower(p.Granularity); p.BlockSize == largeBlock || p.tokenizer() == analysis.Code {
		p.Format = cmp.Or(p.Format, 3)
	}
	return p, cmp.Or(p.checkTokens(), p.checkLayout())
}

func (p *parameters) decode(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	text, err := segment.WithOwnNames(text, describeParameters())
	if err != nil {
		return err
	}
	return segment.DecodeStrictly(text, p)
}

// tokenizer returns nil for a name that is unknown.
func (p *parameters) tokenizer() *analysis.Tokenizer { return analysis.TokenizerNamed(p.Tokenizer) }

// inWords turns some names into "a, b and c".
func inWords(names []string) string {
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

func (p *parameters) checkTokens() error {
	tokenizer := p.tokenizer()
	switch {
	case !slices.Contains([]string{"", "text", analysis.Code.Name}, p.Analyzer):
		return errs.New(errs.Unsupported, `the analyzer %q is not supported: only "text" and "code" are`, p.Analyzer)
	case tokenizer == nil:
		return errs.New(errs.Unsupported, "the base_tokenizer %q is not supported: only %s are", p.Tokenizer, inWords(builtTokenizers()))
	case p.Analyzer != "" && (p.Analyzer == analysis.Code.Name) != (tokenizer == analysis.Code):
		return errs.New(errs.Invalid, "the analyzer %q does not go with the base_tokenizer %q", p.Analyzer, p.Tokenizer)
	case tokenizer != analysis.Code && (p.SplitIdentifiers || p.SplitOnNumerics || p.PreserveOriginal || p.IndexOperators):
		return errs.New(errs.Invalid, `split_identifiers, split_on_numerics, preserve_original and index_operators need the analyzer "code"`)
	case tokenizer == analysis.Code && p.Format != 3:
		return errs.New(errs.Invalid, `the analyzer "code" needs format_version 3, not %d`, p.Format)
	case !slices.Contains(analysis.Languages(), p.Language):
		return errs.New(errs.Invalid, "the language %q is not one of %s", p.Language, strings.Join(analysis.Languages(), ", "))
	case tokenizer.MakesGrams() && (p.MinGram == 0 || p.MinGram > p.MaxGram):
		return errs.New(errs.Invalid, "min_ngram_length must be from 1 to max_ngram_length, but they are %d and %d", p.MinGram, p.MaxGram)
	}
	return nil
}

func (p *parameters) checkLayout() error {
	switch {
	case p.BlockSize != smallBlock && p.BlockSize != largeBlock:
		return errs.New(errs.Invalid, "block_size must be 128 or 256, but is %d", p.BlockSize)
	case p.BlockSize == largeBlock && p.Format != 3:
		return errs.New(errs.Invalid, "block_size 256 needs format_version 3, not %d", p.Format)
	case p.Granularity != byRow && p.Granularity != byElement:
		return errs.New(errs.Invalid, "document_granularity must be %q or %q, but is %q", byRow, byElement, p.Granularity)
	}
	return nil
}

// storedParameters returns those that a segment was built with.
func storedParameters(ctx context.Context, s *segment.Segment) ([]byte, error) {
	h, err := readHeadOrStaged(ctx, s)
	if err != nil && !errors.Is(err, segment.ErrOutdated) {
		return nil, err
	}
	details, err := parseDetails(s)
	if err != nil {
		return nil, err
	}
	stored, err := h.parseParameters(s)
	if err != nil {
		return nil, err
	}
	if stored["document_granularity"] == nil || len(s.Details) > 0 {
		stored["document_granularity"] = granularityOf(details)
	}
	// An outdated segment gets the format of its readers.
	if h.unknown == nil {
		stored["format_version"] = cmp.Or(h.format, strconv.Itoa(int(max(s.Version, 1))))
	}
	text, err := json.Marshal(stored)
	if err == nil {
		_, err = parseParameters(text)
	}
	if err != nil {
		return nil, errs.New(errs.Unsupported, "%w", err)
	}
	return text, nil
}

func (p *parameters) blockFormat() blockFormat {
	return blockFormat{size: int(p.BlockSize), varintTail: p.Format > 1}
}

// formatMetadata says how postings are encoded.
func (p *parameters) formatMetadata() map[string][]byte {
	metadata := map[string][]byte{formatKey: decimal(uint64(p.Format)), blockSizeKey: decimal(uint64(p.BlockSize))}
	if p.Format > 1 {
		if metadata[tailKey] = []byte(varintTail); p.WithPosition {
			metadata[streamLayoutKey], metadata[streamCodecKey] = []byte(streamLayout), []byte(streamCodec)
		}
	}
	return metadata
}

func decimal(n uint64) []byte { return strconv.AppendUint(nil, n, 10) }

func (p *parameters) written() (written segment.Written, err error) {
	details := &pb.InvertedDetails{
		BaseTokenizer: &p.Tokenizer, Language: strconv.Quote(p.Language), WithPosition: p.WithPosition,
		MaxTokenLength: p.MaxTokenLength, LowerCase: p.LowerCase, Stem: p.Stem, RemoveStopWords: p.RemoveStopWords,
		AsciiFolding: p.ASCIIFolding, MinNgramLength: p.MinGram, MaxNgramLength: p.MaxGram, PrefixOnly: p.PrefixOnly,
		BlockSize: &p.BlockSize, FormatVersion: new(uint32(p.Format)),
	}
	if p.tokenizer() == analysis.Code {
		details.Code = &pb.InvertedDetails_Code{
			SplitIdentifiers: p.SplitIdentifiers, SplitOnNumerics: &p.SplitOnNumerics, PreserveOriginal: &p.PreserveOriginal, IndexOperators: p.IndexOperators,
		}
	}
	if written.Version = int32(p.Format); p.Granularity == byElement {
		// Older readers would take the elements for rows.
		details.Granularity, written.Version = 1, 3
	}
	written.Details, err = proto.Marshal(details)
	return written, err
}
