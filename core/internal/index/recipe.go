package index

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// recipe is how to build a segment.
type recipe struct {
	name               string
	kind               *segment.Type
	variant            string
	field              *schema.Field
	parameters         []byte
	readers            segment.Readers
	earlier            []segment.MergeInput
	whole, uncommitted bool
}

// metadata starts the metadata of a segment that is built from a view.
func (r recipe) metadata(v *view) *pb.IndexMetadata {
	return &pb.IndexMetadata{
		Name: r.name, Fields: []int32{r.field.Id}, DatasetVersion: v.Version(), Details: &pb.TypedMessage{TypeUrl: r.kind.URL},
		CreatedAt: new(uint64(time.Now().UnixMilli())),
	}
}

// recipeOf says how to build another segment like one that exists, with the same model unless retrain is set.
// It fails with kind IndexType if we cannot.
func (v *view) recipeOf(ctx context.Context, like *entry, retrain bool) (recipe, error) {
	opened, err := v.open(like.IndexMetadata)
	r := recipe{name: like.Name, kind: like.kind, field: opened.Field}
	switch {
	case err != nil:
	case r.kind == nil || r.kind.Build == nil || like.Details == nil:
		return r, errs.New(errs.IndexType, "segments of type %s cannot be built", segment.ShortName(like.Details.GetTypeUrl()))
	case r.field == nil:
		return r, errs.New(errs.IndexType, "the index is not on exactly one of the table's columns")
	case r.kind.Model != nil && (retrain || like.covered.IsEmpty()):
		r.parameters, err = r.kind.Model.Untrained(ctx, opened)
	default:
		r.parameters, err = parametersOf(ctx, r.kind, opened)
	}
	if err == nil && r.kind.StoredVariant != nil {
		r.variant, err = r.kind.StoredVariant(ctx, opened)
	}
	if err == nil {
		err = r.checkField()
	}
	if err == nil {
		err = v.fitReaders(ctx, &r, like)
	}
	if err != nil && (errs.KindOf(err) == errs.Unsupported || errs.KindOf(err) == errs.ColumnType) {
		return r, errs.New(errs.IndexType, "%w", err)
	}
	return r, inIndex(like.Name, err)
}

func parametersOf(ctx context.Context, kind *segment.Type, s *segment.Segment) (parameters []byte, err error) {
	if kind.CheckRemap != nil {
		// This turns down versions and variants that a new segment would not be like.
		err = kind.CheckRemap(ctx, s)
	}
	if err == nil && kind.StoredParameters != nil {
		return kind.StoredParameters(ctx, s)
	}
	return nil, err
}

func (r recipe) checkField() error {
	err := r.kind.CheckField(r.field)
	if err != nil && errs.KindOf(err) == errs.Invalid {
		return errs.New(errs.ColumnType, "%w", err)
	}
	return err
}

// fitReaders finds out who reads the index, which the given segments are of too, and refuses what they could not use.
func (v *view) fitReaders(ctx context.Context, r *recipe, others ...*entry) (err error) {
	alike := slices.DeleteFunc(v.named(r.name), func(e *entry) bool { return e.kind != r.kind })
	if r.readers, err = v.readersOf(ctx, append(alike, others...)); err != nil || r.kind.CheckReaders == nil {
		return err
	}
	return r.kind.CheckReaders(r.readers, r.variant, r.parameters)
}

func (v *view) recipeFor(ctx context.Context, spec Spec) (r recipe, err error) {
	r = recipe{name: spec.Name, parameters: spec.Parameters}
	if string(r.parameters) == "null" {
		r.parameters = nil
	}
	if r.kind, r.variant, err = buildableType(spec.IndexType); err != nil {
		return r, err
	}
	if r.field, err = findColumn(v.schema, spec.Column); err != nil {
		return r, err
	}
	if r.name == "" {
		r.name = v.defaultName(r)
	}
	if err := r.checkField(); err != nil {
		return r, err
	}
	err = v.fitReaders(ctx, &r)
	return r, inIndex(r.name, err)
}

// defaultName is the first of <column>_idx, <column>_idx_2 and so on that no other type or column has.
func (v *view) defaultName(r recipe) string {
	base := pathThroughLists(r.field)
	if r.kind.NameSuffix != nil {
		base += r.kind.NameSuffix(r.parameters)
	}
	base += "_idx"
	isOther := func(e *entry) bool { return e.kind != r.kind || !slices.Equal(e.Fields, []int32{r.field.Id}) }
	name := base
	for number := 2; slices.ContainsFunc(v.named(name), isOther); number++ {
		name = fmt.Sprintf("%s_%d", base, number)
	}
	return name
}

// checkName decides whether a field's segments may go under a name that has the given ones.
func checkName(name string, field *schema.Field, existing []*entry, mayExist bool) error {
	switch {
	case name == "" || !utf8.ValidString(name):
		return errs.New(errs.Invalid, "an index's name must be UTF-8 text and not empty, but is %q", name)
	case table.IsSystemIndex(name):
		return errs.New(errs.Invalid, "the index name %q is reserved", name)
	case slices.ContainsFunc(existing, func(e *entry) bool { return !slices.Equal(e.Fields, []int32{field.Id}) }):
		return errs.New(errs.Exists, "the index name %q already exists with different fields: choose another name", name)
	case len(existing) > 0 && !mayExist:
		return errs.New(errs.Exists, "the index name %q already exists: choose another name, or replace it", name)
	}
	return nil
}
