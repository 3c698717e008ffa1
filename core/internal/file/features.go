package file

import (
	"cmp"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	v21 "github.com/lancecompact/lancecompact/core/internal/file/v21"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// PageFormat is a family of page encodings, which also decides how fields map to columns.
type PageFormat uint8

const (
	// ArrayPages are those of package v20. Every field has a column, lists and structs too.
	ArrayPages PageFormat = iota
	// LayoutPages are those of package v21. Only leaves have columns, with levels for what is above them.
	LayoutPages
)

// Features is what a format version can hold, and how it is written.
type Features struct {
	Pages PageFormat
	// Layouts is what LayoutPages may use.
	Layouts v21.Features

	NullStructs      bool
	Maps             bool
	BlobsV2          bool
	FixedStructLists bool
	// These are about the children of a packed struct.
	PackedVectors, PackedVariableWidth bool
}

// format is one row of formats.
type format struct {
	number versionNumber
	// inFooter defaults to number.
	inFooter versionNumber
	aliases  []string
	// changes turns the features of the row above into this row's. It may be nil.
	changes func(*Features)

	features Features
}

// formats has a row for each version, oldest first. A row keeps every feature that it does not change.
var formats = inherit([]format{
	V2_0: {number: versionNumber{2, 0}, inFooter: versionNumber{0, 3}, aliases: []string{"0.3"}, changes: func(f *Features) {
		f.Pages = ArrayPages
		f.PackedVectors = true
	}},
	V2_1: {number: versionNumber{2, 1}, changes: func(f *Features) {
		f.Pages = LayoutPages
		f.NullStructs = true
		f.PackedVectors = false
	}},
	V2_2: {number: versionNumber{2, 2}, aliases: []string{"stable"}, changes: func(f *Features) {
		f.Maps = true
		f.BlobsV2 = true
		f.FixedStructLists = true
		f.PackedVectors = true
		f.PackedVariableWidth = true
		f.Layouts.WideChunks = true
		f.Layouts.LevelRuns = true
		f.Layouts.CodedConstantLevels = true
		f.Layouts.NumberDictionaries = true
		f.Layouts.CompressedDictionaries = true
	}},
})

// inherit fills in what each row leaves out.
func inherit(rows []format) []format {
	var features Features
	for i := range rows {
		row := &rows[i]
		if row.changes != nil {
			row.changes(&features)
		}
		row.features, row.inFooter = features, cmp.Or(row.inFooter, row.number)
	}
	return rows
}

// Features returns what the version can hold.
func (v Version) Features() Features { return formats[v].features }

func (v Version) hasArrayPages() bool { return v.Features().Pages == ArrayPages }

// Check refuses a leaf that the version cannot hold.
func (v Version) Check(leaf *batch.Leaf) error {
	has, lacks := v.Features(), ""
	switch {
	case has.Pages == LayoutPages && leaf.IsEmptyStruct() && leaf.MaxRep > 0:
		lacks = "an empty struct inside a list"
	case !has.BlobsV2 && leaf.Blob == batch.BlobV2:
		lacks = "a version 2 blob"
	case !has.FixedStructLists && leaf.Fanout > 1:
		lacks = "a fixed-size list of structs"
	case !has.Maps && slices.ContainsFunc(leaf.Path, func(field *schema.Field) bool { return field.Kind == schema.Map }):
		lacks = "a map"
	case leaf.PacksByChild() && (leaf.Variable && !has.PackedVariableWidth || !leaf.Variable && !has.PackedVectors):
		lacks = "a packed struct with a variable-width or vector child"
	default:
		return nil
	}
	return pages.Unsupported("column %q: %s in file format %s", leaf.Field.Path(), lacks, v)
}
