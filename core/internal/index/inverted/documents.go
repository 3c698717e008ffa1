package inverted

import (
	"cmp"
	"iter"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

func isJSON(field *schema.Field) bool {
	return field.LogicalType == "json" || (field.LogicalType == "large_binary" && field.Extension() == "lance.json")
}

// checkField takes strings and lists of them, anywhere among structs and lists, and JSON outside lists.
func checkField(field *schema.Field) error {
	if isJSON(field) {
		return segment.CheckOnePerRow(field)
	}
	items := field
	for items.IsList() && len(items.Children) == 1 {
		items = items.Children[0]
	}
	if items.LogicalType != "string" && items.LogicalType != "large_string" {
		return errs.New(errs.Invalid, "an INVERTED index needs a column of strings, lists of strings or JSON, but %q has the type %s",
			items.Path(), items.LogicalType)
	}
	if field.Parent != nil && field.Parent.IsList() {
		return errs.New(errs.Invalid, "column %q is the items of a list: index the list itself", field.Path())
	}
	for at := items.Parent; at != nil; at = at.Parent {
		if at.LogicalType == "map" || at.IsBlobV2() || (!at.IsStruct() && !at.IsList()) {
			return errs.New(errs.Invalid, "column %q is inside a map, a blob or a fixed-size list, so it cannot have an INVERTED index", field.Path())
		}
	}
	return nil
}

// fitField completes and checks the parameters that depend on the column.
func (b *builder) fitField() error {
	leaf := b.Rows.Leaf
	fitting := textDocuments
	if isJSON(leaf.Field) {
		fitting = jsonDocuments
	}
	if b.Documents = cmp.Or(b.Documents, fitting); b.Documents != fitting {
		return errs.New(errs.Unsupported, "the lance_tokenizer %q is not supported for column %q", b.Documents, b.Rows.Field.Path())
	}
	if b.Granularity == byElement {
		if b.depth = int(leaf.MaxRep); b.depth == 0 || b.depth > deepestList {
			return errs.New(errs.Invalid, "the document_granularity %q needs from 1 to %d lists around the text, but column %q has %d",
				byElement, deepestList, b.Rows.Field.Path(), b.depth)
		}
	}
	return nil
}

// documentReader finds the documents in chunks. A worker keeps one.
type documentReader struct {
	// places has the latest element's place in each list, outermost first.
	places []uint32
	joined []byte
}

// documents yields each one's row id and text.
func (r *documentReader) documents(chunk *rowscan.Chunk) iter.Seq2[uint64, []byte] {
	chunk.Flatten()
	return func(yield func(uint64, []byte) bool) {
		switch {
		case len(r.places) > 0:
			r.elements(chunk, yield)
		case chunk.Leaf.MaxRep > 0:
			r.joinedRows(chunk, yield)
		default:
			for row, id := range chunk.IDs {
				if !indexfile.IsNull(chunk.Batch, row) && !yield(id, chunk.At(&chunk.Leaf.Shape, row)) {
					return
				}
			}
		}
	}
}

func defAt(chunk *rowscan.Chunk, level int) uint16 {
	if len(chunk.Def) == 0 {
		return 0
	}
	return chunk.Def[level]
}

// joinedRows puts spaces between a row's strings. As in stock Lance, even a null list is an empty document.
func (r *documentReader) joinedRows(chunk *rowscan.Chunk, yield func(uint64, []byte) bool) {
	leaf, level, slot := chunk.Leaf, 0, 0
	for _, id := range chunk.IDs {
		r.joined = r.joined[:0]
		for first := level; level == first || (level < len(chunk.Rep) && chunk.Rep[level] != leaf.MaxRep); level++ {
			def := defAt(chunk, level)
			if def == 0 {
				if len(r.joined) > 0 {
					r.joined = append(r.joined, ' ')
				}
				r.joined = append(r.joined, chunk.At(&leaf.Shape, slot)...)
			}
			if def <= leaf.VisibleDef {
				slot++
			}
		}
		if !yield(id, r.joined) {
			return
		}
	}
}

// elements yields each element of the innermost lists. A null is an empty document.
func (r *documentReader) elements(chunk *rowscan.Chunk, yield func(uint64, []byte) bool) {
	leaf, row, slot := chunk.Leaf, -1, 0
	for level, rep := range chunk.Rep {
		kept := int(leaf.MaxRep - rep)
		if clear(r.places[kept:]); kept == 0 {
			row++
		} else {
			r.places[kept-1]++
		}
		def := defAt(chunk, level)
		if def > leaf.VisibleDef {
			continue
		}
		text := chunk.At(&leaf.Shape, slot)
		if slot++; def != 0 {
			text = nil
		}
		if !yield(chunk.IDs[row], text) {
			return
		}
	}
}
