// Package scan reads the live values of a fragment's columns, whichever of its files hold them.
package scan

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// Selection is some top-level fields, to be read from any number of fragments.
type Selection struct {
	Leaves []*batch.Leaf
	ids    map[int32]bool
}

// Select refuses a field whose type we cannot read.
func Select(roots []*schema.Field) (*Selection, error) {
	leaves, err := batch.Leaves(roots)
	selection := &Selection{Leaves: leaves, ids: map[int32]bool{}}
	var visit func(fields []*schema.Field)
	visit = func(fields []*schema.Field) {
		for _, field := range fields {
			selection.ids[field.Id] = true
			visit(field.Children)
		}
	}
	visit(roots)
	return selection, err
}

// Has reports whether a field is among the selected ones or below them.
func (s *Selection) Has(id int32) bool { return s.ids[id] }

// Needs reports whether a file holds any selected field.
func (s *Selection) Needs(data *SourceFile) bool { return slices.ContainsFunc(data.Fields, s.Has) }

// Fragment is a Source with its needed files open. Any number of goroutines may read it.
type Fragment struct {
	*Source
	selection *Selection
	// Open parallels Files, with nil for those that are not needed.
	Open []*file.File
}

// Open opens the files of a source that hold selected fields.
func (s *Selection) Open(ctx context.Context, source *Source) (*Fragment, error) {
	return s.open(ctx, source, file.Open)
}

// OpenMetadata is Open for a caller that reads no values.
func (s *Selection) OpenMetadata(ctx context.Context, source *Source) (*Fragment, error) {
	return s.open(ctx, source, file.OpenMetadata)
}

func (s *Selection) open(ctx context.Context, source *Source, open func(context.Context, store.Store, string, int64) (*file.File, error)) (*Fragment, error) {
	f := &Fragment{Source: source, selection: s, Open: make([]*file.File, len(source.Files))}
	for i := range source.Files {
		data := &source.Files[i]
		var err error
		if len(data.Fields) != len(data.Columns) && s.Needs(data) {
			err = errs.New(errs.Corrupt, "the manifest gives %s %d fields in %d columns", data.Path, len(data.Fields), len(data.Columns))
		} else if s.Needs(data) {
			f.Open[i], err = open(ctx, data.Store, data.Path, data.Size)
		}
		if err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

// Close closes the files.
func (f *Fragment) Close() {
	for _, open := range f.Open {
		if open != nil {
			open.Close()
		}
	}
}

// holder returns the index of the file that has a column for a field, or -1.
func (f *Fragment) holder(field *schema.Field) int {
	for i := range f.Files {
		if f.Open[i] != nil && f.Files[i].columnOf(field) >= 0 {
			return i
		}
	}
	return -1
}

// FromFiles is Open for a caller that has opened every file of the source, and closes them too.
// Each file must list as many columns as fields.
func (s *Selection) FromFiles(source *Source, open []*file.File) *Fragment {
	return &Fragment{Source: source, selection: s, Open: open}
}

// Holders lists the open files that have a column for a leaf. A sound fragment has at most one.
func (f *Fragment) Holders(leaf *batch.Leaf) (holders []*file.File) {
	for i, open := range f.Open {
		if open != nil && f.Files[i].columnOf(leaf.Field) >= 0 {
			holders = append(holders, open)
		}
	}
	return holders
}
