package table

import (
	"bytes"
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
)

// Outline is a version whose fragments are not parsed yet, for those who read a great many versions.
type Outline struct {
	// Manifest lacks the fragments and the schema.
	Manifest *pb.Manifest
	Segments []*pb.IndexMetadata

	// section is the encoded Manifest, whose fields have been found to lie within it.
	section []byte
	// schema is the encoded Fields.
	schema [][]byte
}

const (
	schemaField    = 1
	fragmentsField = 2
)

// ParseOutline refuses a manifest with an unknown flag in either word. The outline refers to data.
func ParseOutline(data []byte) (*Outline, error) {
	section, err := lastSection(data)
	if err != nil {
		return nil, err
	}
	outline := &Outline{Manifest: new(pb.Manifest), section: section}
	var others []byte
	for len(section) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(section)
		valueSize := protowire.ConsumeFieldValue(number, kind, section[max(tagSize, 0):])
		switch {
		case tagSize < 0 || valueSize < 0 || (number == schemaField || number == fragmentsField) && kind != protowire.BytesType:
			return nil, errs.New(errs.Corrupt, "its Manifest section is corrupt")
		case number == schemaField:
			field, _ := protowire.ConsumeBytes(section[tagSize:])
			outline.schema = append(outline.schema, field)
		case number != fragmentsField:
			others = append(others, section[:tagSize+valueSize]...)
		}
		section = section[tagSize+valueSize:]
	}
	if err := proto.Unmarshal(others, outline.Manifest); err != nil {
		return nil, errs.New(errs.Corrupt, "its Manifest section is corrupt: %w", err)
	}
	head := Snapshot{Manifest: outline.Manifest, Indexes: new(pb.IndexSection)}
	err = cmp.Or(checkFlags("reader", head.Manifest.ReaderFlags), head.checkWriterFlags())
	if offset := head.Manifest.IndexSectionOffset; offset != nil && err == nil {
		err = decodeSection(data, *offset, skipUnknown, head.Indexes)
	}
	outline.Segments = head.Indexes.Segments
	return outline, err
}

// HasManagedBlobs is as for a Snapshot.
func (o *Outline) HasManagedBlobs() bool {
	return (o.Manifest.ReaderFlags|o.Manifest.WriterFlags)&flagManagedBlobs != 0
}

// HasSchemaOf says whether another outline has the same fields, byte for byte.
func (o *Outline) HasSchemaOf(other *Outline) bool {
	return slices.EqualFunc(o.schema, other.schema, bytes.Equal)
}

// Snapshot returns enough of the version to read its fragments' files. It is in the given folder of a main table.
func (o *Outline) Snapshot(main *Table, folder string) (_ *Snapshot, err error) {
	version := &Snapshot{Table: main, Manifest: &pb.Manifest{Version: o.Manifest.Version, Writer: o.Manifest.Writer, BasePaths: o.Manifest.BasePaths}}
	for _, encoded := range o.schema {
		field := new(pb.Field)
		if err := proto.Unmarshal(encoded, field); err != nil {
			return nil, errs.New(errs.Corrupt, "its schema is corrupt: %w", err)
		}
		version.Manifest.Fields = append(version.Manifest.Fields, field)
	}
	if folder != "" {
		version.Table, err = At(main.env, main.Store.Location(folder))
	}
	return version, err
}

func lastSection(data []byte) ([]byte, error) {
	if len(data) < footerSize || !bytes.HasSuffix(data, []byte(magic)) {
		return nil, errs.New(errs.Corrupt, "it is truncated or corrupt: it does not end in %s", magic)
	}
	body := data[:len(data)-footerSize]
	offset, _ := protowire.ConsumeFixed64(data[len(body):])
	size, read := protowire.ConsumeFixed32(body[min(offset, uint64(len(body))):])
	if read < 0 || uint64(size) > uint64(len(body))-offset-4 {
		return nil, errs.New(errs.Corrupt, "its Manifest section lies outside the file")
	}
	return body[offset+4:][:size], nil
}

// FragmentsBeyond parses the fragments that another outline, which may be nil, does not hold byte for byte.
// Neighbouring versions share nearly all of theirs.
func (o *Outline) FragmentsBeyond(other *Outline, visit func(*pb.Fragment) error) error {
	var known, moreKnown []byte
	if other != nil {
		known, moreKnown = cutFragment(other.section)
	}
	for encoded, rest := cutFragment(o.section); encoded != nil; encoded, rest = cutFragment(rest) {
		for id := leadingID(encoded); known != nil && leadingID(known) < id; {
			known, moreKnown = cutFragment(moreKnown)
		}
		if known != nil && bytes.Equal(known, encoded) {
			known, moreKnown = cutFragment(moreKnown)
			continue
		}
		fragment := new(pb.Fragment)
		if err := proto.Unmarshal(encoded, fragment); err != nil {
			return errs.New(errs.Corrupt, "one of its fragments is corrupt: %w", err)
		}
		if err := visit(fragment); err != nil {
			return err
		}
	}
	return nil
}

// cutFragment returns the first fragment among some checked fields, or nil, and the fields after it.
func cutFragment(fields []byte) (fragment, rest []byte) {
	for len(fields) > 0 {
		number, kind, size := protowire.ConsumeTag(fields)
		if fields = fields[size:]; number == fragmentsField {
			fragment, size = protowire.ConsumeBytes(fields)
			return fragment, fields[size:]
		}
		fields = fields[protowire.ConsumeFieldValue(number, kind, fields):]
	}
	return nil, nil
}

// leadingID is a fragment's id wherever that is written first. A wrong one costs only time.
func leadingID(fragment []byte) (id uint64) {
	const idTag = 1<<3 | byte(protowire.VarintType)
	if len(fragment) > 0 && fragment[0] == idTag {
		id, _ = protowire.ConsumeVarint(fragment[1:])
	}
	return id
}
