// Package listelement builds and remaps LISTELEMENT segments. Each is a BTREE with an entry for every struct in a list,
// whose value is some of that struct's fields.
package listelement

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/index/btree"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/release"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Type is the LISTELEMENT index.
var Type = segment.Type{
	URL:      "/lance.index.pb.ListElementIndexDetails",
	Name:     "ListElement",
	Category: segment.Scalar,
	Variants: []segment.Variant{{Name: "LISTELEMENT", Parameters: []segment.Parameter{
		{Name: "keys", Kind: segment.StringListValue, Help: "The fields of the list's structs that are indexed, in order. Required."},
		btree.Type.Variants[0].Parameters[0],
	}}},
	RequiredRows: func(*segment.Segment) segment.RowRule {
		return segment.RowRule{Matches: func(*batch.Leaf, []byte) bool { return true }}
	},
	ListRows: func(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
		return inTree(s, func(tree *segment.Segment) error { return btree.Type.ListRows(ctx, b, tree, visit) })
	},
	Verify: func(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
		return inTree(s, func(tree *segment.Segment) error { return btree.Type.Verify(ctx, b, tree) })
	},
	CheckRemap: func(ctx context.Context, s *segment.Segment) error {
		return inTree(s, func(tree *segment.Segment) error { return btree.Type.CheckRemap(ctx, tree) })
	},
	Remap:                    remap,
	Writers:                  func(context.Context, *segment.Segment) (release.Span, error) { return release.Since(release.V15), nil },
	IgnoresStaleFrom:         segment.From(release.V15),
	CheckReaders:             segment.ReadableFrom(release.V15, "a LISTELEMENT index"),
	CheckField:               checkField,
	Build:                    build,
	RefusesUnknownParameters: true,
	StoredParameters:         storedParameters,
	SearchedAs:               searchedAs,
	Describe:                 describe,
	Statistics:               statistics,
}

const (
	arrowRows = 1
	// treeVersion holds addresses.
	treeVersion = 1
)

type parameters struct {
	Keys     []string `json:"keys"`
	PageRows *int     `json:"zone_size,omitempty"`
}

func unwrap(s *segment.Segment) (tree *segment.Segment, _ *pb.ListElementDetails, _ error) {
	details := &pb.ListElementDetails{}
	if proto.Unmarshal(s.Details, details) != nil || len(details.KeyFieldIds) == 0 || len(details.KeyFieldIds) != len(details.KeyTypes) {
		return nil, nil, errs.New(errs.Corrupt, "the details of a LISTELEMENT index do not give its keys")
	} else if s.Version != 0 || details.KeyEncoding != arrowRows || details.Wrapped.GetTypeUrl() != btree.Type.URL || details.WrappedVersion != treeVersion {
		return nil, nil, errs.New(errs.Unsupported, "a LISTELEMENT index of another version or key encoding than Lance 15's is not supported")
	}
	return &segment.Segment{Folder: s.Folder, Version: treeVersion, StableIDs: s.StableIDs}, details, nil
}

func inTree(s *segment.Segment, do func(tree *segment.Segment) error) error {
	tree, _, err := unwrap(s)
	if err != nil {
		return err
	}
	return do(tree)
}

func remap(ctx context.Context, job *segment.Remap) (segment.Written, error) {
	return segment.Written{Details: job.From.Details}, inTree(job.From, func(tree *segment.Segment) error {
		inner := *job
		inner.From = tree
		_, err := btree.Type.Remap(ctx, &inner)
		return err
	})
}

func checkField(field *schema.Field) error {
	if !field.IsList() || field.Kind == schema.Map || !field.Children[0].IsStruct() || field.Children[0].IsPacked() {
		return errs.New(errs.Invalid, "a LISTELEMENT index needs a list of structs that are not packed, but %q is none", field.Path())
	}
	return segment.CheckOnePerRow(field)
}

func build(ctx context.Context, job *segment.Build) (written segment.Written, err error) {
	var chosen parameters
	if err := segment.DecodeStrictly(job.Parameters, &chosen); err != nil {
		return written, errs.New(errs.Invalid, "invalid index parameters: %w", err)
	}
	keys, err := keysNamed(job.Rows.Field, chosen.Keys)
	if err != nil {
		return written, err
	}
	details := &pb.ListElementDetails{Keys: chosen.Keys, KeyEncoding: arrowRows, Wrapped: &pb.TypedMessage{TypeUrl: btree.Type.URL}, WrappedVersion: treeVersion}
	for _, key := range keys {
		details.KeyFieldIds, details.KeyTypes = append(details.KeyFieldIds, key.Id), append(details.KeyTypes, key.LogicalType)
	}
	inner := *job
	if inner.Rows, err = tuplesOf(job.Rows, keys); err != nil {
		return written, err
	}
	inner.MergeInputs = nil
	for _, input := range job.MergeInputs {
		if tree, theirs, err := unwrap(input.Segment); err == nil && describeKeys(theirs) == describeKeys(details) {
			input.Segment = tree
			inner.MergeInputs = append(inner.MergeInputs, input)
		}
	}
	if _, err = btree.Type.Build(ctx, &inner); err == nil {
		written.Details, err = proto.Marshal(details)
	}
	return written, err
}

// storedParameters gives the keys the names that they have now.
func storedParameters(ctx context.Context, s *segment.Segment) ([]byte, error) {
	tree, details, err := unwrap(s)
	if err == nil && checkField(s.Field) != nil {
		err = errs.New(errs.Unsupported, "its column is no longer a list of structs")
	}
	if err != nil {
		return nil, err
	}
	var stored parameters
	for i, id := range details.KeyFieldIds {
		fields := s.Field.Children[0].Children
		at := slices.IndexFunc(fields, func(field *schema.Field) bool { return field.Id == id && field.LogicalType == details.KeyTypes[i] })
		if at < 0 {
			return nil, errs.New(errs.Unsupported, "its key with the field id %d has been dropped or has another type", id)
		}
		stored.Keys = append(stored.Keys, fields[at].Name)
	}
	text, err := btree.Type.StoredParameters(ctx, tree)
	if err = cmp.Or(err, json.Unmarshal(text, &stored)); err != nil {
		return nil, err
	}
	return json.Marshal(stored)
}

func describeKeys(details *pb.ListElementDetails) string {
	return fmt.Sprintf("the keys with the field ids %v and the types %v", details.KeyFieldIds, details.KeyTypes)
}

func searchedAs(_ context.Context, s *segment.Segment) (string, error) {
	_, details, err := unwrap(s)
	if err != nil {
		return "", err
	}
	return describeKeys(details), nil
}

func describe(_ context.Context, s *segment.Segment) (string, map[string]any, error) {
	_, details, err := unwrap(s)
	return "ListElement", map[string]any{
		"key_field_ids": details.GetKeyFieldIds(), "keys": details.GetKeys(), "key_types": details.GetKeyTypes(),
		"key_encoding": "LIST_ELEMENT_KEY_ENCODING_ARROW_ROW_V1",
	}, err
}

func statistics(ctx context.Context, s *segment.Segment) (map[string]any, error) {
	tree, details, err := unwrap(s)
	if err != nil {
		return nil, err
	}
	target, err := btree.Type.Statistics(ctx, tree)
	return map[string]any{"keys": details.Keys, "key_types": details.KeyTypes, "target": target}, err
}
