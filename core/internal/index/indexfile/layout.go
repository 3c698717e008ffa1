package indexfile

import (
	"context"

	"github.com/lancecompact/lancecompact/core/internal/errs"
)

// Layout is all that one of a segment's files may hold, if its columns are fixed. Anything else might name rows.
type Layout struct {
	Name string
	// Columns are in order. One without a Type may have any that is not nested.
	Columns []Column
	// Keys are the metadata keys that it may have. BufferKey, if any, is one of them and numbers its one global buffer.
	Keys      []string
	BufferKey string
}

// Check is Open for the error alone.
func (l *Layout) Check(ctx context.Context, folder Folder) error {
	f, err := l.Open(ctx, folder)
	if err == nil {
		f.Close()
	}
	return err
}

// Open opens the file, unless it holds something unknown. The caller closes it.
func (l *Layout) Open(ctx context.Context, folder Folder) (*File, error) {
	f, err := folder.Open(ctx, l.Name)
	if err != nil {
		return nil, err
	}
	buffers := 0
	if _, ok := f.Schema.Metadata[l.BufferKey]; ok {
		buffers = 1
	}
	err = f.CheckContents(l.Columns, buffers, l.Keys...)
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
