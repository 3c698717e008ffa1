package scan

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Column is where one leaf of one fragment is.
type Column struct {
	Fragment *Fragment
	Leaf     *file.Leaf
	// Stored is nil if no file holds the leaf, which is then all null.
	Stored *file.Column
	// Holder is the file that holds Stored.
	Holder *SourceFile

	// A leaf that was added to a struct later takes that struct's nulls, and the lists above it, from a sibling.
	sibling *Column
	// shared counts the fields that the two leaves' paths have in common.
	shared int
}

// Column finds a selected leaf.
func (f *Fragment) Column(leaf *file.Leaf) (*Column, error) {
	column, err := f.stored(leaf)
	if err != nil || column.Stored != nil {
		return column, err
	}
	if err := f.checkAbsent(leaf); err != nil {
		return nil, err
	}
	var sibling *file.Leaf
	for _, other := range f.selection.Leaves {
		if shared := sharedDepth(leaf, other); shared > column.shared && f.holder(other.Field) >= 0 {
			sibling, column.shared = other, shared
		}
	}
	if absent := leaf.Path[column.shared]; !absent.Nullable && f.Rows > 0 {
		return nil, errs.New(errs.Corrupt, "column %q may not be null, but a fragment has no file for it", absent.Path())
	}
	if sibling == nil {
		return column, nil
	}
	if sibling.Fanout != leaf.Fanout {
		return nil, errs.New(errs.Unsupported, "column %q is a fixed-size list of structs added to a struct, which is not supported", leaf.Field.Path())
	}
	column.sibling, err = f.stored(sibling)
	return column, err
}

func (f *Fragment) stored(leaf *file.Leaf) (column *Column, err error) {
	column = &Column{Fragment: f, Leaf: leaf}
	if at := f.holder(leaf.Field); at >= 0 {
		column.Holder = &f.Files[at]
		column.Stored, err = f.Open[at].Column(leaf, f.Rows, column.Holder.columnOf)
	}
	return column, err
}

// checkAbsent makes sure that a leaf without a column is really absent, and not stored in another shape:
// its struct may have been marked as packed, or no longer so, since the file was written.
func (f *Fragment) checkAbsent(leaf *file.Leaf) error {
	reshaped := slices.ContainsFunc(leaf.Field.Children, f.holdsUnder)
	for _, field := range leaf.Path[:len(leaf.Path)-1] {
		at := f.holder(field)
		reshaped = reshaped || (at >= 0 && field.IsStruct() && f.Open[at].IsPackedStruct(field.Id))
	}
	if reshaped {
		return errs.New(errs.Unsupported, "column %q is packed in only one of its schema and its files, which is not supported", leaf.Field.Path())
	}
	return nil
}

func (f *Fragment) holdsUnder(field *schema.Field) bool {
	return f.holder(field) >= 0 || slices.ContainsFunc(field.Children, f.holdsUnder)
}

func sharedDepth(a, b *file.Leaf) int {
	depth := 0
	for depth < min(len(a.Path), len(b.Path)) && a.Path[depth] == b.Path[depth] {
		depth++
	}
	return depth
}
