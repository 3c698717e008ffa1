// Package zonemap builds and remaps ZONEMAP segments: the bounds and null count of each zone of rows.
package zonemap

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/extsort"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/zones"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Type is the ZONEMAP index.
var Type = segment.Type{
	URL:      "/lance.table.ZoneMapIndexDetails",
	Name:     "ZoneMap",
	Category: segment.Scalar,
	Variants: []segment.Variant{{Name: "ZONEMAP", Parameters: []segment.Parameter{
		{Name: "rows_per_zone", Kind: segment.IntegerValue, Default: strconv.Itoa(defaultZoneRows), Help: "Rows of a zone."},
		{Name: "use_seeds", Kind: segment.BoolValue,
			Help: "Recorded for stock Lance's later writes. Default: true for values that are nested or may be wider than 8 bytes."},
	}}},
	HoldsAddresses:   func(*segment.Segment) bool { return true },
	ListRows:         zones.ListRows(fileName),
	CheckRemap:       checkRemap,
	Remap:            remap,
	RemapReadsRows:   true,
	CanDefer:         zones.CanDefer(fileName),
	Writers:          writers,
	ManySegmentsFrom: release.V8,
	IgnoresStaleFrom: segment.From(release.V15),
	CheckReaders:     segment.ReadableFrom(release.V0_36, "a ZONEMAP index"),
	CheckField:       checkField,
	Build:            build,
	StoredParameters: parametersOf,
	Statistics:       statistics,
}

const (
	fileName        = "zonemap.lance"
	zoneRowsKey     = "rows_per_zone"
	defaultZoneRows = 8192

	// signedNaNsVersion counts the negative NaNs too, and keeps all NaNs out of the bounds. Its zones are aligned.
	signedNaNsVersion = 1
)

type parameters struct {
	ZoneRows int   `json:"rows_per_zone"`
	UseSeeds *bool `json:"use_seeds,omitempty"`
}

func layoutFor(values indexfile.Column, version int32) zones.Layout {
	low, high := values, values
	low.Name, high.Name = "min", "max"
	layout := zones.Layout{Name: "ZONEMAP", File: fileName, Keys: []string{zoneRowsKey}}
	own := []indexfile.Column{low, high, {Name: "null_count", Type: "uint32"}, {Name: "nan_count", Type: "uint32"}}
	if version == signedNaNsVersion {
		layout.Version, own = version, append(own, indexfile.Column{Name: "negative_nan_count", Type: "uint32"})
	}
	layout.Columns = slices.Concat(own, zones.Bounds)
	return layout
}

func planFor(field *schema.Field, zoneRows int, version int32) zones.Plan {
	isNew := version == signedNaNsVersion
	return zones.Plan{ZoneRows: zoneRows, Aligned: isNew, NewSummary: func() zones.Summary { return newSummary(field, isNew) }}
}

func writers(_ context.Context, s *segment.Segment) (release.Span, error) {
	if s.Version >= signedNaNsVersion {
		return release.Since(release.V15), nil
	}
	return release.Before(release.V15), nil
}

func checkField(field *schema.Field) error {
	if err := segment.CheckOnePerRow(field); err != nil {
		return err
	}
	if _, err := field.Type(); err != nil {
		return errs.New(errs.Invalid, "%w", err)
	}
	if !readable(field) {
		return errs.New(errs.Invalid, "column %q holds a blob or a fixed-size list of structs, so it cannot have a ZONEMAP index", field.Path())
	}
	return nil
}

func readable(field *schema.Field) bool {
	if field.IsBlobV2() || field.IsLegacyBlob() || (len(field.Children) > 0 && !field.IsStruct() && !field.IsList()) {
		return false
	}
	return !slices.ContainsFunc(field.Children, func(child *schema.Field) bool { return !readable(child) })
}

// seedsByDefault holds, as in stock Lance, for values that are nested or may be wider than 8 bytes.
func seedsByDefault(field *schema.Field) bool {
	if field.LogicalType == "null" || isDictionary(field) {
		return false
	}
	order, ok := extsort.OrderOf(field)
	return !ok || order.Width == 0 || order.Width > 8
}

