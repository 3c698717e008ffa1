// Package jsonindex remaps and describes JSON segments. Each is a segment of another type, built on the
// values at one path of a JSON column.
package jsonindex

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
)

const name = "Json"

// wrappable is the types that a JSON segment may wrap.
type wrappable []*segment.Type

// New returns the JSON index type, given the types that it may wrap.
func New(types ...*segment.Type) segment.Type {
	w := wrappable(types)
	return segment.Type{
		URL:              "/lance.index.pb.JsonIndexDetails",
		Name:             name,
		Category:         segment.Scalar,
		Variants:         []segment.Variant{{Name: "JSON"}},
		HoldsAddresses:   w.holdsAddresses,
		RequiredRows:     w.requiredRows,
		ListRows:         w.listRows,
		Verify:           w.verify,
		CheckRemap:       w.checkRemap,
		Remap:            w.remap,
		ManySegmentsFrom: release.V8,
		IgnoresStaleFrom: w.ignoresStaleFrom,
		Describe:         w.describe,
		Statistics:       w.statistics,
		StatisticsName:   statisticsName,
	}
}

// wrapped is a JSON segment as its inner type sees it: without a field, since no column has its values.
type wrapped struct {
	segment.Segment
	details *pb.JsonIndexDetails
	// kind has no functions if the type is unknown.
	kind *segment.Type
}

func (w wrappable) unwrap(s *segment.Segment) (*wrapped, error) {
	details := &pb.JsonIndexDetails{}
	if err := proto.Unmarshal(s.Details, details); err != nil || details.Wrapped == nil {
		return nil, errs.New(errs.Corrupt, "the details of a JSON index do not say what it wraps")
	}
	inner := &wrapped{
		Segment: segment.Segment{Folder: s.Folder, Details: details.Wrapped.Value, Version: details.GetWrappedVersion(), StableIDs: s.StableIDs},
		details: details, kind: &segment.Type{URL: details.Wrapped.TypeUrl},
	}
	for _, kind := range w {
		if strings.EqualFold(kind.URL, details.Wrapped.TypeUrl) {
			inner.kind = kind
		}
	}
	return inner, nil
}

func (w wrappable) remappable(s *segment.Segment) (*wrapped, error) {
	inner, err := w.unwrap(s)
	if err != nil {
		return nil, err
	}
	// Version 1 holds addresses in place of stable ids.
	if s.Version < 0 || s.Version > 1 {
		return nil, errs.New(errs.Unsupported, "JSON index version %d is not supported", s.Version)
	}
	// No column has the values at the path, so a remap cannot be given them.
	if inner.kind.Remap == nil || inner.kind.RemapReadsRows {
		return nil, errs.New(errs.Unsupported, "a JSON index that wraps %q cannot be remapped", inner.kind.URL)
	}
	return inner, nil
}

func (w wrappable) checkRemap(ctx context.Context, s *segment.Segment) error {
	inner, err := w.remappable(s)
	if err != nil || inner.kind.CheckRemap == nil {
		return err
	}
	return inner.kind.CheckRemap(ctx, &inner.Segment)
}

func (w wrappable) remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	inner, err := w.remappable(job.From)
	if err != nil {
		return segment.Written{}, err
	}
	written, err := inner.kind.Remap(ctx, &segment.Remap{Budget: job.Budget, From: &inner.Segment, To: job.To, Addresses: job.Addresses})
	if err != nil {
		return segment.Written{}, err
	}
	inner.details.Wrapped.Value = written.Details
	details, err := proto.Marshal(inner.details)
	return segment.Written{Details: details, Version: job.From.Version}, err
}

// requiredRows cannot apply the inner type's rule, unless that takes every row: it is about the values at the path.
func (w wrappable) requiredRows(s *segment.Segment) segment.RowRule {
	if inner, err := w.unwrap(s); err == nil && inner.kind.RequiredRows == nil {
		return segment.RowRule{}
	}
	return segment.TextRows(s)
}

func (w wrappable) listRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	inner, err := w.remappable(s)
	if err != nil {
		return err
	}
	return inner.kind.ListRows(ctx, b, &inner.Segment, visit)
}

func (w wrappable) verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	inner, err := w.remappable(s)
	if err != nil || inner.kind.Verify == nil {
		return err
	}
	return inner.kind.Verify(ctx, b, &inner.Segment)
}

// holdsAddresses says yes when in doubt, which keeps a compaction from extending the segment's coverage.
func (w wrappable) holdsAddresses(s *segment.Segment) bool {
	inner, err := w.unwrap(s)
	return err != nil || s.Version != 0 || inner.kind.HoldsAddresses == nil || inner.kind.HoldsAddresses(&inner.Segment)
}

func (w wrappable) ignoresStaleFrom(s *segment.Segment) release.Version {
	if inner, err := w.unwrap(s); err == nil && inner.kind.IgnoresStaleFrom != nil {
		return inner.kind.IgnoresStaleFrom(&inner.Segment)
	}
	return release.Unknown
}

func (w wrappable) describe(ctx context.Context, s *segment.Segment) (string, map[string]any, error) {
	inner, err := w.unwrap(s)
	if err != nil {
		return "", nil, err
	}
	var details map[string]any
	if inner.kind.Describe != nil {
		if _, details, err = inner.kind.Describe(ctx, &inner.Segment); err != nil {
			return "", nil, err
		}
	}
	if details == nil {
		details = map[string]any{}
	}
	shown := map[string]any{"path": inner.details.Path, "target_details": details}
	if valueType := inner.details.ValueType; valueType != pb.JsonIndexDetails_UNSPECIFIED {
		shown["target_data_type"] = strings.ToLower(valueType.String())
	}
	return name, shown, nil
}

func (w wrappable) statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	inner, err := w.unwrap(s)
	if err != nil {
		return nil, err
	}
	if inner.kind.Statistics == nil {
		return map[string]any{}, nil
	}
	return inner.kind.Statistics(ctx, &inner.Segment)
}

// statisticsName is that of the inner type.
func statisticsName(stored []byte) string {
	details := new(pb.JsonIndexDetails)
	if proto.Unmarshal(stored, details) != nil {
		return name
	}
	return segment.ShortName(details.Wrapped.GetTypeUrl())
}
