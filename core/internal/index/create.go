package index

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// NameFor returns the name that Create would give an index.
func (j *Job) NameFor(ctx context.Context, spec Spec) (string, error) {
	v, err := writableView(ctx, j.snapshot)
	if err != nil {
		return "", err
	}
	r, err := v.recipeFor(ctx, spec)
	return r.name, err
}

// Create builds an index over all rows of the job's version, and commits it.
func (j *Job) Create(ctx context.Context, spec Spec) (*table.Snapshot, error) {
	if spec.FragmentIDs != nil {
		return nil, errs.New(errs.Invalid, "fragment_ids is for distributed builds: make uncommitted segments with "+
			"create_index_uncommitted, and commit those")
	}
	replace := spec.replaces()
	built, err := j.buildSpec(ctx, spec, replace)
	if err != nil {
		return nil, j.Finish(ctx, nil, err)
	}
	change := addition{name: built.Name, parts: []*part{built}, mode: modeNew}
	if replace {
		change.mode = modeReplace
	}
	return j.add(ctx, j.snapshot.Version(), change)
}

// replaces says whether a whole index may take a name that is in use. As in stock, a vector index must be told to.
func (s Spec) replaces() bool {
	if s.Replace != nil {
		return *s.Replace
	}
	kind, _, _ := buildableType(s.IndexType)
	return kind == nil || kind.Model == nil
}

// Build writes a segment over some fragments of the job's version, and commits nothing.
func (j *Job) Build(ctx context.Context, spec Spec) (Segment, error) {
	if spec.FragmentIDs == nil {
		return Segment{}, errs.New(errs.Invalid, "an uncommitted segment requires fragment_ids")
	}
	built, err := j.buildSpec(ctx, spec, spec.Replace != nil && *spec.Replace)
	if err != nil {
		return Segment{}, j.Finish(ctx, nil, err)
	}
	return exportSegment(built.IndexMetadata, built.covered), nil
}

func (j *Job) buildSpec(ctx context.Context, spec Spec, replace bool) (*part, error) {
	v, err := writableView(ctx, j.snapshot)
	if err != nil {
		return nil, err
	}
	r, err := v.recipeFor(ctx, spec)
	if err == nil {
		err = checkName(r.name, r.field, v.named(r.name), replace)
	}
	if err != nil {
		return nil, err
	}
	fragments, err := v.fragmentsFor(spec)
	if err != nil {
		return nil, err
	}
	id, err := v.freeID(ctx, spec.UUID)
	if err != nil {
		return nil, err
	}
	r.whole, r.uncommitted = spec.FragmentIDs == nil, spec.FragmentIDs != nil
	return j.buildPart(ctx, v, r, id, fragments)
}

func (v *view) fragmentsFor(spec Spec) (*roaring.Bitmap, error) {
	asked := roaring.BitmapOf(spec.FragmentIDs...)
	switch missing := roaring.AndNot(asked, v.live); {
	case !missing.IsEmpty():
		return nil, errs.New(errs.Invalid, "version %d has no fragment with id %d", v.Version(), missing.Minimum())
	case spec.Train != nil && !*spec.Train:
		return roaring.New(), nil
	case spec.FragmentIDs == nil:
		return v.live.Clone(), nil
	}
	return asked, nil
}

// freeID checks a uuid that the caller chose. It returns nil if there is none.
func (v *view) freeID(ctx context.Context, text string) (*pb.IndexMetadata_Id, error) {
	if text == "" {
		return nil, nil
	}
	id, err := parseID(text)
	if err != nil {
		return nil, err
	}
	listed, err := v.Table.Store.List(ctx, table.SegmentPath(id))
	if len(listed) > 0 || v.withID(id) != nil {
		return nil, errs.New(errs.Exists, "a segment with the uuid %s already exists", text)
	}
	return id, err
}
