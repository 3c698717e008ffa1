package scan

import (
	"context"
	"fmt"
	"strings"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
)

// Damage looks in the open files for selected columns that we read rightly and stock Lance does not, and returns
// a fault for each such file. Re-encoding mends them. A sound file costs only its lists of pages.
func (f *Fragment) Damage(ctx context.Context) (faults []error, _ error) {
	for i, open := range f.Open {
		var found damage
		for _, leaf := range f.selection.Leaves {
			if open == nil || !leaf.MayBeDamaged() || f.Files[i].columnOf(leaf.Field) < 0 {
				continue
			}
			column, err := open.Column(leaf, f.Rows, f.Files[i].columnOf)
			if err == nil {
				err = found.add(ctx, column, leaf)
			}
			if err != nil {
				return nil, err
			}
		}
		if text := found.String(); text != "" {
			faults = append(faults, errs.New(errs.Corrupt, "%s %s", open.Name, text))
		}
	}
	return faults, nil
}

// damage has the quoted names of one file's columns, by what is wrong with them.
type damage struct {
	unmasked, split []string
	// row is the first with a value in a null struct, in the first such column. It may be deleted.
	row int
}

func (d *damage) add(ctx context.Context, column *file.Column, leaf *batch.Leaf) error {
	if column.SplitsRows(leaf) {
		d.split = append(d.split, fmt.Sprintf("%q", leaf.Field.Path()))
	}
	row, err := column.FirstValueInNullStruct(ctx, leaf)
	if row >= 0 {
		if d.unmasked = append(d.unmasked, fmt.Sprintf("%q", leaf.Field.Path())); len(d.unmasked) == 1 {
			d.row = row
		}
	}
	return err
}

func (d *damage) String() string {
	var parts []string
	if d.unmasked != nil {
		parts = append(parts, fmt.Sprintf("gives values to the fields of null structs, in %s, as in row %d", strings.Join(d.unmasked, ", "), d.row))
	}
	if d.split != nil {
		parts = append(parts, fmt.Sprintf("has pages that end inside a row, which Lance 15 refuses, in %s", strings.Join(d.split, ", ")))
	}
	return strings.Join(parts, ", and ")
}
