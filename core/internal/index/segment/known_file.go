package segment

import (
	"context"
	"slices"
	"strconv"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// KnownFile is all that we know one of a segment's files to hold. Anything else might name rows.
type KnownFile struct {
	Name string
	// Columns are in order. One without a Type may have any that is not nested.
	Columns []Column
	// Keys are the metadata keys that it may have. BufferKey, if any, is one of them and numbers its one global buffer.
	Keys      []string
	BufferKey string
}

// CheckKnown refuses a segment that is newer than a version, or holds anything but the given files.
func (s *Segment) CheckKnown(ctx context.Context, newest int32, files ...*KnownFile) error {
	if s.Version < 0 || s.Version > newest {
		return errs.New(errs.Unsupported, "index version %d is not supported", s.Version)
	}
	for _, known := range files {
		opened, err := known.Open(ctx, s.Folder)
		if err != nil {
			return err
		}
		opened.Close()
	}
	return s.CheckFiles(ctx, func(name string) bool {
		return slices.ContainsFunc(files, func(known *KnownFile) bool { return known.Name == name })
	})
}

// Open opens the file, unless it holds something unknown. The caller closes it.
func (k *KnownFile) Open(ctx context.Context, folder Folder) (*File, error) {
	f, err := folder.Open(ctx, k.Name)
	if err != nil {
		return nil, err
	}
	buffers := 0
	if _, ok := f.Schema.Metadata[k.BufferKey]; ok {
		buffers = 1
	}
	err = f.CheckContents(k.Columns, buffers, k.Keys...)
	for _, field := range f.Schema.Roots {
		if err == nil && (len(field.Children) > 0 || field.IsLegacyBlob()) {
			err = errs.New(errs.Unsupported, "%s: the nested or blob column %q is not supported", f.Name, field.Name)
		}
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// MetadataCount returns a metadata value that must be there, and be a number from zero up.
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
