package table

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

const (
	reuseTypeURL = "/lance.table.FragmentReuseIndexDetails"
	reuseFile    = "details.binpb"
	// maxInlineReuse is the size above which the record moves out of the manifest.
	maxInlineReuse = 204_800
)

// Reuse is the fragment reuse index: the rewrites whose remap was deferred. The zero value has none.
type Reuse struct {
	// Segment is nil if the table has no such index.
	Segment *pb.IndexMetadata
	// Steps are oldest first.
	Steps []*pb.FragmentReuse_Step
}

// Reuse loads the fragment reuse index.
func (s *Snapshot) Reuse(ctx context.Context) (Reuse, error) {
	for _, segment := range s.Indexes.GetSegments() {
		if segment.Name != ReuseIndex {
			continue
		}
		history, err := s.reuseHistory(ctx, segment)
		if err != nil {
			return Reuse{}, fmt.Errorf("the index %q: %w", ReuseIndex, err)
		}
		return Reuse{segment, history.GetSteps()}, nil
	}
	return Reuse{}, nil
}

func (s *Snapshot) reuseHistory(ctx context.Context, segment *pb.IndexMetadata) (*pb.FragmentReuse_History, error) {
	if version := segment.GetIndexVersion(); version != 0 {
		return nil, errs.New(errs.Unsupported, "its version %d is not supported", version)
	}
	details := new(pb.FragmentReuse)
	if err := proto.Unmarshal(segment.Details.GetValue(), details); err != nil {
		return nil, errs.New(errs.Corrupt, "its metadata is corrupt: %w", err)
	}
	if details.External == nil {
		return details.Inline, nil
	}
	from, folder, err := s.LocateSegment(segment)
	if err != nil {
		return nil, err
	}
	path := folder + "/" + details.External.Path
	data, err := ReadRange(ctx, from, path, details.External)
	if err != nil {
		return nil, err
	}
	history := new(pb.FragmentReuse_History)
	if err := proto.Unmarshal(data, history); err != nil {
		return nil, errs.New(errs.Corrupt, "%s is corrupt: %w", from.Location(path), err)
	}
	return history, nil
}

// DeferRemap adds some rewrites to the draft's fragment reuse index. If that needs a file, put writes it
// into the folder of the index's new segment.
func (d *Draft) DeferRemap(reuse Reuse, groups []*pb.FragmentReuse_Group, put func(folder, name string, data []byte) error) error {
	step := &pb.FragmentReuse_Step{DatasetVersion: d.Version(), Groups: groups}
	details := &pb.FragmentReuse{Inline: &pb.FragmentReuse_History{Steps: append(slices.Clip(reuse.Steps), step)}}
	id := uuid.New()
	segment := &pb.IndexMetadata{
		Id: &pb.IndexMetadata_Id{Uuid: id[:]}, Name: ReuseIndex, DatasetVersion: d.Version(),
		FragmentBitmap: EncodeBitmap(Reuse{Steps: details.Inline.Steps}.Outputs()),
		IndexVersion:   new(int32(0)), CreatedAt: new(uint64(time.Now().UnixMilli())),
	}
	if proto.Size(details.Inline) > maxInlineReuse {
		data, err := proto.Marshal(details.Inline)
		if err == nil {
			err = put(SegmentPath(segment.Id), reuseFile, data)
		}
		if err != nil {
			return err
		}
		details = &pb.FragmentReuse{External: &pb.FileRange{Path: reuseFile, Size: uint64(len(data))}}
	}
	value, err := proto.Marshal(details)
	segment.Details = &pb.TypedMessage{TypeUrl: reuseTypeURL, Value: value}
	d.RemoveSegments(reuse.Segment)
	d.Indexes.Segments = append(d.Indexes.Segments, segment)
	return err
}

// Outputs returns the fragments that the recorded rewrites made.
func (r Reuse) Outputs() *roaring.Bitmap {
	outputs := roaring.New()
	for _, step := range r.Steps {
		for _, group := range step.Groups {
			for _, fragment := range group.NewFragments {
				outputs.Add(uint32(fragment.Id))
			}
		}
	}
	return outputs
}
