// Package opaque describes the index types that we can neither build nor remap.
package opaque

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

// RTree is the RTREE index of geometries.
var RTree = segment.Type{
	URL:      "/lance.index.pb.RTreeIndexDetails",
	Name:     "RTree",
	Category: segment.Scalar,
	Variants: []segment.Variant{{Name: "RTREE"}},
	// Version 0 holds row ids. A later one is unknown, so it is not trusted to.
	HoldsAddresses: func(s *segment.Segment) bool { return s.Version > 0 },
	Statistics:     rtreeStatistics,
}

// FM is the index of substrings.
var FM = segment.Type{
	URL:            "/lance.index.pb.FMIndexDetails",
	Name:           "Fm",
	Category:       segment.Text,
	Variants:       []segment.Variant{{Name: "FM"}},
	HoldsAddresses: func(*segment.Segment) bool { return true },
	Statistics:     fmStatistics,
}

func rtreeStatistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	f, err := s.Open(ctx, "page_data.lance")
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var counts [3]int
	for i, key := range []string{"page_size", "num_pages", "num_items"} {
		if counts[i], err = f.MetadataCount(key); err != nil {
			return nil, err
		}
	}
	pageSize, pages, items := counts[0], counts[1], counts[2]
	// Numbers keep their text, so that a bound of 2.0 does not become the integer 2.
	var box map[string]json.RawMessage
	if json.Unmarshal(f.Schema.Metadata["bbox"], &box) != nil || pageSize < 2 || items > f.Rows || int64(items/pageSize) > f.Size {
		return nil, errs.New(errs.Corrupt, "%s: corrupt file: its metadata does not describe a tree of its rows", f.Name)
	}
	return map[string]any{
		"page_size": pageSize, "num_pages": pages, "num_items": items, "bbox": box, "page_offsets": pageOffsets(items, pageSize),
	}, nil
}

// pageOffsets gives each page's first row. The leaves come first, then each level above them, up to one root.
func pageOffsets(items, pageSize int) []int {
	offsets := []int{}
	for start := 0; items > 0; start, items = start+items, (items-1)/pageSize+1 {
		for row := 0; row < items; row += pageSize {
			offsets = append(offsets, start+row)
		}
		if items <= pageSize {
			break
		}
	}
	return offsets
}

func fmStatistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	listed, err := s.Store.List(ctx, s.Path)
	if err != nil {
		return nil, err
	}
	var partitions, length, documents int
	for _, info := range listed {
		if !strings.HasPrefix(info.Name, "part_") || !strings.HasSuffix(info.Name, "_fm.lance") {
			continue
		}
		f, err := s.Open(ctx, info.Name)
		if err != nil {
			return nil, err
		}
		f.Close()
		partLength, err := f.MetadataCount("bwt_len")
		if err != nil {
			return nil, err
		}
		const hexDigitsPerRow = 16
		partitions, length, documents = partitions+1, length+partLength, documents+len(f.Schema.Metadata["row_ids"])/hexDigitsPerRow
	}
	if partitions == 0 {
		return nil, errs.New(errs.Corrupt, "%s: the index has no partition files", s.Store.Location(s.Path))
	}
	return map[string]any{"type": "Fm", "num_partitions": partitions, "total_bwt_len": length, "total_docs": documents}, nil
}
