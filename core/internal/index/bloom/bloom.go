// Package bloom builds and remaps BLOOMFILTER segments: a filter of the values in each zone of rows.
package bloom

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/zones"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Type is the BLOOMFILTER index.
var Type = segment.Type{
	URL:      "/lance.index.pb.BloomFilterIndexDetails",
	Name:     "BloomFilter",
	Category: segment.Scalar,
	Variants: []segment.Variant{{Name: "BLOOMFILTER", Parameters: []segment.Parameter{
		{Name: "number_of_items", Kind: segment.IntegerValue, Default: fmt.Sprint(defaults.ZoneRows), Help: "Rows of a zone."},
		{Name: "probability", Kind: segment.FloatValue, Default: fmt.Sprint(defaults.Probability), Help: "Probability of a false match."},
	}}},
	HoldsAddresses:   func(*segment.Segment) bool { return true },
	ListRows:         zones.ListRows(fileName),
	CheckRemap:       checkRemap,
	Remap:            remap,
	RemapReadsRows:   true,
	CanDefer:         zones.CanDefer(fileName),
	ManySegmentsFrom: release.V8,
	IgnoresStaleFrom: segment.From(release.V15),
	CheckReaders:     segment.ReadableFrom(release.V0_36, "a BLOOMFILTER index"),
	CheckField:       checkField,
	Build:            build,
	StoredParameters: parametersOf,
	Statistics:       statistics,
}

const (
	fileName       = "bloomfilter.lance"
	zoneRowsKey    = "bloomfilter_item"
	probabilityKey = "bloomfilter_probability"
)

var layout = zones.Layout{
	Name: "BLOOMFILTER", File: fileName, Keys: []string{zoneRowsKey, probabilityKey},
	Columns: slices.Concat(zones.Bounds, []indexfile.Column{{Name: "has_null", Type: "bool"}, {Name: "bloom_filter_data", Type: "binary"}}),
}

type parameters struct {
	ZoneRows int `json:"number_of_items"`
	// Probability is that of a false positive.
	Probability float64 `json:"probability"`
}

var defaults = parameters{ZoneRows: 8192, Probability: 0.00057}

func (p parameters) valid() bool { return p.ZoneRows > 0 && p.Probability >= 0 && p.Probability < 1 }

func (p parameters) plan() zones.Plan {
	blocks := blocksFor(p.ZoneRows, p.Probability)
	return zones.Plan{ZoneRows: p.ZoneRows, NewSummary: func() zones.Summary { return make(filter, blocks*blockWords) }}
}

func checkField(field *schema.Field) error {
	if err := segment.CheckOnePerRow(field); err != nil {
		return err
	}
	if dataType, err := field.Type(); err == nil {
		switch id := dataType.ID(); id {
		case arrow.FLOAT32, arrow.FLOAT64, arrow.DATE32, arrow.DATE64, arrow.TIME32, arrow.TIME64, arrow.TIMESTAMP:
			return nil
		default:
			if arrow.IsInteger(id) || arrow.IsBaseBinary(id) {
				return nil
			}
		}
	}
	return errs.New(errs.Invalid, "a BLOOMFILTER index needs integers, 32- or 64-bit floats, strings, binaries, dates, times "+
		"or timestamps, but column %q has the type %q", field.Path(), field.LogicalType)
}

func build(ctx context.Context, job *segment.Build) (written segment.Written, err error) {
	chosen := defaults
	if err := job.ReadParameters(&chosen); err != nil {
		return written, err
	}
	if !chosen.valid() {
		return written, errs.New(errs.Invalid, "number_of_items must be positive and probability from 0 to below 1, not %d and %v",
			chosen.ZoneRows, chosen.Probability)
	}
	if err := checkField(job.Rows.Field); err != nil {
		return written, err
	}
	return written, layout.Build(ctx, job, chosen.plan(), map[string][]byte{
		zoneRowsKey:    []byte(strconv.Itoa(chosen.ZoneRows)),
		probabilityKey: []byte(strconv.FormatFloat(chosen.Probability, 'f', -1, 64)),
	})
}

func storedParameters(stored *indexfile.File) (p parameters, err error) {
	p = defaults
	if p.ZoneRows, err = stored.Count(zoneRowsKey, p.ZoneRows); err != nil {
		return p, err
	}
	if text, ok := stored.Schema.Metadata[probabilityKey]; ok {
		if p.Probability, err = strconv.ParseFloat(string(text), 64); err != nil || !p.valid() {
			return p, errs.New(errs.Corrupt, "%s: corrupt file: its %s is %q", stored.Name, probabilityKey, text)
		}
	}
	return p, nil
}

func open(ctx context.Context, s *segment.Segment) (old *indexfile.File, p parameters, err error) {
	if old, err = layout.Open(ctx, s); err != nil {
		return nil, p, err
	}
	if err = checkField(s.Field); err != nil {
		err = errs.New(errs.Unsupported, "%w", err)
	} else if p, err = storedParameters(old); err == nil {
		return old, p, nil
	}
	old.Close()
	return nil, p, err
}

func checkRemap(ctx context.Context, s *segment.Segment) error {
	old, _, err := open(ctx, s)
	if err == nil {
		old.Close()
	}
	return err
}

func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	old, p, err := open(ctx, job.From)
	if err != nil {
		return segment.Written{}, err
	}
	defer old.Close()
	return segment.Written{Details: job.From.Details, Version: job.From.Version}, layout.Remap(ctx, job, old, p.plan())
}

func readFooter(ctx context.Context, s *segment.Segment) (zoneCount int, p parameters, err error) {
	stored, err := s.Open(ctx, layout.File)
	if err != nil {
		return 0, p, err
	}
	defer stored.Close()
	p, err = storedParameters(stored)
	return stored.Rows, p, err
}

func parametersOf(ctx context.Context, s *segment.Segment) ([]byte, error) {
	_, p, err := readFooter(ctx, s)
	if err != nil {
		return nil, err
	}
	return json.Marshal(p)
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	zoneCount, p, err := readFooter(ctx, s)
	return map[string]any{"type": "BloomFilter", "num_blocks": zoneCount, "number_of_items": p.ZoneRows, "probability": p.Probability}, err
}
