package table

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// memWAL returns nils for a table that has no write-ahead log.
func (s *Snapshot) memWAL() (*pb.IndexMetadata, *pb.MemWal, error) {
	for _, segment := range s.Indexes.GetSegments() {
		if segment.Name != MemWALIndex {
			continue
		}
		log := new(pb.MemWal)
		if err := proto.Unmarshal(segment.Details.GetValue(), log); err != nil {
			return nil, nil, errs.New(errs.Corrupt, "the details of %s do not parse: %w", MemWALIndex, err)
		}
		return segment, log, nil
	}
	return nil, nil, nil
}

// deriveIndexCatchUp records how far each index holds the rows that came from the write-ahead log, as stock Lance does
// at every commit. An index earns a position by covering all fragments of the version that the work read, and keeps
// one only while it does not change.
func (d *Draft) deriveIndexCatchUp(ctx context.Context, readVersion uint64) error {
	segment, log, err := d.memWAL()
	if err != nil || len(log.GetMerged())+len(log.GetIndexCatchup()) == 0 {
		return err
	}
	read, err := d.Base.At(ctx, readVersion)
	if err != nil && errs.KindOf(err) == errs.NotFound {
		read = &Snapshot{Manifest: new(pb.Manifest)} // it proves nothing
	} else if err != nil {
		return err
	}
	_, logAtRead, err := read.memWAL()
	if err != nil {
		return err
	}
	derived := proto.CloneOf(log)
	derived.IndexCatchup = nil
	before, after, required := segmentsByName(d.Base), segmentsByName(&d.Snapshot), read.FragmentIDs()
	for _, name := range slices.Sorted(maps.Keys(after)) {
		var kept, earned []*pb.MemWal_Position
		at := slices.IndexFunc(log.IndexCatchup, func(entry *pb.MemWal_CatchUp) bool { return entry.IndexName == name })
		if at >= 0 && slices.EqualFunc(before[name], after[name], sameCoverage) {
			kept = log.IndexCatchup[at].Positions
		}
		if !required.IsEmpty() && coverAll(after[name], required) {
			earned = logAtRead.GetMerged()
		}
		if positions := furthest(log.Merged, kept, earned); positions != nil {
			derived.IndexCatchup = append(derived.IndexCatchup, &pb.MemWal_CatchUp{IndexName: name, Positions: positions})
		}
	}
	if proto.Equal(derived, log) {
		return nil
	}
	// Readers cache the details by the uuid.
	changed, id := proto.CloneOf(segment), uuid.New()
	changed.Id, changed.DatasetVersion, changed.CreatedAt = &pb.IndexMetadata_Id{Uuid: id[:]}, d.Version()+1, new(uint64(time.Now().UnixMilli()))
	changed.Details.Value, err = proto.Marshal(derived)
	d.ReplaceSegment(segment, changed)
	return err
}

func segmentsByName(s *Snapshot) map[string][]*pb.IndexMetadata {
	byName := map[string][]*pb.IndexMetadata{}
	for _, segment := range s.Indexes.GetSegments() {
		if !IsSystemIndex(segment.Name) {
			byName[segment.Name] = append(byName[segment.Name], segment)
		}
	}
	return byName
}

func sameCoverage(a, b *pb.IndexMetadata) bool {
	return proto.Equal(a.Id, b.Id) && bytes.Equal(a.FragmentBitmap, b.FragmentBitmap)
}

func coverAll(segments []*pb.IndexMetadata, fragments *roaring.Bitmap) bool {
	missing := fragments.Clone()
	for _, segment := range segments {
		covered, err := StoredCoverage(segment)
		if covered == nil || err != nil {
			return false
		}
		missing.AndNot(covered)
	}
	return missing.IsEmpty()
}

// furthest gives each shard the later of two positions, up to its limit. It returns nil if none is past the start.
func furthest(limits, a, b []*pb.MemWal_Position) (positions []*pb.MemWal_Position) {
	var highest uint64
	for _, limit := range limits {
		position := &pb.MemWal_Position{Shard: limit.Shard}
		for _, known := range slices.Concat(a, b) {
			if proto.Equal(known.Shard, limit.Shard) {
				position.Generation = max(position.Generation, min(known.Generation, limit.Generation))
			}
		}
		positions, highest = append(positions, position), max(highest, position.Generation)
	}
	if highest == 0 {
		return nil
	}
	return positions
}
