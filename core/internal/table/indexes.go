package table

import (
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// The system indexes, which index no column.
const (
	// ReuseIndex records the rewrites that other indexes have yet to follow.
	ReuseIndex = "__lance_frag_reuse"
	// MemWALIndex belongs to stock Lance's write-ahead log.
	MemWALIndex = "__lance_mem_wal"
)

// IsSystemIndex says whether a name is one that the format keeps for itself.
func IsSystemIndex(name string) bool { return name == ReuseIndex || name == MemWALIndex }

// SegmentID returns a segment's uuid as text.
func SegmentID(id *pb.IndexMetadata_Id) string {
	var raw uuid.UUID
	copy(raw[:], id.GetUuid())
	return raw.String()
}

// SegmentPath returns the folder, under the table's root, of a segment that has no base.
func SegmentPath(id *pb.IndexMetadata_Id) string { return IndicesFolder + "/" + SegmentID(id) }

// LocateSegment says where a segment's folder is.
func (s *Snapshot) LocateSegment(segment *pb.IndexMetadata) (store.Store, string, error) {
	from, folder, err := s.locate(segment.BaseId, IndicesFolder, SegmentID(segment.Id))
	if cache := s.Table.segmentCache.Load(); cache != nil && segment.BaseId == nil && cache.folders[folder] {
		from = cache
	}
	return from, folder, err
}

type segmentCache struct {
	store.ReadCache
	folders map[string]bool
}

// CacheSegments saves asking an object store again for the small files of the version's segments, which planning, building
// and each try at a commit all look at. It lasts until end is called.
func (s *Snapshot) CacheSegments() (end func()) {
	remote, isRemote := s.Table.Store.(store.Remote)
	if !isRemote {
		return func() {}
	}
	cache := &segmentCache{store.ReadCache{Remote: remote}, map[string]bool{}}
	for _, segment := range s.Indexes.GetSegments() {
		cache.folders[SegmentPath(segment.Id)] = true
	}
	s.Table.segmentCache.Store(cache)
	return func() { s.Table.segmentCache.CompareAndSwap(cache, nil) }
}

// StoredCoverage returns the fragments that a segment's metadata names, or nil if it does not say.
func StoredCoverage(segment *pb.IndexMetadata) (*roaring.Bitmap, error) {
	if len(segment.FragmentBitmap) == 0 {
		return nil, nil
	}
	fragments, err := decodeBitmap(segment.FragmentBitmap, math.MaxUint32+1)
	if err != nil {
		return nil, errs.New(errs.Corrupt, "its fragment bitmap is corrupt: %w", err)
	}
	return fragments, nil
}

// ReplaceSegment puts a remapped or trimmed copy in a segment's place. Being a copy, it has the same number.
func (d *Draft) ReplaceSegment(old, changed *pb.IndexMetadata) {
	d.Indexes.Segments[slices.Index(d.Indexes.Segments, old)] = changed
}

// RemoveSegments takes some of the draft's segments out.
func (d *Draft) RemoveSegments(segments ...*pb.IndexMetadata) {
	d.Indexes.Segments = slices.DeleteFunc(d.Indexes.Segments, func(each *pb.IndexMetadata) bool { return slices.Contains(segments, each) })
}

// AddSegments appends new segments. The commit numbers the table's unnumbered ones, and then these in order.
func (d *Draft) AddSegments(segments ...*pb.IndexMetadata) {
	for _, segment := range segments {
		own := proto.CloneOf(segment)
		own.SegmentSeq = nil
		d.Indexes.Segments, d.added = append(d.Indexes.Segments, own), append(d.added, own)
	}
	d.numbering = true
}

// CreateIndex makes the transaction of a commit that changes nothing but segments.
func CreateIndex(added, removed []*pb.IndexMetadata) *pb.Transaction {
	return &pb.Transaction{Operation: &pb.Transaction_CreateIndex_{CreateIndex: &pb.Transaction_CreateIndex{Added: added, Removed: removed}}}
}
