package index

import (
	"cmp"
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// CommittedSegment is a segment in the form that travels, with what only its table knows.
type CommittedSegment struct {
	Segment
	// IndexType is as in a Description.
	IndexType  string  `json:"index_type"`
	SegmentSeq *uint64 `json:"segment_seq"`
}

// ListSegments returns every segment of a version, in the order of Describe.
func ListSegments(ctx context.Context, snapshot *table.Snapshot) ([]CommittedSegment, error) {
	descriptions, err := Describe(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	listed := []CommittedSegment{}
	for _, description := range descriptions {
		for _, described := range description.Segments {
			listed = append(listed, CommittedSegment{exportCommitted(snapshot, described), description.IndexType, described.SegmentSeq})
		}
	}
	return listed, nil
}

// exportCommitted adds what a description leaves out.
func exportCommitted(snapshot *table.Snapshot, described SegmentDescription) (exported Segment) {
	for _, metadata := range snapshot.Indexes.Segments {
		if table.SegmentID(metadata.Id) == described.UUID {
			own := proto.CloneOf(metadata)
			own.Details = cmp.Or(own.Details, new(pb.TypedMessage)) // old versions of Lance wrote none
			exported = exportSegment(own, roaring.BitmapOf(described.FragmentIDs...))
			if metadata.Details == nil {
				exported.IndexDetails = nil
			}
			exported.BaseID, exported.CoveringFields = described.BaseID, described.CoveringFields
		}
	}
	return exported
}
