// Package inverted builds, remaps and describes full-text indexes.
//
// A segment has partitions of three files each. The docs file has each document's row address and length; its
// row number is the document's id. The tokens file maps each token to its row in the invert file, which has the
// token's postings.
package inverted

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// Type is the INVERTED index.
var Type = segment.Type{
	URL:              "/lance.table.InvertedIndexDetails",
	Name:             "Inverted",
	Category:         segment.Text,
	Variants:         []segment.Variant{{Name: "INVERTED", Aliases: []string{"FTS"}, Parameters: describeParameters()}},
	MarkerFiles:      []string{headFile, legacyTokensFile},
	JoinPieces:       joinPieces,
	HoldsAddresses:   func(s *segment.Segment) bool { return s.Version > newestVersion },
	RequiredRows:     segment.TextRows,
	ListRows:         listRows,
	Verify:           verify,
	CheckRemap:       checkRemap,
	Remap:            remap,
	JoinRanges:       joinRanges,
	Writers:          writers,
	SearchesManyFrom: release.V6,
	ManySegmentsFrom: release.V8,
	IgnoresStaleFrom: func(s *segment.Segment) release.Version {
		if s.StableIDs {
			return release.V15
		}
		return release.Unknown
	},
	CheckReaders:             checkReaders,
	CheckField:               checkField,
	Build:                    build,
	RefusesUnknownParameters: true,
	StoredParameters:         storedParameters,
	MayRefuseRows:            mayRefuseRows,
	NameSuffix:               nameSuffix,
	IsStaged:                 isStaged,
	Describe:                 describe,
	Statistics:               statistics,
}

const newestVersion = 3

func nameSuffix(parameters []byte) string {
	if p, _ := parseParameters(parameters); p != nil && p.Granularity == byElement {
		return "_" + byElement
	}
	return ""
}

func isStaged(files []string) bool {
	return len(files) > 0 && !slices.ContainsFunc(files, func(name string) bool { return !strings.HasPrefix(name, stagingFolder+"/") })
}

func checkRemap(ctx context.Context, s *segment.Segment) error {
	head, err := readHeadOrStaged(ctx, s)
	if err != nil {
		return err
	}
	return head.eachPartition(ctx, s.Folder, func(*partition) error { return nil })
}

// readSupportedHead refuses a segment whose version, metadata or files we do not know.
func readSupportedHead(ctx context.Context, s *segment.Segment) (*head, error) {
	if s.Version > newestVersion {
		return nil, errs.New(errs.Unsupported, "version %d of the full-text index is unknown", s.Version)
	}
	h, err := readHead(ctx, s.Folder)
	if err != nil {
		return nil, err
	}
	if h.unknown != nil {
		return h, h.unknown
	}
	// A distributed build leaves the folder of its unmerged parts behind.
	known := map[string]bool{headFile: true, stagingFolder: true}
	for _, id := range h.partitions {
		for _, kind := range []string{docsFile, tokensFile, postingsFile} {
			known[partFile(id, kind)] = true
		}
	}
	return h, s.CheckFiles(ctx, func(name string) bool { return known[name] })
}

// readHeadOrStaged also takes a segment that stock Lance has built and not committed, which can be merged. It has a
// metadata file for each partition, in a folder of their own, and none that lists them.
func readHeadOrStaged(ctx context.Context, s *segment.Segment) (*head, error) {
	h, missing := readSupportedHead(ctx, s)
	if !errors.Is(missing, fs.ErrNotExist) {
		return h, missing
	}
	staging := indexfile.Folder{Store: s.Store, Path: path.Join(s.Path, stagingFolder)}
	files, err := s.Store.List(ctx, staging.Path)
	if err != nil {
		return nil, err
	}
	for _, found := range files {
		if strings.HasSuffix(found.Name, "_"+headFile) {
			f, err := staging.Open(ctx, found.Name)
			if err != nil {
				return nil, err
			}
			defer f.Close()
			h = headOf(f)
			return h, h.unknown
		}
	}
	return nil, missing
}
