package table

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
)

func TestStocksDeletionFiles(t *testing.T) {
	const rows = 100_000
	root := t.TempDir()
	stocktest.Run(t, `
ds = lance.write_dataset(pa.table({"id": np.arange(300_000)}), args[0], max_rows_per_file=100_000)
ds.delete("id < 100000 AND id % 999 = 0")
ds.delete("id >= 100000 AND id < 200000 AND id % 3 = 0")
ds.delete("id >= 210000 AND id < 290000")`, root)
	doomed := []func(id int) bool{
		func(id int) bool { return id%999 == 0 },
		func(id int) bool { return id%3 == 0 },
		func(id int) bool { return id >= 210_000 && id < 290_000 },
	}
	snapshot, formats := open(t, root), map[pb.DeletionFile_Format]bool{}
	for i, fragment := range snapshot.Manifest.Fragments {
		want := roaring.New()
		for offset := range rows {
			if doomed[i](i*rows + offset) {
				want.AddInt(offset)
			}
		}
		got, err := snapshot.Deletions(t.Context(), fragment, rows)
		require.NoError(t, err)
		assert.True(t, want.Equals(got), "fragment %d", i)
		formats[fragment.DeletionFile.Format] = true

		_, err = snapshot.Deletions(t.Context(), fragment, rows/2)
		assertKind(t, err, errs.Corrupt, DeletionsFolder)
		fragment.DeletionFile.DeletedRows++
		_, err = snapshot.Deletions(t.Context(), fragment, rows)
		assertKind(t, err, errs.Corrupt, "but the manifest says")
	}
	assert.Len(t, formats, 2)

	names, _ := filepath.Glob(filepath.Join(root, DeletionsFolder, "*"))
	for _, name := range names {
		require.NoError(t, os.Truncate(name, 9))
	}
	for _, fragment := range snapshot.Manifest.Fragments {
		_, err := snapshot.Deletions(t.Context(), fragment, rows)
		assertKind(t, err, errs.Corrupt, DeletionsFolder)
	}
}

func TestInlineDeletionsAreChecked(t *testing.T) {
	snapshot := &Snapshot{Manifest: &pb.Manifest{Config: map[string]string{"lance.deletions.inline_max_bytes": "20"}}}
	entry, contents, err := snapshot.NewDeletions(roaring.BitmapOf(3, 9))
	require.NoError(t, err)
	assert.Nil(t, contents)
	fragment := &pb.Fragment{Id: 7, DeletionFile: entry}
	deleted, err := snapshot.Deletions(t.Context(), fragment, 10)
	require.NoError(t, err)
	assert.Equal(t, []uint32{3, 9}, deleted.ToArray())
	_, err = snapshot.Deletions(t.Context(), fragment, 9)
	assertKind(t, err, errs.Corrupt, "the inline deletion vector of fragment 7 is corrupt")
	entry.Inline = []byte{}
	_, err = snapshot.Deletions(t.Context(), fragment, 10)
	assertKind(t, err, errs.Corrupt, "the inline deletion vector of fragment 7 is corrupt")
}

func arrowOffsets(t testing.TB, options ...ipc.Option) []byte {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{{Name: "row_id", Type: arrow.PrimitiveTypes.Uint32}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	builder.Field(0).(*array.Uint32Builder).AppendValues([]uint32{7, 1, 500}, nil)
	var file bytes.Buffer
	writer, err := ipc.NewFileWriter(&file, append(options, ipc.WithSchema(schema))...)
	require.NoError(t, err)
	require.NoError(t, writer.Write(builder.NewRecordBatch()))
	require.NoError(t, writer.Close())
	return file.Bytes()
}

const fuzzedRows = 200_000

func checkDeletions(t *testing.T, data []byte) {
	t.Helper()
	for _, decode := range []func([]byte, uint64) (*roaring.Bitmap, error){decodeArrowOffsets, decodeBitmap} {
		if deleted, err := decode(data, fuzzedRows); err == nil {
			require.Equal(t, deleted.GetCardinality(), deleted.CardinalityInRange(0, fuzzedRows))
		} else {
			require.NotRegexp(t, "runtime error|slice bounds|index out of range|nil pointer|interface conversion", err.Error())
		}
	}
}

func TestNoLengthInAnArrowFileIsTrusted(t *testing.T) {
	for _, data := range [][]byte{arrowOffsets(t), arrowOffsets(t, ipc.WithZstd())} {
		deleted, err := decodeArrowOffsets(data, 501)
		require.NoError(t, err)
		require.Equal(t, []uint32{1, 7, 500}, deleted.ToArray())
		for at := range data {
			for _, huge := range []string{"\x7f", "\xff\xff\xff\x7f"} {
				damaged := bytes.Clone(data)
				copy(damaged[at:], huge)
				checkDeletions(t, damaged)
			}
		}
	}
}

func FuzzDeletions(f *testing.F) {
	f.Add(arrowOffsets(f))
	f.Add(arrowOffsets(f, ipc.WithZstd()))
	bitmap := roaring.BitmapOf(1, 5, 70_000)
	bitmap.AddRange(140_000, 150_000)
	data, err := bitmap.ToBytes()
	require.NoError(f, err)
	f.Add(data)
	f.Fuzz(checkDeletions)
}
