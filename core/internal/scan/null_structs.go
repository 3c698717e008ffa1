package scan

import (
	"context"
	"fmt"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
)

// Leak is a data file in which stock Lance finds values for the fields of null structs.
type Leak struct {
	File   *file.File
	Leaves []*file.Leaf
	// Row is the first such row of the first leaf. It may be deleted.
	Row int
}

// Err describes the leak as the fault that it is.
func (l *Leak) Err() error {
	names := make([]string, len(l.Leaves))
	for i, leaf := range l.Leaves {
		names[i] = fmt.Sprintf("%q", leaf.Field.Path())
	}
	return errs.New(errs.Corrupt, "%s gives values to the fields of null structs, in %s, as in row %d", l.File.Name, strings.Join(names, ", "), l.Row)
}

// Leaks looks through the selected columns of the open files. A sound file costs only its lists of pages.
func (f *Fragment) Leaks(ctx context.Context) (leaks []Leak, _ error) {
	for i, open := range f.Open {
		leak := Leak{File: open}
		for _, leaf := range f.selection.Leaves {
			if open == nil || !leaf.InStruct() || f.Files[i].columnOf(leaf.Field) < 0 {
				continue
			}
			column, err := open.Column(leaf, f.Rows, f.Files[i].columnOf)
			if err != nil {
				return nil, err
			}
			row, err := column.FirstLeak(ctx, leaf)
			if err != nil {
				return nil, err
			} else if row < 0 {
				continue
			}
			if leak.Leaves = append(leak.Leaves, leaf); len(leak.Leaves) == 1 {
				leak.Row = row
			}
		}
		if leak.Leaves != nil {
			leaks = append(leaks, leak)
		}
	}
	return leaks, nil
}
