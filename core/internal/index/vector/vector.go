// Package vector builds, remaps and describes IVF indexes, with flat, PQ, SQ or RQ codes and with or without HNSW graphs.
//
// auxiliary.idx has each vector's row address and code, partition after partition. index.idx has the centroids
// and the graphs, whose nodes are positions in a partition.
package vector

import (
	"context"
	"fmt"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

// Type is every IVF index.
var Type = segment.Type{
	URL:                      "/lance.index.pb.VectorIndexDetails",
	Name:                     "Vector",
	Category:                 segment.Vector,
	Variants:                 variants("IVF_FLAT", "IVF_PQ", "IVF_SQ", "IVF_RQ", "IVF_HNSW_FLAT", "IVF_HNSW_SQ", "IVF_HNSW_PQ", "IVF_HNSW_RQ"),
	MarkerFiles:              []string{mainFile},
	HoldsAddresses:           func(s *segment.Segment) bool { return s.Version > newestVersion },
	RequiredRows:             func(*segment.Segment) segment.RowRule { return segment.RowRule{Matches: isOrdinaryVector} },
	ListRows:                 listRows,
	Verify:                   verify,
	CheckRemap:               checkRemap,
	Remap:                    remap,
	JoinRanges:               joinRanges,
	NeedsEveryEntry:          isGraph,
	Writers:                  writers,
	IgnoresStaleFrom:         segment.From(release.V11),
	CheckReaders:             checkReaders,
	CheckField:               checkField,
	Build:                    build,
	RefusesUnknownParameters: true,
	StoredVariant:            storedVariant,
	SearchedAs:               searchedAs,
	Model:                    &segment.Model{Train: train, Untrained: untrained, Stored: storedModel, IsOutgrown: isOutgrown},
	Describe:                 describe,
	Statistics:               statistics,
}

const (
	// The index versions from which RQ codes are known, and graphs of them.
	rabitVersion, newestVersion = 2, 3
	// oldURL is the type URL before Lance 7.
	oldURL = "/lance.table.VectorIndexDetails"
)

func writers(_ context.Context, s *segment.Segment) (release.Span, error) {
	switch {
	case s.TypeURL == "":
		return release.Span{}, nil
	case s.Version >= newestVersion:
		return release.Since(release.V15), nil
	case s.TypeURL != oldURL:
		return release.Since(release.V7), nil
	case s.Version == 0:
		return release.Before(release.V0_30), nil
	}
	return release.Before(release.V7), nil
}

func checkReaders(readers segment.Readers, variant string, _ []byte) error {
	switch variant {
	case "IVF_HNSW_RQ":
		return readers.Require(release.V15, "an IVF_HNSW_RQ index")
	case "IVF_RQ":
		// Lance 7 opens it, and finds wrong distances.
		return readers.Require(release.V8, "an IVF_RQ index")
	}
	return readers.Require(release.V0_25, "a vector index")
}

// isGraph reports whether a segment has HNSW graphs, whose nodes are positions in a partition.
func isGraph(ctx context.Context, s *segment.Segment) (bool, error) {
	details, err := detailsOf(ctx, s)
	return details.GetGraph() != nil, err
}

func storedVariant(ctx context.Context, s *segment.Segment) (string, error) {
	name, _, err := describe(ctx, s)
	return name, err
}

func searchedAs(ctx context.Context, s *segment.Segment) (string, error) {
	name, details, err := describe(ctx, s)
	return fmt.Sprint(name, " by ", details["metric_type"]), err
}

func checkRemap(ctx context.Context, s *segment.Segment) error {
	x, err := openForRemap(ctx, s)
	if err == nil {
		x.close()
	}
	return err
}

func openForRemap(ctx context.Context, s *segment.Segment) (*index, error) {
	if s.Version > newestVersion {
		return nil, errs.New(errs.Unsupported, "version %d of the vector index is unknown", s.Version)
	}
	x, err := open(ctx, s.Folder)
	if err != nil {
		return nil, err
	}
	if err = x.checkLayout(); err == nil {
		err = s.CheckFiles(ctx, func(name string) bool { return name == mainFile || name == codesFile })
	}
	if err != nil {
		x.close()
		return nil, err
	}
	return x, nil
}
