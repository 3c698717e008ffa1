package table

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// The system indexes, which index no column.
const (
	fragmentReuseIndex = "__lance_frag_reuse"
	memWALIndex        = "__lance_mem_wal"
)

// Coverage says which fragments one segment of an index serves.
type Coverage struct {
	Name string
	// fragments is nil if the segment does not say, and then any may be covered.
	fragments *roaring.Bitmap
}

// Covers says whether the segment serves a fragment.
func (c Coverage) Covers(fragment uint64) bool {
	return c.fragments == nil || c.fragments.Contains(uint32(fragment))
}

// Coverage describes each segment of the users' indexes. Like a reader, it follows deferred rewrites.
func (s *Snapshot) Coverage(ctx context.Context) ([]Coverage, error) {
	var all []Coverage
	var deferred *pb.FragmentReuse_History
	for _, segment := range s.Indexes.GetSegments() {
		var err error
		switch segment.Name {
		case memWALIndex:
		case fragmentReuseIndex:
			deferred, err = s.deferredRewrites(ctx, segment)
		default:
			var coverage Coverage
			coverage, err = storedCoverage(segment)
			all = append(all, coverage)
		}
		if err != nil {
			return nil, fmt.Errorf("the index %q: %w", segment.Name, err)
		}
	}
	for _, step := range deferred.GetSteps() {
		for _, group := range step.Groups {
			for _, coverage := range all {
				coverage.follow(group)
			}
		}
	}
	return all, nil
}

func storedCoverage(segment *pb.IndexMetadata) (Coverage, error) {
	if len(segment.FragmentBitmap) == 0 {
		return Coverage{Name: segment.Name}, nil
	}
	fragments, err := decodeBitmap(segment.FragmentBitmap, math.MaxUint32+1)
	if err != nil {
		return Coverage{}, errs.New(errs.Corrupt, "its fragment bitmap is corrupt: %w", err)
	}
	return Coverage{segment.Name, fragments}, nil
}

func (c Coverage) follow(group *pb.FragmentReuse_Group) {
	covered := func(old *pb.FragmentReuse_Member) bool { return c.Covers(old.Id) }
	if c.fragments != nil && slices.ContainsFunc(group.OldFragments, covered) {
		for _, fragment := range group.NewFragments {
			c.fragments.Add(uint32(fragment.Id))
		}
	}
}

func (s *Snapshot) deferredRewrites(ctx context.Context, segment *pb.IndexMetadata) (*pb.FragmentReuse_History, error) {
	details := new(pb.FragmentReuse)
	id, err := uuid.FromBytes(segment.Id.GetUuid())
	if err == nil {
		err = proto.Unmarshal(segment.Details.GetValue(), details)
	}
	if err != nil {
		return nil, errs.New(errs.Corrupt, "its metadata is corrupt: %w", err)
	}
	if details.External == nil {
		return details.Inline, nil
	}
	from, path, err := s.locate(segment.BaseId, indicesFolder, id.String()+"/"+details.External.Path)
	if err != nil {
		return nil, err
	}
	data, err := readRange(ctx, from, path, details.External)
	if err != nil {
		return nil, err
	}
	history := new(pb.FragmentReuse_History)
	if err := proto.Unmarshal(data, history); err != nil {
		return nil, errs.New(errs.Corrupt, "%s is corrupt: %w", from.Location(path), err)
	}
	return history, nil
}
