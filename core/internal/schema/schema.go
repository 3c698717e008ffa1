// Package schema turns Lance's flat list of fields into a tree with Arrow types.
package schema

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// maxDepth keeps recursion, and the 16-bit levels of nested values, in range.
const maxDepth = 100

// Schema is a table's or a file's fields.
type Schema struct {
	Roots    []*Field
	Metadata map[string][]byte
	byID     map[int32]*Field
}

// Field is a node of a Schema.
type Field struct {
	*pb.Field
	Parent   *Field
	Children []*Field
	// Kind is what the logical type says, whether or not the children fit it.
	Kind Kind

	depth int
	// arrowType is nil if the type of the field, or of one below it, is unknown.
	arrowType arrow.DataType
}

// NewField makes a field that has no children and is in no schema.
func NewField(message *pb.Field) *Field {
	field := &Field{Field: message}
	field.parseType()
	return field
}

// New builds the tree and parses its types. Only Field.Type refuses an unknown one, so it does not stop a table opening.
func New(fields []*pb.Field, metadata map[string][]byte) (*Schema, error) {
	s := &Schema{Metadata: metadata, byID: make(map[int32]*Field, len(fields))}
	for _, message := range fields {
		field := &Field{Field: message}
		if field.Id < 0 || s.byID[field.Id] != nil {
			return nil, errs.New(errs.Corrupt, "field %q has the negative or repeated id %d", field.Name, field.Id)
		}
		if field.ParentId < 0 {
			s.Roots = append(s.Roots, field)
		} else if field.Parent = s.byID[field.ParentId]; field.Parent == nil {
			return nil, errs.New(errs.Corrupt, "field %q names the unknown parent %d", field.Name, field.ParentId)
		} else {
			field.Parent.Children = append(field.Parent.Children, field)
			field.depth = field.Parent.depth + 1
		}
		if field.depth > maxDepth {
			return nil, errs.New(errs.Unsupported, "field %q is nested more than %d deep", field.Name, maxDepth)
		}
		s.byID[field.Id] = field
	}
	for _, root := range s.Roots {
		root.parseType()
	}
	return s, nil
}

// Field returns the field with an id, or nil.
func (s *Schema) Field(id int32) *Field { return s.byID[id] }

// HasSidecars reports whether data files may keep blobs in files beside them.
func (s *Schema) HasSidecars() bool {
	for _, field := range s.byID {
		if field.IsBlobV2() {
			return true
		}
	}
	return false
}

// Path is the field's dotted name, for messages.
func (f *Field) Path() string {
	if f.Parent == nil {
		return f.Name
	}
	return f.Parent.Path() + "." + f.Name
}

// Extension is the name of the field's Arrow extension type, if any.
func (f *Field) Extension() string {
	if name, ok := f.Metadata["ARROW:extension:name"]; ok {
		return string(name)
	}
	return f.LegacyExtensionName
}

// BlobV2Extension is the extension type of a version 2 blob.
const BlobV2Extension = "lance.blob.v2"

// IsBlobV2 reports a blob column of format 2.2, whose payloads may be in sidecar files.
func (f *Field) IsBlobV2() bool { return f.Extension() == BlobV2Extension }

// IsLegacyBlob reports a binary column whose payloads lie outside its pages, in the same file.
func (f *Field) IsLegacyBlob() bool {
	_, marked := f.Metadata["lance-encoding:blob"]
	return marked && !f.IsBlobV2() && len(f.Children) == 0
}

// IsStruct reports a struct, packed or not.
func (f *Field) IsStruct() bool { return f.Kind == Struct }

// IsPacked reports a struct whose children share one column.
func (f *Field) IsPacked() bool {
	return f.IsStruct() && (strings.EqualFold(string(f.Metadata["lance-encoding:packed"]), "true") ||
		strings.EqualFold(string(f.Metadata["packed"]), "true"))
}

// IsList reports a list of any length, maps included.
func (f *Field) IsList() bool { return f.Kind == List || f.Kind == Map }
