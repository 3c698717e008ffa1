package index

import (
	"cmp"
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

var systemTypes = map[string]string{table.ReuseIndex: "FragmentReuse", table.MemWALIndex: "MemWal"}

// Describe describes every index of a version, in order of name.
func Describe(ctx context.Context, snapshot *table.Snapshot) ([]Description, error) {
	numbered := *snapshot
	var err error
	if numbered.Indexes, err = snapshot.Numbered(ctx); err != nil {
		return nil, err
	}
	v, err := catalog.Of(ctx, &numbered)
	if err != nil {
		return nil, err
	}
	descriptions := []Description{}
	for _, name := range v.Names(true) {
		description, err := describeIndex(ctx, v, v.Named(name))
		if err != nil {
			return nil, err
		}
		descriptions = append(descriptions, description)
	}
	return descriptions, nil
}

func describeIndex(ctx context.Context, v *catalog.View, entries []*catalog.Entry) (d Description, err error) {
	first := entries[0]
	d = Description{
		Name: first.Name, TypeURL: first.Details.GetTypeUrl(), Fields: append([]int32{}, first.Fields...), FieldNames: []string{},
		TotalSizeBytes: new(uint64),
	}
	if d.IndexType, d.Details, err = describeType(ctx, v, first); err != nil {
		return d, err
	}
	for _, id := range first.Fields {
		if field := v.Schema.Field(id); field != nil {
			d.FieldNames = append(d.FieldNames, columnPath(field))
		}
	}
	for _, logical := range v.Indexes.LogicalIndexes {
		if logical.IndexName == d.Name {
			d.MaxSegmentSeq = new(logical.MaxSegmentSeq)
		}
	}
	known := roaring.New()
	for _, e := range entries {
		described := describeSegment(e)
		d.Segments = append(d.Segments, described)
		known.AddMany(described.FragmentIDs)
		if described.SizeBytes == nil || d.TotalSizeBytes == nil {
			d.TotalSizeBytes = nil
		} else {
			*d.TotalSizeBytes += *described.SizeBytes
		}
	}
	d.NumRowsIndexed, err = v.LiveRows(ctx, known)
	return d, err
}

func describeSegment(e *catalog.Entry) SegmentDescription {
	own := proto.CloneOf(e.IndexMetadata)
	described := SegmentDescription{
		UUID: table.SegmentID(e.Id), DatasetVersionAtLastUpdate: e.DatasetVersion, FragmentIDs: []uint32{}, IndexVersion: e.GetIndexVersion(),
		CreatedAtMillis: own.CreatedAt, BaseID: own.BaseId, CoveringFields: append([]int32{}, e.CoveringFields...), SegmentSeq: own.SegmentSeq,
	}
	if e.Stored != nil {
		described.FragmentIDs = e.Covered.ToArray()
	}
	if len(e.Files) > 0 {
		described.SizeBytes = new(e.Size())
	}
	return described
}

func describeType(ctx context.Context, v *catalog.View, e *catalog.Entry) (name string, details map[string]any, err error) {
	switch {
	case e.Type == nil:
		name = cmp.Or(systemTypes[e.Name], segment.ShortName(e.Details.GetTypeUrl()))
	case e.Type.Describe == nil:
		name = e.Type.Name
	default:
		var opened *segment.Segment
		if opened, err = v.Open(e.IndexMetadata); err == nil {
			name, details, err = e.Type.Describe(ctx, opened)
		}
	}
	if details == nil {
		details = map[string]any{}
	}
	return name, details, catalog.InIndex(e.Name, err)
}

func noIndex(name string) error { return errs.New(errs.NoIndex, "the index %q was not found", name) }
