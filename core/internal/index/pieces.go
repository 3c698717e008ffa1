package index

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/registry"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// checkTakesPieces refuses a type that is built in segments only.
func checkTakesPieces(name string) (*segment.Type, error) {
	kind, variant, err := registry.Buildable(name)
	if err == nil && kind.JoinPieces == nil {
		err = errs.New(errs.Invalid, "fragment_ids is for distributed builds, which for %s make uncommitted segments with "+
			"create_index_uncommitted, and commit those", variant)
	}
	return kind, err
}

// uncommittedID refuses a uuid that the version has.
func uncommittedID(v *catalog.View, text string) (*pb.IndexMetadata_Id, error) {
	id, err := writer.ParseID(text)
	if err == nil && v.WithID(id) != nil {
		err = errs.New(errs.Exists, "a segment with the uuid %s already exists", text)
	}
	return id, err
}

// buildPiece writes the part of a segment that covers some fragments, beside the parts that others write.
func (j *Job) buildPiece(ctx context.Context, spec Spec) error {
	if _, err := checkTakesPieces(spec.IndexType); err != nil {
		return err
	} else if spec.UUID == "" {
		return errs.New(errs.Invalid, "fragment_ids needs the index_uuid that all the pieces share, or else create_index_uncommitted")
	}
	v, r, fragments, err := j.prepare(ctx, spec, spec.replaces())
	if err != nil {
		return err
	} else if fragments.IsEmpty() {
		return errs.New(errs.Invalid, "a piece of an index needs at least one fragment, and train")
	}
	id, err := uncommittedID(v, spec.UUID)
	if r.IsPiece = true; err == nil {
		_, err = j.Write(ctx, v, r, id, fragments)
	}
	if err != nil {
		return j.Finish(ctx, nil, err)
	}
	return nil
}

// JoinPieces makes one segment of the pieces that have a uuid, ours or stock Lance's. It commits nothing.
func (j *Job) JoinPieces(ctx context.Context, uuid, indexType string) error {
	kind, err := checkTakesPieces(indexType)
	if err != nil {
		return err
	}
	v, err := catalog.OfWritable(ctx, j.Snapshot)
	if err != nil {
		return err
	}
	id, err := writer.ParseID(uuid)
	if err != nil {
		return err
	}
	to := &indexfile.Output{Folder: indexfile.Folder{Store: v.Table.Store, Path: table.SegmentPath(id)}, Blocks: budget.New(1, j.Resources.Memory()).Blocks}
	if to.Version, err = v.FileVersion(); err != nil {
		return err
	}
	if err = kind.JoinPieces(ctx, to, j.Stages); err == nil {
		j.Stages.End()
	}
	return err
}
