package segment

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// KnownFile is all that we know one of a segment's files to hold. Anything else might name rows.
type KnownFile struct {
	Name string
	// Columns has the name and the logical type of each column, in order. An empty type stands for any.
	Columns [][2]string
	// Keys are the metadata keys that it may have. BufferKey, if any, is one more, and numbers its one global buffer.
	Keys      []string
	BufferKey string
}

// CheckKnown refuses a segment that is newer than a version, or holds anything but the given files.
func (s *Segment) CheckKnown(ctx context.Context, newest int32, files ...*KnownFile) error {
	if s.Version < 0 || s.Version > newest {
		return errs.New(errs.Unsupported, "index version %d is not supported", s.Version)
	}
	listed, err := s.Store.List(ctx, s.Path)
	if err != nil {
		return err
	}
	for _, info := range listed {
		isKnown := slices.ContainsFunc(files, func(known *KnownFile) bool { return known.Name == info.Name })
		if !isKnown && !strings.HasPrefix(info.Name, ".") {
			return errs.New(errs.Unsupported, "the index file %q is not supported", info.Name)
		}
	}
	for _, known := range files {
		opened, err := known.Open(ctx, s.Folder)
		if err != nil {
			return err
		}
		opened.Close()
	}
	return nil
}

// Open opens the file, unless it holds something unknown. The caller closes it.
func (k *KnownFile) Open(ctx context.Context, folder Folder) (*File, error) {
	f, err := folder.Open(ctx, k.Name)
	if err != nil {
		return nil, err
	}
	if unknown := k.findUnknown(f); unknown != "" {
		f.Close()
		return nil, errs.New(errs.Unsupported, "%s: %s is not supported", f.Name, unknown)
	}
	return f, nil
}

func (k *KnownFile) findUnknown(f *File) string {
	for i, field := range f.Schema.Roots {
		if i >= len(k.Columns) || field.Name != k.Columns[i][0] || len(field.Children) > 0 || field.IsLegacyBlob() ||
			(k.Columns[i][1] != "" && field.LogicalType != k.Columns[i][1]) {
			return "the column " + strconv.Quote(field.Name) + " of type " + strconv.Quote(field.LogicalType)
		}
	}
	if len(f.Leaves) < len(k.Columns) {
		return "an index without the column " + strconv.Quote(k.Columns[len(f.Leaves)][0])
	}
	buffers := 1
	for _, key := range slices.Sorted(maps.Keys(f.Schema.Metadata)) {
		if key != "" && key == k.BufferKey {
			buffers++
		} else if !slices.Contains(k.Keys, key) {
			return "the metadata key " + strconv.Quote(key)
		}
	}
	if f.GlobalBuffers() > buffers {
		return "an unknown global buffer"
	}
	return ""
}

// MetadataCount returns a metadata value that is a number from zero up.
func (f *File) MetadataCount(key string) (int, error) {
	n, err := strconv.Atoi(string(f.Schema.Metadata[key]))
	if err != nil || n < 0 {
		return 0, errs.New(errs.Corrupt, "%s: corrupt file: its metadata has no number under %q", f.Name, key)
	}
	return n, nil
}

// CountRows returns the number of rows in one of the segment's files.
func (f Folder) CountRows(ctx context.Context, name string) (int, error) {
	opened, err := f.Open(ctx, name)
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	return opened.Rows, nil
}
