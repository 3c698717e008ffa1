package index

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/registry"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func recipeFor(ctx context.Context, v *catalog.View, spec Spec) (r writer.Recipe, err error) {
	r = writer.Recipe{Name: spec.Name, Parameters: spec.Parameters}
	if string(r.Parameters) == "null" {
		r.Parameters = nil
	}
	if r.Type, r.Variant, err = registry.Buildable(spec.IndexType); err != nil {
		return r, err
	}
	if r.Field, err = v.Schema.Find(spec.Column); err != nil {
		return r, err
	}
	if r.Name == "" {
		r.Name = defaultName(v, r)
	}
	if err := r.CheckField(); err != nil {
		return r, err
	}
	err = writer.FitReaders(ctx, v, &r)
	return r, catalog.InIndex(r.Name, err)
}

// unknownParameters has a warning for each that the type will ignore.
func unknownParameters(r writer.Recipe) (warnings []string) {
	var given map[string]json.RawMessage
	if r.Type.RefusesUnknownParameters || json.Unmarshal(r.Parameters, &given) != nil {
		return nil
	}
	var known []string
	for _, each := range r.Type.Variants[0].Parameters {
		if delete(given, each.Name); !each.Ignored {
			known = append(known, each.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if string(given[name]) != "null" {
			warnings = append(warnings, fmt.Sprintf("%s has no parameter %q, which is ignored; it has %s", r.Variant, name, cmp.Or(strings.Join(known, ", "), "none")))
		}
	}
	return warnings
}

// defaultName is the first of <column>_idx, <column>_idx_2 and so on that no other type or column has.
func defaultName(v *catalog.View, r writer.Recipe) string {
	base := pathThroughLists(r.Field)
	if r.Type.NameSuffix != nil {
		base += r.Type.NameSuffix(r.Parameters)
	}
	base += "_idx"
	isOther := func(e *catalog.Entry) bool { return e.Type != r.Type || !slices.Equal(e.Fields, []int32{r.Field.Id}) }
	name := base
	for number := 2; slices.ContainsFunc(v.Named(name), isOther); number++ {
		name = fmt.Sprintf("%s_%d", base, number)
	}
	return name
}

// checkName decides whether a field's segments may go under a name that has the given ones.
func checkName(name string, field *schema.Field, existing []*catalog.Entry, mayExist bool) error {
	switch {
	case name == "" || !utf8.ValidString(name):
		return errs.New(errs.Invalid, "an index's name must be UTF-8 text and not empty, but is %q", name)
	case table.IsSystemIndex(name):
		return errs.New(errs.Invalid, "the index name %q is reserved", name)
	case slices.ContainsFunc(existing, func(e *catalog.Entry) bool { return !slices.Equal(e.Fields, []int32{field.Id}) }):
		return errs.New(errs.Exists, "the index name %q already exists with different fields: choose another name", name)
	case len(existing) > 0 && !mayExist:
		return errs.New(errs.Exists, "the index name %q already exists: choose another name, or replace it", name)
	}
	return nil
}

// replaces says whether a whole index may take a name that is in use. As in stock, a vector index must be told to.
func (s Spec) replaces() bool {
	if s.Replace != nil {
		return *s.Replace
	}
	kind, _, _ := registry.Buildable(s.IndexType)
	return kind == nil || kind.Model == nil
}

func fragmentsFor(v *catalog.View, spec Spec) (*roaring.Bitmap, error) {
	asked := roaring.BitmapOf(spec.FragmentIDs...)
	switch missing := roaring.AndNot(asked, v.Live); {
	case !missing.IsEmpty():
		return nil, errs.New(errs.Invalid, "version %d has no fragment with id %d", v.Version(), missing.Minimum())
	case spec.Train != nil && !*spec.Train:
		return roaring.New(), nil
	case spec.FragmentIDs == nil:
		return v.Live.Clone(), nil
	}
	return asked, nil
}

// freeID checks a uuid that the caller chose. It returns nil if there is none.
func freeID(ctx context.Context, v *catalog.View, text string) (*pb.IndexMetadata_Id, error) {
	if text == "" {
		return nil, nil
	}
	id, err := writer.ParseID(text)
	if err != nil {
		return nil, err
	}
	listed, err := v.Table.Store.List(ctx, table.SegmentPath(id))
	if len(listed) > 0 || v.WithID(id) != nil {
		return nil, errs.New(errs.Exists, "a segment with the uuid %s already exists", text)
	}
	return id, err
}
