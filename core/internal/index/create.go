package index

import (
	"context"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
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

// Create builds an index over all rows of the job's version, and commits it. With fragment ids, it only writes a piece.
func (j *Job) Create(ctx context.Context, spec Spec) (*table.Snapshot, error) {
	if spec.FragmentIDs != nil {
		return nil, j.buildPiece(ctx, spec)
	}
	replace := spec.replaces()
	built, err := j.buildSpec(ctx, spec, replace)
	if errors.Is(err, segment.ErrTooFewRows) {
		tooFew := err
		spec.Train = new(false)
		if built, err = j.buildSpec(ctx, spec, replace); err == nil {
			j.warnOfUntrained(built.Name, tooFew)
		}
	}
	if err != nil {
		return nil, j.Finish(ctx, nil, err)
	}
	change := addition{name: built.Name, parts: []*part{built}, mode: modeNew}
	if replace {
		change.mode = modeReplace
	}
	return j.add(ctx, j.Snapshot.Version(), change)
}

func (j *Job) warnOfUntrained(name string, tooFew error) {
	j.WarnOnce(name, fmt.Sprintf("%v; so it is left empty, and optimize_indices or maintain trains it once the table has more rows, "+
		"with partitions of its target_partition_size", errors.Unwrap(tooFew)))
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

// prepare checks a spec against the job's version, and returns the fragments to index.
func (j *Job) prepare(ctx context.Context, spec Spec, replace bool) (v *catalog.View, r writer.Recipe, fragments *roaring.Bitmap, err error) {
	if v, err = catalog.OfWritable(ctx, j.Snapshot); err != nil {
		return nil, r, nil, err
	}
	if r, err = recipeFor(ctx, v, spec); err == nil {
		err = checkName(r.Name, r.Field, v.Named(r.Name), replace)
	}
	if err != nil {
		return nil, r, nil, err
	}
	for _, warning := range unknownParameters(r) {
		j.WarnOnce(r.Name, warning)
	}
	r.Stages = j.Stages
	fragments, err = fragmentsFor(v, spec)
	return v, r, fragments, err
}

func (j *Job) buildSpec(ctx context.Context, spec Spec, replace bool) (*part, error) {
	v, r, fragments, err := j.prepare(ctx, spec, replace)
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
