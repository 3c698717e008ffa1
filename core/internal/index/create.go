package index

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// NameFor returns the name that Create would give an index.
func (j *Job) NameFor(ctx context.Context, spec Spec) (string, error) {
	v, err := catalog.OfWritable(ctx, j.Snapshot)
	if err != nil {
		return "", err
	}
	r, err := recipeFor(ctx, v, spec)
	return r.Name, err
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
	return j.add(ctx, j.Snapshot.Version(), change)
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
	return exportSegment(built.IndexMetadata, built.Covered), nil
}

func (j *Job) buildSpec(ctx context.Context, spec Spec, replace bool) (*part, error) {
	v, err := catalog.OfWritable(ctx, j.Snapshot)
	if err != nil {
		return nil, err
	}
	r, err := recipeFor(ctx, v, spec)
	if err == nil {
		err = checkName(r.Name, r.Field, v.Named(r.Name), replace)
	}
	if err != nil {
		return nil, err
	}
	fragments, err := fragmentsFor(v, spec)
	if err != nil {
		return nil, err
	}
	id, err := freeID(ctx, v, spec.UUID)
	if err != nil {
		return nil, err
	}
	r.Whole, r.Uncommitted = spec.FragmentIDs == nil, spec.FragmentIDs != nil
	return j.buildPart(ctx, v, r, id, fragments)
}
