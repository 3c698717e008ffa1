// Package catalog shows the segments of one version as a reader sees them: their types, what they cover once deferred
// rewrites are followed, and who may read them. It writes nothing.
package catalog

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/registry"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// View is the indexes of one version, as a reader sees them.
type View struct {
	*table.Snapshot
	Schema     *schema.Schema
	ReuseIndex table.Reuse
	// Deferred is the rewrites in ReuseIndex, oldest first.
	Deferred []Move
	// Live is the ids of the version's fragments.
	Live    *roaring.Bitmap
	Entries []*Entry
	// Checks is those of the commit, if the view is of a draft.
	Checks *table.Checks
	// Base is the version that such a draft started as.
	Base *table.Snapshot

	// writers has, by its uuid, the releases that write each segment which has been read for that.
	writers sync.Map
}

// Entry is one segment.
type Entry struct {
	*pb.IndexMetadata
	// Type is nil for a type that we do not know.
	Type *segment.Type
	// Stored is the fragments that the metadata names, or nil if it does not say.
	Stored *roaring.Bitmap
	// Covered is Stored after the deferred rewrites. Without that, it is every fragment.
	Covered *roaring.Bitmap
}

// NewEntry describes a segment that is in no version yet, and so has no deferred rewrite to follow.
func NewEntry(metadata *pb.IndexMetadata, kind *segment.Type, covered *roaring.Bitmap) *Entry {
	return &Entry{metadata, kind, covered, covered}
}

// IsUntrained reports a segment that has neither rows nor files. Queries fail on one that stands beside others.
func (e *Entry) IsUntrained() bool {
	return e.Type != nil && e.Type.Model != nil && len(e.Files) == 0 && e.Stored != nil && e.Stored.IsEmpty()
}

// Of reads the indexes of a version.
func Of(ctx context.Context, snapshot *table.Snapshot) (v *View, err error) {
	v = &View{Snapshot: snapshot, Live: snapshot.FragmentIDs()}
	if v.Schema, err = schema.New(snapshot.Manifest.Fields, snapshot.Manifest.SchemaMetadata); err != nil {
		return nil, err
	}
	if v.ReuseIndex, err = snapshot.Reuse(ctx); err != nil {
		return nil, err
	}
	for _, step := range v.ReuseIndex.Steps {
		for _, group := range step.Groups {
			v.Deferred = append(v.Deferred, MoveOf(group.OldFragments, group.NewFragments))
		}
	}
	for _, metadata := range snapshot.Indexes.GetSegments() {
		e := &Entry{IndexMetadata: metadata, Covered: v.Live}
		if e.Type, err = v.typeOf(ctx, metadata); err != nil {
			return nil, InIndex(e.Name, err)
		}
		if e.Stored, err = table.StoredCoverage(metadata); err != nil {
			return nil, InIndex(e.Name, err)
		} else if e.Stored != nil {
			e.Covered = coverageAfter(e.Stored, v.Deferred)
		}
		v.Entries = append(v.Entries, e)
	}
	return v, nil
}

// OfDraft takes the draft as it is now.
func OfDraft(ctx context.Context, draft *table.Draft) (*View, error) {
	v, err := Of(ctx, &draft.Snapshot)
	if err == nil {
		v.Checks, v.Base = draft.Checks, draft.Base
	}
	return v, err
}

// Names lists the indexes in order, with or without the system's own.
func (v *View) Names(system bool) (Names []string) {
	for _, e := range v.Entries {
		if system || !table.IsSystemIndex(e.Name) {
			Names = append(Names, e.Name)
		}
	}
	slices.Sort(Names)
	return slices.Compact(Names)
}

// Named returns an index's segments, in the manifest's order.
func (v *View) Named(name string) []*Entry {
	return slices.DeleteFunc(slices.Clone(v.Entries), func(e *Entry) bool { return e.Name != name })
}

// CoveredBy unites what some segments cover.
func CoveredBy(entries []*Entry) *roaring.Bitmap {
	union := roaring.New()
	for _, e := range entries {
		union.Or(e.Covered)
	}
	return union
}

// MetadataOf lists that of some segments.
func MetadataOf(entries []*Entry) []*pb.IndexMetadata {
	all := make([]*pb.IndexMetadata, len(entries))
	for i, e := range entries {
		all[i] = e.IndexMetadata
	}
	return all
}

// Open gives a segment in the form that its type's functions take.
func (v *View) Open(metadata *pb.IndexMetadata) (*segment.Segment, error) {
	from, path, err := v.LocateSegment(metadata)
	opened := &segment.Segment{
		Folder: indexfile.Folder{Store: from, Path: path}, Details: metadata.Details.GetValue(), Version: metadata.GetIndexVersion(),
		TypeURL: metadata.Details.GetTypeUrl(), StableIDs: v.HasStableRowIDs(),
	}
	if len(metadata.Fields) == 1 {
		opened.Field = v.Schema.Field(metadata.Fields[0])
	}
	return opened, err
}

// typeOf returns nil for a type that we do not know.
func (v *View) typeOf(ctx context.Context, metadata *pb.IndexMetadata) (*segment.Type, error) {
	if url := metadata.Details.GetTypeUrl(); url != "" {
		return registry.ByURL(url), nil
	}
	opened, err := v.Open(metadata)
	if err != nil {
		return nil, err
	}
	return registry.ByFiles(ctx, opened)
}

// InIndex names the index that an error comes from.
func InIndex(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the index %q: %w", name, err)
}

// UUIDs joins those of some segments into a key.
func UUIDs(entries ...*Entry) string {
	var joined []byte
	for _, e := range entries {
		joined = append(joined, e.Id.GetUuid()...)
	}
	return string(joined)
}

// OfWritable is Of for a version that is to be built on.
func OfWritable(ctx context.Context, snapshot *table.Snapshot) (*View, error) {
	if err := snapshot.CheckWritable(); err != nil {
		return nil, err
	}
	return Of(ctx, snapshot)
}

// WithID returns the segment that has a uuid, or nil.
func (v *View) WithID(id *pb.IndexMetadata_Id) *Entry {
	for _, e := range v.Entries {
		if bytes.Equal(e.Id.GetUuid(), id.Uuid) {
			return e
		}
	}
	return nil
}

// Size adds up the files that the segment lists.
func (e *Entry) Size() (total uint64) {
	for _, file := range e.Files {
		total += file.Size
	}
	return total
}

// IsTrained is the opposite of IsUntrained.
func (e *Entry) IsTrained() bool { return !e.IsUntrained() }
