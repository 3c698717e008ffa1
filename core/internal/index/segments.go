package index

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func parseID(text string) (*pb.IndexMetadata_Id, error) {
	id, err := uuid.Parse(text)
	if err != nil {
		return nil, errs.New(errs.Invalid, "%q is not a segment's uuid: %w", text, err)
	}
	return &pb.IndexMetadata_Id{Uuid: id[:]}, nil
}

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
func (s *Segment) entry() (*entry, error) {
	id, err := parseID(s.UUID)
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
	return &entry{metadata, typeOf(metadata.Details.GetTypeUrl()), covered, covered}, nil
}

// importSegments refuses a set that is empty, repeats or overlaps.
func importSegments(segments []Segment) ([]*entry, error) {
	if len(segments) == 0 {
		return nil, errs.New(errs.Invalid, "at least one index segment is required")
	}
	entries, seen, covered := make([]*entry, len(segments)), map[string]bool{}, roaring.New()
	for i := range segments {
		e, err := segments[i].entry()
		if err != nil {
			return nil, err
		}
		if overlap := roaring.And(covered, e.covered); !overlap.IsEmpty() {
			return nil, errs.New(errs.Invalid, "the segments have overlapping coverage: fragment %d is in two", overlap.Minimum())
		}
		id := table.SegmentID(e.Id)
		if seen[id] {
			return nil, errs.New(errs.Invalid, "the segment %s is given twice", id)
		}
		entries[i], seen[id] = e, true
		covered.Or(e.covered)
	}
	return entries, nil
}

// lastCreatedAt is the end of the year 9999. Readers fail on a time that they cannot hold.
const lastCreatedAt = 253_402_300_799_999

// checkAlike refuses uncommitted segments that could not be one index.
func checkAlike(entries []*entry) error {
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
		case !sameKind(e, entries[0]):
			return errs.New(errs.Invalid, "the segments mix the types %s and %s", segment.ShortName(entries[0].Details.TypeUrl), segment.ShortName(url))
		}
	}
	return nil
}

// sameKind goes by the exact type URL, as stock's readers do.
func sameKind(a, b *entry) bool { return a.Details.GetTypeUrl() == b.Details.GetTypeUrl() }

// part is an uncommitted segment, and the version that it was built from.
type part struct {
	*entry
	built *view
}

func entriesOf(parts []*part) []*entry {
	entries := make([]*entry, len(parts))
	for i, p := range parts {
		entries[i] = p.entry
	}
	return entries
}

// loadParts finds the versions that some uncommitted segments were built from.
func loadParts(ctx context.Context, latest *view, entries []*entry) ([]*part, error) {
	if err := checkAlike(entries); err != nil {
		return nil, err
	}
	parts, views := make([]*part, len(entries)), map[uint64]*view{latest.Version(): latest}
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
			if built, err = newView(ctx, snapshot); err != nil {
				return nil, err
			}
		}
		if !contains(built.live, e.covered) || built.schema.Field(e.Fields[0]) == nil {
			return nil, errs.New(errs.Invalid, "the segment %s names a fragment or a field that version %d does not have", id, e.DatasetVersion)
		}
		parts[i], views[e.DatasetVersion] = &part{e, built}, built
	}
	return parts, nil
}

func oldestVersion(parts []*part) uint64 {
	return slices.MinFunc(parts, func(a, b *part) int { return cmp.Compare(a.DatasetVersion, b.DatasetVersion) }).DatasetVersion
}

func (j *Job) latestView(ctx context.Context) (*view, error) {
	latest, err := j.snapshot.Table.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return writableView(ctx, latest)
}

// Merge builds one segment, from the latest version, over the rows that some others cover. It commits nothing.
func (j *Job) Merge(ctx context.Context, segments []Segment) (Segment, error) {
	merged, err := j.merge(ctx, segments)
	if err != nil {
		return Segment{}, j.Finish(ctx, nil, err)
	}
	return exportSegment(merged.IndexMetadata, merged.covered), nil
}

func (j *Job) merge(ctx context.Context, segments []Segment) (*part, error) {
	entries, err := importSegments(segments)
	if err != nil {
		return nil, err
	}
	v, err := j.latestView(ctx)
	if err != nil {
		return nil, err
	}
	parts, err := loadParts(ctx, v, entries)
	if err != nil {
		return nil, err
	}
	if err := parts[0].checkColumn(v); err != nil {
		return nil, err
	}
	if err := v.checkOneVariant(ctx, entries); err != nil {
		return nil, err
	}
	r, err := v.recipeOf(ctx, entries[0], false)
	if err != nil {
		return nil, err
	}
	unchanged := make([]*entry, len(parts))
	for i, p := range parts {
		unchanged[i] = p.trimmed(v)
	}
	if r.earlier, err = v.earlier(unchanged, v.Snapshot, nil); err != nil {
		return nil, err
	}
	if !contains(v.live, coveredBy(entries)) {
		_, err = v.Table.History(ctx, oldestVersion(parts), func(version uint64, transaction *pb.Transaction) error {
			if version > v.Version() {
				return nil
			}
			return j.noteMoves(version, transaction)
		})
	}
	if err != nil {
		return nil, err
	}
	return j.buildPart(ctx, v, r, nil, roaring.And(spread(coveredBy(entries), j.movesUpTo(v)), v.live))
}

// Commit adds segments to an index. Those that it has already are only numbered.
func (j *Job) Commit(ctx context.Context, name, column string, segments []Segment) (*table.Snapshot, error) {
	entries, err := importSegments(segments)
	if err != nil {
		return nil, err
	}
	own, err := writableView(ctx, j.snapshot)
	if err != nil {
		return nil, err
	}
	v, err := j.latestView(ctx)
	if err != nil {
		return nil, err
	}
	field, err := findColumn(own.schema, column)
	if err != nil {
		return nil, err
	}
	if err := checkName(name, field, v.named(name), true); err != nil {
		return nil, err
	}
	if entries = slices.DeleteFunc(entries, func(e *entry) bool { return v.holds(name, e) }); len(entries) == 0 {
		committed, _, err := v.Table.BackfillSegmentSeq(ctx)
		return committed, err
	}
	parts, err := loadParts(ctx, v, entries)
	if err != nil {
		return nil, err
	}
	if parts[0].Fields[0] != field.Id {
		return nil, errs.New(errs.Invalid, "the segments were built for field %d, but the column %q is field %d", parts[0].Fields[0], column, field.Id)
	}
	for _, p := range parts {
		p.Name = name
	}
	return j.add(ctx, oldestVersion(parts), addition{name: name, parts: parts, mode: modeAdd})
}

// holds says whether a segment is one of an index's own.
func (v *view) holds(name string, e *entry) bool {
	existing := v.withID(e.Id)
	return existing != nil && existing.Name == name
}
