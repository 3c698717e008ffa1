// Package minhash builds and remaps MINHASHLSH indexes. One file has each document's row and signature, and
// the other sorts the documents, by their place in the first, under the hashes of their signatures' bands.
package minhash

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/inverted"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

const (
	name = "MinHashLsh"
	// addressVersion holds addresses, whether or not the table has stable row ids.
	addressVersion = 1

	detailsKey   = "minhash_lsh_details"
	versionKey   = "minhash_lsh_index_version"
	documentsKey = "minhash_lsh_num_docs"
	pageRowsKey  = "minhash_lsh_page_rows"
	pageTableKey = "minhash_lsh_page_table_buffer"
)

var (
	// signaturesFiles is by index version. Version 0 holds row ids, and version 1 addresses.
	signaturesFiles = []*indexfile.Layout{signaturesFile("_rowid"), signaturesFile("_rowaddr")}
	bandsFile       = &indexfile.Layout{
		Name:      "bands.lance",
		Columns:   []indexfile.Column{{Name: "band_key", Type: "uint64"}, {Name: "doc_id", Type: "uint32"}},
		Keys:      []string{detailsKey, versionKey, documentsKey, pageRowsKey, pageTableKey},
		BufferKey: pageTableKey,
	}
)

func signaturesFile(rowColumn string) *indexfile.Layout {
	return &indexfile.Layout{
		Name:    "signatures.lance",
		Columns: []indexfile.Column{{Name: rowColumn, Type: "uint64"}, {Name: "signature"}},
		Keys:    []string{detailsKey, versionKey},
	}
}

func signaturesOf(s *segment.Segment) *indexfile.Layout {
	return signaturesFiles[min(max(s.Version, 0), addressVersion)]
}

// Type is MINHASHLSH.
var Type = segment.Type{
	URL:            "/lance.index.pb.MinHashLshIndexDetails",
	Name:           name,
	Category:       segment.Text,
	Variants:       []segment.Variant{{Name: "MINHASHLSH", Parameters: describeParameters()}},
	RequiredRows:   segment.TextRows,
	ListRows:       listRows,
	Verify:         verify,
	CheckRemap:     checkRemap,
	Remap:          remap,
	HoldsAddresses: func(s *segment.Segment) bool { return s.Version >= addressVersion },
	Writers: func(_ context.Context, s *segment.Segment) (release.Span, error) {
		if s.Version >= addressVersion {
			return release.Since(release.V15), nil
		}
		return release.Before(release.V15), nil
	},
	CheckReaders:             segment.ReadableFrom(release.V13, "a MINHASHLSH index"),
	CheckField:               checkField,
	Build:                    build,
	RefusesUnknownParameters: true,
	StoredParameters:         storedParameters,
	MayRefuseRows:            mayRefuseRows,
	SearchedAs:               searchedAs,
	Describe:                 describe,
	Statistics:               statistics,
}

func checkRemap(ctx context.Context, s *segment.Segment) error {
	return s.CheckLayout(ctx, addressVersion, signaturesOf(s), bandsFile)
}

func parseDetails(s *segment.Segment) (*pb.MinHashDetails, error) {
	details := new(pb.MinHashDetails)
	if err := proto.Unmarshal(s.Details, details); err != nil {
		return nil, errs.New(errs.Corrupt, "the index details are corrupt: %w", err)
	}
	return details, nil
}

// shownParameters returns what a description and the statistics both show, and the tokenizer.
func shownParameters(s *segment.Segment) (shown map[string]any, tokenizer []byte, _ error) {
	details, err := parseDetails(s)
	if err != nil {
		return nil, nil, err
	}
	return map[string]any{
		"num_hashes": details.Hashes, "num_bands": details.Bands,
		"shingle_size": details.ShingleSize, "signature_version": details.SignatureVersion,
	}, details.Tokenizer, nil
}

func describe(ctx context.Context, s *segment.Segment) (string, map[string]any, error) {
	shown, tokenizer, err := shownParameters(s)
	if err != nil {
		return "", nil, err
	}
	_, options, err := inverted.Type.Describe(ctx, &segment.Segment{Details: tokenizer})
	delete(options, "document_granularity")
	shown["tokenizer"] = options
	return name, shown, err
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	shown, _, err := shownParameters(s)
	if err != nil {
		return nil, err
	}
	bands, err := s.Open(ctx, bandsFile.Name)
	if err != nil {
		return nil, err
	}
	defer bands.Close()
	_, pageTable, err := readPageTable(bands)
	if err != nil {
		return nil, err
	}
	shown["type"], shown["num_pages"] = name, len(pageTable)/8
	shown["num_docs"], err = bands.MetadataCount(documentsKey)
	return shown, err
}
