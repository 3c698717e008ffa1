package cleanup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/source"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const (
	blobsFolder = "_blobs"
	blobSuffix  = ".blob"

	// A managed blob's descriptor has its kind in byte 0, and ends in its path. That is under the base of the
	// descriptor's data file, or else under a base that the descriptor names. The lower kinds are not managed.
	managedBlob         = 4
	managedBlobWithBase = 5
	blobPathAt          = 1 + 8 + 8 + 4 + 4

	descriptorBatchBytes = 256 << 10
)

// managedBlobs follows the payloads that no manifest names, but only the live rows of blob columns.
type managedBlobs struct {
	// inUse says that some version has the feature.
	inUse bool
	// unread has the columns that manifests have named since the last scan.
	unread map[blobColumns][]blobFragment
	// passed has the rows of each that no scan has read, since they were deleted in all its versions.
	passed map[blobColumns]*roaring.Bitmap
	// doubt is why the payloads of some kept version are not known. Then they all stay.
	doubt error
}

// blobColumns is a key for the same descriptors in all versions that have one claim, whichever rows they delete.
type blobColumns struct {
	line, files string
	by          claim
}

// blobFragment is a fragment of one version, with only the files that hold its blob columns.
type blobFragment struct {
	version   *table.Snapshot
	fragment  *pb.Fragment
	selection *scan.Selection
}

// noteBlobColumns queues those of a version for scanBlobs. baseline, which may be nil, has been noted with the same claim.
func (s *survey) noteBlobColumns(m *manifest, outline, baseline *table.Outline, by claim) error {
	if !outline.HasManagedBlobs() {
		return nil
	} else if baseline != nil && (!baseline.HasManagedBlobs() || !baseline.HasSchemaOf(outline)) {
		baseline = nil
	}
	version, err := outline.Snapshot(s.main, s.refs.folder(m.line))
	if err != nil {
		return err
	}
	selection, ids, unreadable := selectBlobs(version.Manifest.Fields)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.blobs.inUse = true; unreadable != nil && by == kept {
		s.blobs.doubt = cmp.Or(s.blobs.doubt, unreadable)
	}
	if unreadable != nil || len(ids) == 0 {
		return nil
	}
	return outline.FragmentsBeyond(baseline, func(whole *pb.Fragment) error {
		fragment := &pb.Fragment{Id: whole.Id, DeletionFile: whole.DeletionFile, PhysicalRows: whole.PhysicalRows}
		key := blobColumns{m.line, fmt.Sprint(ids), by}
		for _, data := range whole.Files {
			if slices.ContainsFunc(data.Fields, selection.Has) {
				fragment.Files = append(fragment.Files, data)
				key.files += fmt.Sprintf(" %q %t %d %d", data.Path, data.BaseId != nil, data.GetBaseId(), data.Fields)
			}
		}
		if fragment.Files != nil {
			s.blobs.unread[key] = append(s.blobs.unread[key], blobFragment{version, fragment, selection})
		}
		return nil
	})
}

// selectBlobs selects the top-level fields that hold blobs, and gives the ids of the blob fields.
func selectBlobs(fields []*pb.Field) (_ *scan.Selection, ids []int32, _ error) {
	all, err := schema.New(fields, nil)
	if err != nil {
		return nil, nil, err
	}
	var roots []*schema.Field
	for _, each := range fields {
		field := all.Field(each.Id)
		if !field.IsBlobV2() {
			continue
		}
		for ids = append(ids, field.Id); field.Parent != nil; {
			field = field.Parent
		}
		if !slices.Contains(roots, field) {
			roots = append(roots, field)
		}
	}
	selection, err := scan.Select(roots)
	return selection, ids, err
}

// scanBlobs notes the payloads of the queued columns. Those of an expired version that cannot be read
// are left as files that no version names.
func (s *survey) scanBlobs(ctx context.Context) error {
	unread := s.blobs.unread
	s.blobs.unread = map[blobColumns][]blobFragment{}
	keys := slices.Collect(maps.Keys(unread))
	return work.InParallel(ctx, len(keys), readers(s.main.Store), func(ctx context.Context, i int) error {
		if err := s.scanColumns(ctx, keys[i], unread[keys[i]]); err != nil && keys[i].by == kept {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.blobs.doubt = cmp.Or(s.blobs.doubt, err)
		}
		return ctx.Err()
	})
}

