package core

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
)

// FragmentIDs lists the fragments of d's version.
func (d *Dataset) FragmentIDs() []uint64 {
	ids := []uint64{}
	for _, fragment := range d.snapshot.Load().Manifest.Fragments {
		ids = append(ids, fragment.Id)
	}
	return ids
}

// ListIndexSegments lists every segment of d's version, in a form that can be merged or committed again.
func (d *Dataset) ListIndexSegments(ctx context.Context) (_ []CommittedIndexSegment, err error) {
	defer errs.Recover(&err)
	segments, err := index.ListSegments(ctx, d.snapshot.Load())
	return convertAll(segments, newCommittedIndexSegment), err
}
