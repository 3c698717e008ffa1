package jsonindex

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

type parameters struct {
	Path       string `json:"path"`
	TargetType string `json:"target_index_type"`
	// TargetParameters is an object, or for stock Lance a string that holds one.
	TargetParameters json.RawMessage `json:"target_index_parameters,omitempty"`
	ValueType        string          `json:"target_data_type,omitempty"`
}

var describedParameters = []segment.Parameter{
	{Name: "path", Kind: segment.StringValue, Help: "Where the value is in each document: a key, or a path such as $.a[0].b. Required."},
	{Name: "target_index_type", Kind: segment.StringValue, Help: "The type of the index on those values, such as btree. Required."},
	{Name: "target_index_parameters", Kind: segment.JSONValue, Help: "That type's parameters, as an object or its text."},
	{Name: "target_data_type", Kind: segment.StringValue, Help: "Boolean, Int64, Float64 or Utf8. Default: that of the first value."},
}

// recipe is some parameters, understood. values is nil if it is to be inferred.
type recipe struct {
	parameters
	path   jsonPath
	kind   *segment.Type
	values *valueType
}

func (w wrappable) parse(text []byte) (r recipe, err error) {
	if err := (&segment.Build{Parameters: text}).ReadParameters(&r.parameters); err != nil {
		return r, err
	} else if r.Path == "" || r.TargetType == "" {
		return r, errs.New(errs.Invalid, "a JSON index needs the parameters path and target_index_type")
	}
	if r.path, err = parsePath(r.Path); err != nil {
		return r, err
	}
	if inner := ""; json.Unmarshal(r.TargetParameters, &inner) == nil {
		r.TargetParameters = []byte(inner)
	}
	at := slices.IndexFunc(w, func(kind *segment.Type) bool { return kind.Variants[0].IsNamed(r.TargetType) })
	if at < 0 || w[at].Variants[0].IsNamed("INVERTED") {
		return r, errs.New(errs.Unsupported, "the target_index_type %q is not supported; a JSON column takes an INVERTED index directly", r.TargetType)
	}
	r.kind, r.values = w[at], findType(func(t *valueType) bool { return strings.EqualFold(t.name, r.ValueType) })
	if r.values == nil && r.ValueType != "" {
		return r, errs.New(errs.Invalid, "target_data_type must be Boolean, Int64, Float64 or Utf8, but is %q", r.ValueType)
	}
	return r, nil
}

func (w wrappable) checkReaders(readers segment.Readers, _ string, text []byte) error {
	r, err := w.parse(text)
	if err == nil && r.kind.CheckReaders != nil {
		err = r.kind.CheckReaders(readers, "", r.TargetParameters)
	}
	return cmp.Or(err, readers.Require(release.V4, "a JSON index"))
}

func checkField(field *schema.Field) error {
	if !slices.Contains([]string{"json", "binary", "large_binary"}, field.LogicalType) {
		return errs.New(errs.Invalid, "a JSON index needs a JSON column, but %q has the type %s", field.Path(), field.LogicalType)
	}
	return segment.CheckOnePerRow(field)
}

func (w wrappable) build(ctx context.Context, job *segment.Build) (written segment.Written, _ error) {
	r, err := w.parse(job.Parameters)
	if err == nil && r.values == nil {
		job.Stages.Begin("infer_json_type", work.Rows, 0)
		r.values, err = r.path.inferType(ctx, job)
	}
	if err != nil {
		return written, err
	}
	inner := *job
	if inner.Rows, err = r.path.valuesIn(job.Rows, r.values); err != nil {
		return written, err
	} else if err := r.kind.CheckField(inner.Rows.Field); err != nil {
		return written, fmt.Errorf("the values at the path %q do not suit the target_index_type: %w", r.Path, err)
	}
	inner.Parameters, inner.Variant, inner.MergeInputs = r.TargetParameters, r.kind.Variants[0].Name, nil
	if job.Readers.Oldest < release.V15 && job.StableIDs {
		// Before Lance 15, readers take whatever is inside for stable ids.
		inner.Readers.Oldest = min(job.Readers.Oldest, release.V13)
	}
	for _, input := range job.MergeInputs {
		if theirs, err := w.remappable(input.Segment); err == nil && theirs.kind == r.kind && theirs.details.Path == r.Path && theirs.valueType(ctx) == r.values {
			input.Segment, theirs.Field = &theirs.Segment, inner.Rows.Field
			inner.MergeInputs = append(inner.MergeInputs, input)
		}
	}
	if written, err = r.kind.Build(ctx, &inner); err != nil {
		return written, err
	}
	return r.wrap(written, job)
}

func (r recipe) wrap(inner segment.Written, job *segment.Build) (written segment.Written, err error) {
	details := &pb.JsonIndexDetails{
		Path: r.Path, Wrapped: &pb.TypedMessage{TypeUrl: r.kind.URL, Value: inner.Details}, ValueType: r.values.stored, WrappedVersion: &inner.Version,
	}
	if job.StableIDs && (r.kind.HoldsAddresses == nil || r.kind.HoldsAddresses(&segment.Segment{Version: inner.Version})) {
		written.Version, err = addressVersion, job.Readers.Require(release.V15, "a JSON index around "+r.TargetType+" on a table with stable row ids")
	}
	if err == nil {
		written.Details, err = proto.Marshal(details)
	}
	return written, err
}

// valueType is nil if neither the details nor the files tell. Only Lance 15 records it.
func (s *wrapped) valueType(ctx context.Context) *valueType {
	if s.details.ValueType != pb.JsonIndexDetails_UNSPECIFIED {
		return findType(func(t *valueType) bool { return t.stored == s.details.ValueType })
	} else if s.kind.Category == segment.Text {
		return texts
	}
	// The first column of these has values.
	for _, name := range []string{"page_lookup.lance", "bitmap_page_lookup.lance", "zonemap.lance"} {
		if f, err := s.Open(ctx, name); err == nil {
			defer f.Close()
			return findType(func(t *valueType) bool { return len(f.Leaves) > 0 && t.logical == f.Leaves[0].Field.LogicalType })
		}
	}
	return nil
}

// locate returns where the values are, and their type.
func (s *wrapped) locate(ctx context.Context) (jsonPath, *valueType, error) {
	values := s.valueType(ctx)
	if values == nil {
		return nil, nil, errs.New(errs.Unsupported, "a JSON index that does not record the type of its values, or has arrays or objects, is not supported")
	}
	path, err := parsePath(s.details.Path)
	return path, values, err
}

func (w wrappable) storedParameters(ctx context.Context, s *segment.Segment) ([]byte, error) {
	inner, err := w.remappable(s)
	if err != nil {
		return nil, err
	}
	_, values, err := inner.locate(ctx)
	if err != nil {
		return nil, err
	}
	p := parameters{Path: inner.details.Path, TargetType: inner.kind.Variants[0].Name, ValueType: values.name}
	if inner.kind.StoredParameters != nil {
		if p.TargetParameters, err = inner.kind.StoredParameters(ctx, &inner.Segment); err != nil {
			return nil, err
		}
	}
	return json.Marshal(p)
}

func (w wrappable) searchedAs(ctx context.Context, s *segment.Segment) (string, error) {
	inner, err := w.unwrap(s)
	if err != nil {
		return "", err
	}
	values := cmp.Or(inner.valueType(ctx), &valueType{name: "unknown"})
	return fmt.Sprintf("%s of the %s values at %q", segment.ShortName(inner.kind.URL), values.name, inner.details.Path), nil
}