func isDictionary(field *schema.Field) bool { return strings.HasPrefix(field.LogicalType, "dict:") }

func build(ctx context.Context, job *segment.Build) (written segment.Written, err error) {
	field, chosen := job.Rows.Field, parameters{ZoneRows: defaultZoneRows}
	if err := job.ReadParameters(&chosen); err != nil {
		return written, err
	}
	if chosen.ZoneRows < 1 {
		return written, errs.New(errs.Invalid, "rows_per_zone must be from 1 to %d, not %d", math.MaxInt, chosen.ZoneRows)
	}
	if err := checkField(field); err != nil {
		return written, err
	}
	if chosen.UseSeeds == nil {
		chosen.UseSeeds = new(seedsByDefault(field))
	}
	details := &pb.ZoneMapDetails{RowsPerZone: new(uint64(chosen.ZoneRows)), UseSeeds: chosen.UseSeeds, HasNullBitmap: new(true)}
	if written.Details, err = proto.Marshal(details); err != nil {
		return written, err
	}
	metadata := map[string][]byte{zoneRowsKey: []byte(strconv.Itoa(chosen.ZoneRows))}
	if job.Readers.Oldest >= release.V15 {
		written.Version = signedNaNsVersion
	}
	return written, layoutFor(indexfile.ColumnLike("", field), written.Version).Build(ctx, job, planFor(field, chosen.ZoneRows, written.Version), metadata)
}

// open also makes sure that new zones can join the stored ones.
func open(ctx context.Context, s *segment.Segment) (old *indexfile.File, zoneRows int, err error) {
	if old, err = layoutFor(indexfile.Column{}, s.Version).Open(ctx, s); err != nil {
		return nil, 0, err
	}
	if zoneRows, err = old.Count(zoneRowsKey, defaultZoneRows); err == nil {
		err = checkBounds(old, s.Field)
	}
	if err != nil {
		old.Close()
		return nil, 0, err
	}
	return old, zoneRows, nil
}

func checkBounds(old *indexfile.File, field *schema.Field) error {
	if err := checkField(field); err != nil {
		return errs.New(errs.Unsupported, "%w", err)
	}
	for _, bound := range old.Schema.Roots[:2] {
		if bound.LogicalType != indexfile.ColumnLike("", field).Type || !readable(bound) {
			return errs.New(errs.Unsupported, "%s: bounds of type %q for a column of type %q are not supported", old.Name, bound.LogicalType, field.LogicalType)
		}
	}
	return nil
}

func checkRemap(ctx context.Context, s *segment.Segment) error {
	old, _, err := open(ctx, s)
	if err == nil {
		old.Close()
	}
	return err
}

func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	old, zoneRows, err := open(ctx, job.From)
	if err != nil {
		return segment.Written{}, err
	}
	defer old.Close()
	err = layoutFor(indexfile.Column{}, job.From.Version).Remap(ctx, job, old, planFor(job.From.Field, zoneRows, job.From.Version))
	return segment.Written{Details: job.From.Details, Version: job.From.Version}, err
}

func readFooter(ctx context.Context, s *segment.Segment) (zoneCount, zoneRows int, err error) {
	stored, err := s.Open(ctx, fileName)
	if err != nil {
		return 0, 0, err
	}
	defer stored.Close()
	zoneRows, err = stored.Count(zoneRowsKey, defaultZoneRows)
	return stored.Rows, zoneRows, err
}

func parametersOf(ctx context.Context, s *segment.Segment) ([]byte, error) {
	details := &pb.ZoneMapDetails{}
	if err := proto.Unmarshal(s.Details, details); err != nil {
		return nil, errs.New(errs.Corrupt, "its details do not parse: %w", err)
	}
	_, zoneRows, err := readFooter(ctx, s)
	if err != nil {
		return nil, err
	}
	return json.Marshal(parameters{zoneRows, new(details.GetUseSeeds())})
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	zoneCount, zoneRows, err := readFooter(ctx, s)
	return map[string]any{"num_zones": zoneCount, "rows_per_zone": zoneRows}, err
}
