package index

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/registry"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/writer"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func exportSegment(metadata *pb.IndexMetadata, covered *roaring.Bitmap) Segment {
	exported := Segment{
		UUID: table.SegmentID(metadata.Id), Name: metadata.Name, Fields: metadata.Fields, DatasetVersion: metadata.DatasetVersion,
		FragmentIDs: covered.ToArray(), IndexVersion: metadata.GetIndexVersion(), CreatedAtMillis: metadata.CreatedAt,
		IndexDetails: &Details{metadata.Details.TypeUrl, append([]byte{}, metadata.Details.Value...)}, CoveringFields: []int32{},
		ClusteringID: metadata.ClusteringId, Metadata: metadata.Metadata,
	}
	for _, file := range metadata.Files {
		exported.Files = append(exported.Files, File{file.Path, file.Size})
	}
	return exported
}

// entry turns a segment that has travelled into metadata.
func (s *Segment) entry() (*catalog.Entry, error) {
	id, err := writer.ParseID(s.UUID)
	if err != nil {
		return nil, err
	}
	covered := roaring.BitmapOf(s.FragmentIDs...)
	metadata := &pb.IndexMetadata{
		Id: id, Name: s.Name, Fields: slices.Clone(s.Fields), DatasetVersion: s.DatasetVersion, FragmentBitmap: table.EncodeBitmap(covered),
		IndexVersion: new(s.IndexVersion), CreatedAt: new(uint64(time.Now().UnixMilli())), BaseId: s.BaseID, CoveringFields: s.CoveringFields,
		ClusteringId: s.ClusteringID, Metadata: maps.Clone(s.Metadata),
	}
	if s.CreatedAtMillis != nil {
		*metadata.CreatedAt = *s.CreatedAtMillis
	}
	if s.IndexDetails != nil {
		metadata.Details = &pb.TypedMessage{TypeUrl: s.IndexDetails.TypeURL, Value: slices.Clone(s.IndexDetails.Value)}
	}
	for _, file := range s.Files {
		metadata.Files = append(metadata.Files, &pb.IndexMetadata_File{Path: file.Path, Size: file.SizeBytes})
	}
	return catalog.NewEntry(metadata, registry.ByURL(metadata.Details.GetTypeUrl()), covered), nil
}

// importSegments refuses a set that is empty, repeats or overlaps.
func importSegments(segments []Segment) ([]*catalog.Entry, error) {
	if len(segments) == 0 {
		return nil, errs.New(errs.Invalid, "at least one index segment is required")
	}
	entries, seen, covered := make([]*catalog.Entry, len(segments)), map[string]bool{}, roaring.New()
	for i := range segments {
		e, err := segments[i].entry()
		if err != nil {
			return nil, err
		}
		if overlap := roaring.And(covered, e.Covered); !overlap.IsEmpty() {
			return nil, errs.New(errs.Invalid, "the segments have overlapping coverage: fragment %d is in two", overlap.Minimum())
		}
		id := table.SegmentID(e.Id)
		if seen[id] {
			return nil, errs.New(errs.Invalid, "the segment %s is given twice", id)
		}
		entries[i], seen[id] = e, true
		covered.Or(e.Covered)
	}
	return entries, nil
}

// lastCreatedAt is the end of the year 9999. Readers fail on a time that they cannot hold.
const lastCreatedAt = 253_402_300_799_999

// checkOneIndex refuses uncommitted segments that could not be one index.
func checkOneIndex(entries []*catalog.Entry) error {
	for _, e := range entries {
		id, url := table.SegmentID(e.Id), e.Details.GetTypeUrl()
		switch {
		case len(e.CoveringFields) > 0:
			return errs.New(errs.Unsupported, "the segment %s has covering fields, which are not supported", id)
		case len(e.Fields) != 1 || e.DatasetVersion == 0 || url == "" || !utf8.ValidString(url):
			return errs.New(errs.Invalid, "the segment %s must have one field, a dataset_version and index_details", id)
		case e.BaseId != nil || e.GetIndexVersion() < 0 || e.GetCreatedAt() > lastCreatedAt:
			return errs.New(errs.Invalid, "the segment %s has a base_id, or an impossible index_version or time", id)
		case e.Fields[0] != entries[0].Fields[0]:
			return errs.New(errs.Invalid, "the segments were built for different fields, %d and %d", entries[0].Fields[0], e.Fields[0])
		case !sameTypeURL(e, entries[0]):
			return errs.New(errs.Invalid, "the segments mix the types %s and %s", segment.ShortName(entries[0].Details.TypeUrl), segment.ShortName(url))
		}
	}
	return nil
}

// sameTypeURL goes by the exact type URL, as stock's readers do.
func sameTypeURL(a, b *catalog.Entry) bool { return a.Details.GetTypeUrl() == b.Details.GetTypeUrl() }

// part is an uncommitted segment, and the version that it was built from.
type part struct {
	*catalog.Entry
	built *catalog.View
}

func entriesOf(parts []*part) []*catalog.Entry {
	entries := make([]*catalog.Entry, len(parts))
	for i, p := range parts {
		entries[i] = p.Entry
	}
	return entries
}

// loadParts finds the versions that some uncommitted segments were built from.
func loadParts(ctx context.Context, latest *catalog.View, entries []*catalog.Entry) ([]*part, error) {
	if err := checkOneIndex(entries); err != nil {
		return nil, err
	}
	parts, views := make([]*part, len(entries)), map[uint64]*catalog.View{latest.Version(): latest}
	for i, e := range entries {
		id, built := table.SegmentID(e.Id), views[e.DatasetVersion]
		if e.DatasetVersion > latest.Version() {
			return nil, errs.New(errs.Invalid, "the segment %s was built for another table: %s has no version %d", id, latest.Table.URI, e.DatasetVersion)
		}
		if built == nil {
			snapshot, err := latest.At(ctx, e.DatasetVersion)
			if err != nil && errs.KindOf(err) == errs.NotFound {
				return nil, table.Retryable("version %d, which the segment %s was built from, has been cleaned up", e.DatasetVersion, id)
			} else if err != nil {
				return nil, err
			}
			if built, err = catalog.Of(ctx, snapshot); err != nil {
				return nil, err
			}
		}
		if !catalog.Contains(built.Live, e.Covered) || built.Schema.Field(e.Fields[0]) == nil {
			return nil, errs.New(errs.Invalid, "the segment %s names a fragment or a field that version %d does not have", id, e.DatasetVersion)
		}
		parts[i], views[e.DatasetVersion] = &part{e, built}, built
	}
	return parts, nil
}

func oldestVersion(parts []*part) uint64 {
	return slices.MinFunc(parts, func(a, b *part) int { return cmp.Compare(a.DatasetVersion, b.DatasetVersion) }).DatasetVersion
}
