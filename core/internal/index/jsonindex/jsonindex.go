// Package jsonindex builds and remaps JSON segments. Each is a segment of another type, built on the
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

const (
	name = "Json"
	// addressVersion holds addresses in place of stable ids.
	addressVersion = 1
)

// wrappable is the types that a JSON segment may wrap.
type wrappable []*segment.Type

// New returns the JSON index type, given the types that it may wrap.
func New(types ...*segment.Type) segment.Type {
	w := wrappable(types)
	return segment.Type{
		URL:              "/lance.index.pb.JsonIndexDetails",
		Name:             name,
		Category:         segment.Scalar,
		Variants:         []segment.Variant{{Name: "JSON", Parameters: describedParameters}},
		HoldsAddresses:   w.holdsAddresses,
		RequiredRows:     w.requiredRows,
		ListRows:         w.listRows,
		Verify:           w.verify,
		CheckRemap:       w.checkRemap,
		Remap:            w.remap,
		RemapReadsRows:   true,
		CanDefer:         w.canDefer,
		CheckReaders:     w.checkReaders,
		CheckField:       checkField,
		Build:            w.build,
		StoredParameters: w.storedParameters,
		// A row may have a value of another type.
		MayRefuseRows:    func(context.Context, *segment.Segment) (bool, error) { return true, nil },
		SearchedAs:       w.searchedAs,
		ManySegmentsFrom: release.V8,
		IgnoresStaleFrom: w.ignoresStaleFrom,
		Describe:         w.describe,
		Statistics:       w.statistics,
		StatisticsName:   "BTree",
	}
}

// wrapped is a JSON segment as its inner type sees it. It has no field at first, since no column has its values.
type wrapped struct {
	segment.Segment
	details *pb.JsonIndexDetails
	// kind has no functions if the type is unknown.
	kind *segment.Type
	// These are set along with a field.
	path   jsonPath
	values *valueType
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
	if s.Version < 0 || s.Version > addressVersion {
		return nil, errs.New(errs.Unsupported, "JSON index version %d is not supported", s.Version)
	}
	if inner.kind.Remap == nil {
		return nil, errs.New(errs.Unsupported, "a JSON index that wraps %q cannot be remapped", inner.kind.URL)
	}
	return inner, nil
}

func (w wrappable) checkRemap(ctx context.Context, s *segment.Segment) error {
	inner, err := w.typed(ctx, s)
	if err != nil || inner.kind.CheckRemap == nil {
		return err
	}
	return inner.kind.CheckRemap(ctx, &inner.Segment)
}

// typed is remappable, and gives a field to a segment whose type needs the values of rows.
func (w wrappable) typed(ctx context.Context, s *segment.Segment) (*wrapped, error) {
	inner, err := w.remappable(s)
	if err != nil || !inner.kind.RemapReadsRows {
		return inner, err
	}
	if inner.path, inner.values, err = inner.locate(ctx); err != nil {
		return nil, err
	}
	leaf, err := inner.values.leaf()
	if err == nil {
		inner.Field = leaf.Field
	}
	return inner, err
}

// canDefer keeps zones out, since stock Lance could not catch up with them.
func (w wrappable) canDefer(ctx context.Context, s *segment.Segment, readers segment.Readers) (bool, error) {
	inner, err := w.remappable(s)
	if err != nil || inner.kind.RemapReadsRows || inner.kind.CanDefer == nil {
		return err == nil && !inner.kind.RemapReadsRows, err
	}
	return inner.kind.CanDefer(ctx, &inner.Segment, readers)
}

func (w wrappable) remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	inner, err := w.typed(ctx, job.From)
	if err != nil {
		return segment.Written{}, err
	}
	own := &segment.Remap{Budget: job.Budget, From: &inner.Segment, To: job.To, Addresses: job.Addresses}
	if inner.kind.RemapReadsRows {
		if own.NewRows, err = inner.path.valuesIn(job.NewRows, inner.values); err != nil {
			return segment.Written{}, err
		}
	}
	written, err := inner.kind.Remap(ctx, own)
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
	rule := segment.TextRows(s)
	rule.Unless = "they have nothing to index at the path"
	return rule
}

func (w wrappable) listRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	inner, err := w.typed(ctx, s)
	if err != nil {
		return err
	}
	return inner.kind.ListRows(ctx, b, &inner.Segment, visit)
}

func (w wrappable) verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	inner, err := w.typed(ctx, s)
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
