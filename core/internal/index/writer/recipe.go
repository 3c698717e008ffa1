package writer

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Recipe is how to build a segment.
type Recipe struct {
	// Name is that of the index.
	Name  string
	Type  *segment.Type
	Field *schema.Field
	// The rest are as in a segment.Build.
	Variant                     string
	Parameters                  []byte
	Learnt                      any
	Readers                     segment.Readers
	MergeInputs                 []segment.MergeInput
	Whole, Uncommitted, IsPiece bool
	Stages                      *work.Stages
	// MayRefuseRows is what the type says of the segment that this one is like.
	MayRefuseRows bool
	// IsOutdated says that that segment has an outdated layout.
	IsOutdated bool
}

// metadata starts the metadata of a segment that is built from a view.
func (r Recipe) metadata(v *catalog.View) *pb.IndexMetadata {
	return &pb.IndexMetadata{
		Name: r.Name, Fields: []int32{r.Field.Id}, DatasetVersion: v.Version(), Details: &pb.TypedMessage{TypeUrl: r.Type.URL},
		CreatedAt: new(uint64(time.Now().UnixMilli())),
	}
}

// RecipeOf says how to build another segment like one that exists, with the same model unless retrain is set.
// It fails with kind IndexType if we cannot.
func RecipeOf(ctx context.Context, v *catalog.View, like *catalog.Entry, retrain bool) (Recipe, error) {
	opened, err := v.Open(like.IndexMetadata)
	r := Recipe{Name: like.Name, Type: like.Type, Field: opened.Field}
	switch {
	case err != nil:
	case r.Type == nil || r.Type.Build == nil:
		return r, errs.New(errs.IndexType, "segments of type %s cannot be built", segment.ShortName(like.Details.GetTypeUrl()))
	case r.Field == nil:
		return r, errs.New(errs.IndexType, "the index is not on exactly one of the table's columns")
	case r.Type.Model != nil && (retrain || like.IsUntrained()):
		r.Parameters, err = r.Type.Model.Untrained(ctx, opened)
	default:
		err = r.readParameters(ctx, opened)
	}
	if err == nil && r.Type.StoredVariant != nil {
		r.Variant, err = r.Type.StoredVariant(ctx, opened)
	}
	if err == nil && r.Type.MayRefuseRows != nil {
		r.MayRefuseRows, err = r.Type.MayRefuseRows(ctx, opened)
	}
	if err == nil {
		err = r.CheckField()
	}
	if err == nil {
		err = FitReaders(ctx, v, &r, like)
	}
	if err != nil && (errs.KindOf(err) == errs.Unsupported || errs.KindOf(err) == errs.ColumnType) {
		return r, errs.New(errs.IndexType, "%w", err)
	}
	return r, catalog.InIndex(like.Name, err)
}

func (r *Recipe) readParameters(ctx context.Context, s *segment.Segment) (err error) {
	if r.Type.CheckRemap != nil {
		// This turns down versions and variants that a new segment would not be like.
		err = r.Type.CheckRemap(ctx, s)
	}
	if r.IsOutdated = errors.Is(err, segment.ErrOutdated); r.IsOutdated {
		err = nil
	}
	switch {
	case err != nil:
	case r.Type.Model != nil && r.IsOutdated:
		r.Parameters, err = r.Type.Model.Untrained(ctx, s)
	case r.Type.Model != nil:
		r.Parameters, r.Learnt, err = r.Type.Model.Stored(ctx, s)
	case r.Type.StoredParameters != nil:
		// Parameters that are in a file that we do not read only size pages, so the defaults do.
		if r.Parameters, err = r.Type.StoredParameters(ctx, s); errors.Is(err, segment.ErrOutdated) {
			return nil
		}
	}
	return err
}

// CheckField refuses, with kind ColumnType, a field that the type cannot index.
func (r Recipe) CheckField() error {
	err := r.Type.CheckField(r.Field)
	if err != nil && errs.KindOf(err) == errs.Invalid {
		return errs.New(errs.ColumnType, "%w", err)
	}
	return err
}

// FitReaders finds out who reads the index, which the given segments are of too, and refuses what they could not use.
func FitReaders(ctx context.Context, v *catalog.View, r *Recipe, others ...*catalog.Entry) (err error) {
	sameType := slices.DeleteFunc(v.Named(r.Name), func(e *catalog.Entry) bool { return e.Type != r.Type })
	if r.Readers, err = v.ReadersOf(ctx, append(sameType, others...)); err != nil || r.Type.CheckReaders == nil {
		return err
	}
	return r.Type.CheckReaders(r.Readers, r.Variant, r.Parameters)
}

// CanMerge says whether one new segment can stand in for some others.
func CanMerge(ctx context.Context, v *catalog.View, entries []*catalog.Entry) (bool, error) {
	var first Recipe
	for i, e := range entries {
		r, err := RecipeOf(ctx, v, e, false)
		if e.Type != entries[0].Type || err != nil && errs.KindOf(err) == errs.IndexType {
			return false, nil
		} else if err != nil {
			return false, err
		} else if i == 0 {
			first = r
		}
		// The rows of a segment that has other parameters are read again.
		if (r.MayRefuseRows || first.MayRefuseRows) && !bytes.Equal(r.Parameters, first.Parameters) {
			return false, nil
		}
	}
	return true, nil
}

// TakesAnyRows says whether a segment like another is sure to be built, whatever the rows.
func TakesAnyRows(ctx context.Context, v *catalog.View, like *catalog.Entry) (bool, error) {
	r, err := RecipeOf(ctx, v, like, false)
	if err != nil && errs.KindOf(err) == errs.IndexType {
		return false, nil
	}
	return err == nil && !r.MayRefuseRows, err
}

// Obstacle is that of the view, but for a segment that can be built again from its rows in place of a remap.
func Obstacle(ctx context.Context, v *catalog.View, e *catalog.Entry) (obstacle string, needsRebuild bool, err error) {
	if obstacle, err = v.Obstacle(ctx, e); obstacle == "" || err != nil {
		return "", false, err
	}
	if needsRebuild, err = TakesAnyRows(ctx, v, e); needsRebuild {
		return "", true, nil
	}
	return obstacle, false, err
}
