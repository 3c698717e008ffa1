package table

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table/segseq"
)

// Snapshot is one version of a table. Snapshots share their messages, so nobody may change them.
type Snapshot struct {
	Table    *Table
	Manifest *pb.Manifest
	// Indexes is nil if the manifest has no such section.
	Indexes *pb.IndexSection
	// Properties are those of the transaction that made this version, if it is one of ours.
	Properties map[string]string

	naming naming
	digest uint64
}

// Version returns the snapshot's number.
func (s *Snapshot) Version() uint64 { return s.Manifest.Version }

// HasStableRowIDs says whether every fragment carries the ids of its rows.
func (s *Snapshot) HasStableRowIDs() bool {
	return (s.Manifest.ReaderFlags|s.Manifest.WriterFlags)&flagStableRowIDs != 0
}

// Fragment returns the fragment with the given id, or nil.
func (s *Snapshot) Fragment(id uint64) *pb.Fragment {
	fragments := s.Manifest.Fragments
	at, found := slices.BinarySearchFunc(fragments, id, func(f *pb.Fragment, id uint64) int { return cmp.Compare(f.Id, id) })
	if !found {
		return nil
	}
	return fragments[at]
}

// RecordedRows counts those of some fragments by the manifest alone, deleted ones too.
func (s *Snapshot) RecordedRows(fragments *roaring.Bitmap) (rows uint64) {
	for id := range roaring.Values(fragments) {
		rows += s.Fragment(uint64(id)).GetPhysicalRows()
	}
	return rows
}

// nextFragmentID returns the lowest id above all that were ever used or reserved.
func (s *Snapshot) nextFragmentID() uint64 {
	var next uint64
	if highest := s.Manifest.MaxFragmentId; highest != nil {
		next = uint64(*highest) + 1
	}
	if fragments := s.Manifest.Fragments; len(fragments) > 0 {
		next = max(next, fragments[len(fragments)-1].Id+1)
	}
	return next
}

// CheckWritable refuses a table whose writers must know something that we do not, or whose ledger is damaged.
func (s *Snapshot) CheckWritable() error {
	if err := s.checkWriterFlags(); err != nil {
		return err
	}
	_, err := segseq.Read(s.Manifest)
	return err
}

func (s *Snapshot) checkWriterFlags() error {
	return checkFlags("writer", s.Manifest.WriterFlags&^flagSegmentSeq)
}

// FileVersion returns the format of the table's new data files.
func (s *Snapshot) FileVersion() (file.Version, error) {
	format := s.Manifest.DataFormat
	if format == nil {
		return s.impliedFileVersion()
	}
	version, err := file.ParseVersion(format.Version)
	if format.Name != "lance" || err != nil && errs.KindOf(err) != errs.Unsupported {
		return 0, errs.New(errs.Unsupported, "the table's file format %q, version %q, is not supported", format.Name, format.Version)
	}
	return version, err
}

// impliedFileVersion serves manifests from before the format was recorded.
func (s *Snapshot) impliedFileVersion() (file.Version, error) {
	for _, fragment := range s.Manifest.Fragments {
		if len(fragment.Files) > 0 {
			return file.VersionOf(fragment.Files[0].MajorVersion, fragment.Files[0].MinorVersion)
		}
	}
	if s.Manifest.WriterFlags&flagObsoleteFormat2 != 0 {
		return file.V2_0, nil
	}
	return file.ParseVersion("legacy")
}

// KnowsRows says whether a fragment's physical_rows can be trusted. The oldest writers got it wrong.
func (s *Snapshot) KnowsRows(fragment *pb.Fragment) bool {
	return fragment.PhysicalRows != 0 && s.Manifest.Writer != nil
}

// DataPath returns the path, under the table's root, of a data file that has no base.
func DataPath(name string) string { return DataFolder + "/" + name }

// LocateData says where a data file is.
func (s *Snapshot) LocateData(data *pb.DataFile) (store.Store, string, error) {
	return s.locate(data.BaseId, DataFolder, data.Path)
}

// Root returns the storage at one of the manifest's base paths, or for nil the table's own.
func (s *Snapshot) Root(baseID *uint32) (store.Store, error) {
	root, _, err := s.locate(baseID, "", "of a managed blob")
	return root, err
}

func (s *Snapshot) locate(baseID *uint32, folder, name string) (store.Store, string, error) {
	if baseID == nil {
		return s.Table.Store, folder + "/" + name, nil
	}
	at := slices.IndexFunc(s.Manifest.BasePaths, func(base *pb.BasePath) bool { return base.Id == *baseID })
	if at < 0 {
		return nil, "", errs.New(errs.Corrupt, "the file %s is under base path %d, which the manifest does not list", name, *baseID)
	}
	base := s.Manifest.BasePaths[at]
	if base.IsTableRoot {
		name = folder + "/" + name
	}
	// Options can be set for one base, so two with one URI need not be one store.
	key := fmt.Sprint(base.Id, " ", base.Uri)
	if known, ok := s.Table.bases.Load(key); ok {
		return known.(store.Store), name, nil
	}
	var opened store.Store
	address, err := store.ParseAddress(base.Uri)
	if err == nil {
		opened, err = s.Table.env.open(address, baseID)
	}
	if err != nil {
		return nil, "", fmt.Errorf("base path %d of the table: %w", base.Id, err)
	}
	known, _ := s.Table.bases.LoadOrStore(key, opened)
	return known.(store.Store), name, nil
}

// ReadRange reads something that the manifest keeps in a part of another file.
func ReadRange(ctx context.Context, from store.Store, path string, part *pb.FileRange) ([]byte, error) {
	reader, err := from.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	if size := uint64(reader.Size()); part.Offset > size || part.Size > size-part.Offset {
		return nil, errs.New(errs.Corrupt, "%s is shorter than the manifest says", from.Location(path))
	}
	data := make([]byte, part.Size)
	_, err = io.ReadFull(io.NewSectionReader(reader, int64(part.Offset), int64(part.Size)), data)
	return data, err
}

// ConfigBytes reads a config value that is a number of bytes.
func (s *Snapshot) ConfigBytes(key string, ifAbsent uint64) (uint64, error) {
	text, isSet := s.Manifest.Config[key]
	if !isSet {
		return ifAbsent, nil
	}
	bytes, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(text), "+"), 10, 64)
	if err != nil {
		return 0, errs.New(errs.Invalid, "the table's config key %s must be a number of bytes, but is %q", key, text)
	}
	return bytes, nil
}

// FragmentIDs returns the ids of the snapshot's fragments.
func (s *Snapshot) FragmentIDs() *roaring.Bitmap {
	ids := roaring.New()
	for _, fragment := range s.Manifest.Fragments {
		ids.Add(uint32(fragment.Id))
	}
	return ids
}
