package table

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// decodeArrowOffsets reads an Arrow IPC file with one column of row offsets, which must be below rows.
func decodeArrowOffsets(data []byte, rows uint64) (_ *roaring.Bitmap, err error) {
	defer recoverParser(&err)
	data = data[:len(data):len(data)]
	if err := checkArrowLists(data); err != nil {
		return nil, err
	}
	const padding = 1024
	reader, err := ipc.NewMappedFileReader(data, ipc.WithAllocator(cappedAllocator(4*rows+padding)))
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	deleted := roaring.New()
	for i := range reader.NumRecords() {
		batch, err := reader.RecordBatch(i)
		if err != nil {
			return nil, err
		}
		column, isOffsets := batch.Column(0).(*array.Uint32)
		if !isOffsets || column.NullN() != 0 {
			return nil, errors.New("its column is not of uint32 without nulls")
		}
		deleted.AddMany(column.Uint32Values())
	}
	if !deleted.IsEmpty() && uint64(deleted.Maximum()) >= rows {
		return nil, fmt.Errorf("it deletes row %d of %d", deleted.Maximum(), rows)
	}
	return deleted, nil
}

// cappedAllocator keeps a corrupt length from exhausting memory, which no process survives.
type cappedAllocator uint64

func (c cappedAllocator) Allocate(size int) []byte { return c.Reallocate(size, nil) }

func (c cappedAllocator) Reallocate(size int, old []byte) []byte {
	if uint64(size) > uint64(c) {
		panic(oversized(size))
	}
	return memory.NewGoAllocator().Reallocate(size, old)
}

func (cappedAllocator) Free([]byte) {}

type oversized int

func (size oversized) Error() string {
	return fmt.Sprintf("a buffer of %d bytes is too large for the fragment", int(size))
}

// Positions in the vtables of Arrow's flatbuffers.
const (
	footerSchema       = 6
	footerDictionaries = 8
	footerBatches      = 10
	schemaFields       = 6
	schemaMetadata     = 8
	fieldChildren      = 14
	fieldMetadata      = 16
	messageMetadata    = 12

	arrowBlockSize = 24
)

// checkArrowLists bounds the lists that the Arrow library allocates by their stated length, past any allocator.
// It panics on an offset outside the file.
func checkArrowLists(data []byte) error {
	end := len(data) - len(ipc.Magic) - 4
	if end < 0 || string(data[end+4:]) != string(ipc.Magic) {
		return errors.New("it is truncated, or no Arrow file")
	}
	footer := flatRoot(data[end-int(binary.LittleEndian.Uint32(data[end:])) : end])
	schema := footer.table(footer.slot(footerSchema) + footer.Pos)
	if schema.length(schemaFields) != 1 || footer.length(footerDictionaries) != 0 {
		return errors.New("it does not hold one plain column")
	}
	field := schema.table(schema.Vector(schema.slot(schemaFields)))
	longest := max(schema.length(schemaMetadata), field.length(fieldMetadata))
	for i := range footer.length(footerBatches) {
		block := footer.Vector(footer.slot(footerBatches)) + flatbuffers.UOffsetT(i*arrowBlockSize)
		message := data[footer.GetInt64(block):]
		if binary.LittleEndian.Uint32(message) == 0xFFFFFFFF {
			message = message[4:]
		}
		longest = max(longest, flatRoot(message[4:]).length(messageMetadata))
	}
	if longest > len(data) || field.length(fieldChildren) != 0 {
		return errors.New("a list in it is too long")
	}
	return nil
}

type flatTable struct{ *flatbuffers.Table }

func flatRoot(data []byte) flatTable { return flatTable{&flatbuffers.Table{Bytes: data}}.table(0) }

func (t flatTable) table(reference flatbuffers.UOffsetT) flatTable {
	return flatTable{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(reference)}}
}

func (t flatTable) slot(position flatbuffers.VOffsetT) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(position))
}

func (t flatTable) length(position flatbuffers.VOffsetT) int {
	if slot := t.slot(position); slot != 0 {
		return t.VectorLen(slot)
	}
	return 0
}
