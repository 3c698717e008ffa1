package minhash

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/inverted"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

const mostHashes, mostBands = 4096, 256

type parameters struct {
	Hashes      uint32         `json:"num_hashes"`
	Bands       uint32         `json:"num_bands"`
	ShingleSize uint32         `json:"shingle_size"`
	Tokenizer   map[string]any `json:"tokenizer"`

	tokenizer inverted.Tokenizer
}

func describeParameters() []segment.Parameter {
	return []segment.Parameter{
		{Name: "num_hashes", Kind: segment.IntegerValue, Default: "128", Help: "Values of a signature, up to 4,096."},
		{Name: "num_bands", Kind: segment.IntegerValue, Default: "16", Help: "Parts of a signature, up to 256. It must divide num_hashes."},
		{Name: "shingle_size", Kind: segment.IntegerValue, Default: "3", Help: "Consecutive tokens that are hashed together."},
		{Name: "tokenizer", Kind: segment.JSONValue, Help: "An object of INVERTED's parameters. Stemming and stop words are off by default."},
	}
}

func parseParameters(text []byte) (*parameters, error) {
	p := &parameters{Hashes: 128, Bands: 16, ShingleSize: 3}
	if err := segment.DecodeStrictly(text, p); err != nil {
		return nil, errs.New(errs.Invalid, "invalid parameters for a MINHASHLSH index: %w", err)
	}
	switch {
	case p.Hashes < 1 || p.Hashes > mostHashes:
		return nil, errs.New(errs.Invalid, "num_hashes must be from 1 to %d, but is %d", mostHashes, p.Hashes)
	case p.Bands < 1 || p.Bands > mostBands || p.Hashes%p.Bands != 0:
		return nil, errs.New(errs.Invalid, "num_bands must be from 1 to %d and divide num_hashes (%d), but is %d", mostBands, p.Hashes, p.Bands)
	case p.ShingleSize < 1:
		return nil, errs.New(errs.Invalid, "shingle_size must be at least 1")
	}
	options := map[string]any{"stem": false, "remove_stop_words": false}
	maps.Copy(options, p.Tokenizer)
	text, err := json.Marshal(options)
	if err == nil {
		p.tokenizer, err = inverted.ParseTokenizer(text)
	}
	return p, err
}

func (p *parameters) details() ([]byte, error) {
	tokenizer, err := p.tokenizer.Details()
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&pb.MinHashDetails{Hashes: p.Hashes, Bands: p.Bands, ShingleSize: p.ShingleSize, Tokenizer: tokenizer})
}

func storedParameters(ctx context.Context, s *segment.Segment) ([]byte, error) {
	details, err := parseDetails(s)
	if err != nil {
		return nil, err
	} else if details.SignatureVersion != 0 {
		return nil, errs.New(errs.Unsupported, "the signature_version %d is unknown", details.SignatureVersion)
	}
	_, tokenizer, err := inverted.Type.Describe(ctx, &segment.Segment{Details: details.Tokenizer})
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(parameters{Hashes: details.Hashes, Bands: details.Bands, ShingleSize: details.ShingleSize, Tokenizer: tokenizer})
	if err == nil {
		_, err = parseParameters(text)
	}
	if err != nil {
		return nil, errs.New(errs.Unsupported, "%w", err)
	}
	return text, nil
}

func parsedParameters(ctx context.Context, s *segment.Segment) (*parameters, error) {
	text, err := storedParameters(ctx, s)
	if err != nil {
		return nil, err
	}
	return parseParameters(text)
}

func mayRefuseRows(ctx context.Context, s *segment.Segment) (bool, error) {
	p, err := parsedParameters(ctx, s)
	return err == nil && p.tokenizer.Options(release.Newest).Tokenizer.NeedsDictionary(), err
}

// searchedAs gives all the parameters, since a query has one signature.
func searchedAs(ctx context.Context, s *segment.Segment) (string, error) {
	_, shown, err := describe(ctx, s)
	return fmt.Sprint(shown), err
}

func checkField(field *schema.Field) error {
	if field.LogicalType != "string" && field.LogicalType != "large_string" {
		return errs.New(errs.Invalid, "a MINHASHLSH index needs a string column, but %q has the type %s", field.Path(), field.LogicalType)
	}
	return segment.CheckOnePerRow(field)
}
