package scan

import (
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Column is where one leaf of one fragment is.
type Column struct {
	Fragment *Fragment
	Leaf     *batch.Leaf
	// Stored is nil if no file holds the leaf, which is then all null.
	Stored *file.Column
	// Holder is the file that holds Stored.
	Holder *SourceFile

	// siblings has, for each other file with a part of the same top-level field, the leaf that is nearest
	// to this one; the nearest of all comes first. They have a say in the nulls of the structs above the leaf.
	siblings []sibling
}

// sibling is a leaf of the same top-level field that another file holds.
type sibling struct {
	*Column
	// shared counts the fields that the two leaves' paths have in common.
	shared int
}

// SelfContained reports whether Stored's pages alone give the leaf's rows.
func (c *Column) SelfContained() bool { return c.Stored != nil && len(c.siblings) == 0 }

// Column finds a selected leaf.
func (f *Fragment) Column(leaf *batch.Leaf) (*Column, error) {
	column, err := f.stored(leaf)
	if err == nil && len(leaf.Path) > 1 && (column.Stored == nil || len(f.Files) > 1) {
		column.siblings, err = f.siblingsOf(leaf)
	}
	if err != nil || column.Stored != nil {
		return column, err
	}
	if err := f.checkAbsent(leaf); err != nil {
		return nil, err
	}
	absent := leaf.Path[0]
	if len(column.siblings) > 0 {
		absent = leaf.Path[column.siblings[0].shared]
	}
	if !absent.Nullable && f.Rows > 0 {
		return nil, errs.New(errs.Corrupt, "column %q may not be null, but a fragment has no file for it", absent.Path())
	}
	return column, nil
}

func (f *Fragment) siblingsOf(leaf *batch.Leaf) (siblings []sibling, err error) {
	nearest, own := make([]*batch.Leaf, len(f.Files)), f.holder(leaf.Field)
	for _, other := range f.selection.Leaves {
		if other.Path[0] != leaf.Path[0] {
			continue
		}
		if at := f.holder(other.Field); at >= 0 && at != own && (nearest[at] == nil || sharedDepth(leaf, other) > sharedDepth(leaf, nearest[at])) {
			nearest[at] = other
		}
	}
	for _, other := range nearest {
		if other == nil {
			continue
		}
		if other.Fanout != leaf.Fanout {
			return nil, errs.New(errs.Unsupported, "column %q is a fixed-size list of structs added to a struct, which is not supported", leaf.Field.Path())
		}
		column, err := f.stored(other)
		if err != nil {
			return nil, err
		}
		siblings = append(siblings, sibling{column, sharedDepth(leaf, other)})
	}
	slices.SortStableFunc(siblings, func(a, b sibling) int { return b.shared - a.shared })
	return siblings, nil
}

func (f *Fragment) stored(leaf *batch.Leaf) (column *Column, err error) {
	column = &Column{Fragment: f, Leaf: leaf}
	if at := f.holder(leaf.Field); at >= 0 {
		column.Holder = &f.Files[at]
		column.Stored, err = f.Open[at].Column(leaf, f.Rows, column.Holder.columnOf)
	}
	return column, err
}

// checkAbsent makes sure that a leaf without a column is really absent, and not stored in another shape:
// its struct may have been marked as packed, or no longer so, since the file was written.
func (f *Fragment) checkAbsent(leaf *batch.Leaf) error {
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

func sharedDepth(a, b *batch.Leaf) int {
	depth := 0
	for depth < min(len(a.Path), len(b.Path)) && a.Path[depth] == b.Path[depth] {
		depth++
	}
	return depth
}
