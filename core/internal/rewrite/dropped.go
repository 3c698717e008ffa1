package rewrite

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/schema"
)

// Dropped is the bytes that dropped or replaced columns hold in a data file, and in its sidecars.
type Dropped struct{ Data, Sidecars int64 }

// MeasureDropped takes a file that still holds some of the table's fields. It opens only one that also holds others.
func MeasureDropped(ctx context.Context, data SourceFile, inTable func(id int32) bool) (dropped Dropped, err error) {
	if len(data.Fields) != len(data.Columns) || !slices.ContainsFunc(data.Fields, func(id int32) bool { return !inTable(id) }) {
		return dropped, nil
	}
	unused := map[int]bool{}
	for at, column := range data.Columns {
		others, seen := unused[int(column)]
		unused[int(column)] = !inTable(data.Fields[at]) && (others || !seen)
	}
	f, err := file.OpenMetadata(ctx, data.Store, data.Path, data.Size)
	if err != nil {
		return dropped, err
	}
	defer f.Close()
	for column, isUnused := range unused {
		if isUnused {
			dropped.Data += f.ColumnBytes(column)
		}
	}
	err = dropped.addBlobs(ctx, f, unused)
	// Rows may share a payload.
	dropped.Data = min(dropped.Data, f.Size)
	return dropped, err
}

// addBlobs counts the payloads of the unused columns, which only the file's own schema knows to be blobs.
func (d *Dropped) addBlobs(ctx context.Context, f *file.File, unused map[int]bool) error {
	header, err := f.Header()
	if err != nil {
		return err
	}
	leaves := ownLeaves(header.GetSchema().GetFields())
	columns := file.ColumnFields(leaves, f.Version)
	columnOf := func(field *schema.Field) int { return slices.Index(columns, field) }
	for _, leaf := range leaves {
		if leaf.Blob == batch.NoBlob || !unused[columnOf(leaf.Field)] {
			continue
		}
		column, err := f.Column(leaf, header.Rows, columnOf)
		if err == nil {
			err = d.addPayloads(ctx, column, leaf)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ownLeaves returns none for a schema that we cannot read: a dropped column may have any type, and must not stop a plan.
func ownLeaves(fields []*pb.Field) []*batch.Leaf {
	// Stock Lance describes a version 2 blob as a struct that is marked as a blob, and gives its parts no ids.
	fields = slices.DeleteFunc(fields, func(field *pb.Field) bool { return field.Id < 0 })
	for _, field := range fields {
		if own := schema.NewField(field); own.IsStruct() && own.IsLegacyBlob() {
			field.LegacyExtensionName = schema.BlobV2Extension
		}
	}
	own, err := schema.New(fields, nil)
	if err != nil {
		return nil
	}
	leaves, _ := batch.Leaves(own.Roots)
	return leaves
}

func (d *Dropped) addPayloads(ctx context.Context, column *file.Column, leaf *batch.Leaf) (err error) {
	const largestBlob = 1 << 40
	var cursor file.Cursor
	var decoded batch.Batch
	cursor.Open(ctx, column, leaf)
	for left := column.Rows(); left > 0 && err == nil; left -= decoded.Rows {
		decoded.Reset(leaf)
		if _, err = cursor.Read(&decoded, left, verifyBytes); err != nil {
			return err
		}
		err = decoded.EachValue(func(_ int, description []byte) error {
			kind, where := splitBlob(leaf, description)
			switch size := le.Uint64(where[8:]); {
			case size > largestBlob:
				return errs.New(errs.Corrupt, "%s: corrupt file: it claims a blob of %d bytes", column.File.Name, size)
			case kind == inlineBlob:
				d.Data += int64(size)
			case kind == packedBlob, kind == dedicatedBlob:
				d.Sidecars += int64(size)
			}
			return nil
		})
	}
	return err
}