// scanColumns reads once each row that is live in any of the fragments.
func (s *survey) scanColumns(ctx context.Context, key blobColumns, fragments []blobFragment) error {
	s.mutex.Lock()
	passed := s.blobs.passed[key]
	s.mutex.Unlock()
	if passed != nil && passed.IsEmpty() {
		return nil
	}
	located, err := liveInAny(ctx, fragments)
	if err != nil {
		return err
	} else if passed != nil {
		if located.Deleted.And(passed); located.Deleted.Equals(passed) {
			return nil
		}
	}
	if err := s.readDescriptors(ctx, key, fragments[0], located); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.blobs.passed[key] = located.Deleted
	return nil
}

// liveInAny takes versions of one fragment, and returns it with only the deletions that they all have.
func liveInAny(ctx context.Context, fragments []blobFragment) (_ *scan.Source, err error) {
	first, located := fragments[0], new(scan.Source)
	if located.Rows, _, err = source.Count(ctx, first.version, first.fragment); err != nil {
		return nil, err
	}
	for _, data := range first.fragment.Files {
		each, err := source.File(first.version, data)
		if err != nil {
			return nil, err
		}
		located.Files = append(located.Files, each)
	}
	located.Deleted = roaring.New()
	if !slices.ContainsFunc(fragments, func(each blobFragment) bool { return each.fragment.DeletionFile == nil }) {
		located.Deleted.AddRange(0, located.Rows)
	}
	for i := 0; i < len(fragments) && !located.Deleted.IsEmpty(); i++ {
		deleted, err := fragments[i].version.Deletions(ctx, fragments[i].fragment, located.Rows)
		if err != nil {
			return nil, err
		}
		located.Deleted.And(cmp.Or(deleted, roaring.New()))
	}
	return located, nil
}

func (s *survey) readDescriptors(ctx context.Context, key blobColumns, from blobFragment, located *scan.Source) error {
	opened, err := from.selection.Open(ctx, located)
	if err != nil {
		return err
	}
	defer opened.Close()
	var reader scan.Reader
	var decoded batch.Batch
	for _, leaf := range from.selection.Leaves {
		if leaf.Blob != batch.BlobV2 {
			continue
		}
		column, err := opened.Column(leaf)
		if err != nil {
			return err
		} else if column.Stored == nil {
			continue
		}
		holder := slices.IndexFunc(located.Files, func(each scan.SourceFile) bool { return each.Path == column.Holder.Path })
		isBorrowed := from.fragment.Files[holder].BaseId != nil
		consume := func() error {
			defer decoded.Reset(leaf)
			return decoded.EachValue(func(_ int, descriptor []byte) error { return s.noteDescriptor(descriptor, key, isBorrowed) })
		}
		decoded.Reset(leaf)
		if err = reader.Read(ctx, column, 0, int(located.Rows), &decoded, descriptorBatchBytes, consume); err == nil {
			err = consume()
		}
		if err != nil {
			return fmt.Errorf("column %q of fragment %d: %w", leaf.Field.Path(), from.fragment.Id, err)
		}
	}
	return nil
}

// noteDescriptor treats a base as names.note does: it can keep a file here, but proves nothing of one.
func (s *survey) noteDescriptor(descriptor []byte, key blobColumns, isBorrowed bool) error {
	if len(descriptor) < blobPathAt {
		return errs.New(errs.Corrupt, "a blob's descriptor is cut short")
	}
	kind, payload := descriptor[0], string(descriptor[blobPathAt:])
	switch {
	case kind < managedBlob:
	case kind > managedBlobWithBase:
		return errs.New(errs.Unsupported, "a blob of kind %d is not supported", kind)
	case kind == managedBlob && !isBorrowed:
		if key.by == kept || path.Ext(payload) == blobSuffix {
			s.names.raise(payload, key.by)
		}
	case key.by == kept:
		s.keepUnderAnyBase(payload)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.borrowers[key.line] = true
	}
	return nil
}

// keepUnderAnyBase keeps a payload whose base may be the table, one of its folders, or a folder above it.
func (s *survey) keepUnderAnyBase(payload string) {
	for rest, more := payload, true; more; _, rest, more = strings.Cut(rest, "/") {
		if strings.HasPrefix(rest, blobsFolder+"/") || strings.HasPrefix(rest, table.DataFolder+"/") {
			s.names.raise(rest, kept)
			return
		}
	}
	s.names.raise(blobsFolder+"/"+payload, kept)
	s.names.raise(table.DataPath(payload), kept)
}
