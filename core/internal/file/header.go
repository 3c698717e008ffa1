package file

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// GlobalBuffers counts the file's global buffers. The first is its header.
func (f *File) GlobalBuffers() int { return len(f.globals) }

// GlobalBuffer returns one global buffer, which must not be changed.
func (f *File) GlobalBuffer(index int) ([]byte, error) {
	if index < 0 || index >= len(f.globals) {
		return nil, f.named(pages.Corrupt("it has no global buffer %d", index))
	}
	data, err := f.readMetadata(f.globals[index])
	return data, f.named(err)
}

// Header returns the file's schema and row count.
func (f *File) Header() (*pb.FileHeader, error) {
	data, err := f.GlobalBuffer(0)
	if err != nil {
		return nil, err
	}
	header := &pb.FileHeader{}
	if err := proto.Unmarshal(data, header); err != nil {
		return nil, f.named(pages.Corrupt("its header does not parse: %v", err))
	}
	return header, nil
}

func (f *File) readHints() (map[int32]string, error) {
	data, err := f.GlobalBuffer(0)
	if err != nil || !bytes.Contains(data, []byte(batch.HintPrefix)) {
		return nil, err
	}
	header, err := f.Header()
	found := map[int32]string{}
	for _, field := range header.GetSchema().GetFields() {
		if fingerprint := batch.HintFingerprint(field.Metadata); fingerprint != "" {
			found[field.Id] = fingerprint
		}
	}
	return found, err
}

// IsPackedStruct reports whether the file stores a field as a packed struct.
func (f *File) IsPackedStruct(id int32) bool {
	header, _ := f.Header()
	return slices.ContainsFunc(header.GetSchema().GetFields(), func(field *pb.Field) bool {
		return field.Id == id && schema.NewField(field).IsPacked()
	})
}

// storedFields lists fields as a file's header has them: a version 2 blob appears as its description.
func storedFields(list []*pb.Field, fields []*schema.Field) []*pb.Field {
	for _, field := range fields {
		if !field.IsBlobV2() {
			list = storedFields(append(list, field.Field), field.Children)
			continue
		}
		list = append(list, &pb.Field{
			Name: field.Name, Id: field.Id, ParentId: field.ParentId, LogicalType: "struct", Nullable: field.Nullable,
			Metadata: map[string][]byte{batch.HintPrefix + "blob": []byte("true"), batch.HintPrefix + "packed": []byte("true")},
		})
		for _, child := range [][2]string{
			{"kind", "uint8"}, {"position", "uint64"}, {"size", "uint64"}, {"blob_id", "uint32"}, {"blob_uri", "string"},
		} {
			list = append(list, &pb.Field{Name: child[0], Id: -1, ParentId: -1, LogicalType: child[1]})
		}
	}
	return list
}
