package file_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/file"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
)

// One small file for each layout and coding, in each format.
const writeSamples = `
from lance.file import LanceFileWriter
n = 150
holes = lambda values: pa.array([None if i % 7 == 3 else v for i, v in enumerate(values)])
hint = lambda **keys: {"lance-encoding:" + key.replace("_", "-"): value for key, value in keys.items()}
pair = pa.array([{"a": i, "b": 0.5} for i in range(n)])
samples = [
    (pa.array(np.arange(1100, dtype="int32") % 9), None),
    (holes([i // 50 - 1 for i in range(n)]), None),
    (holes([i % 3 == 0 for i in range(n)]), None),
    (holes([f"text {i}" for i in range(n)]), None),
    (holes([f"text {i}" for i in range(n)]), hint(compression="lz4")),
    (holes([f"the text of row {i} " * 15 for i in range(n)]), None),
    (holes([f"kind {i % 3}" for i in range(n)]), None),
    (holes([f"kind {i % 3}" for i in range(n)]).dictionary_encode(), None),
    (holes(["same"] * n), None),
    (pa.array(np.arange(1100, dtype="float32")), hint(compression="zstd", bss="on")),
    (pa.array([[1, None, 3], None] * 5, pa.list_(pa.int8(), 3)), None),
    (pa.array([[[0.5] * 64], [], None] * 2, pa.list_(pa.list_(pa.float32(), 64))), None),
    (holes([[[f"{i}"] * (i % 3), None] for i in range(n)]), None),
    (holes([["wide " * 60] * (i % 3) for i in range(9)]), None),
    (pa.array([[], None], pa.list_(pa.int8())), None),
    (pair, hint(packed="true")),
    (pa.array([{"a": i, "b": "x" * i} for i in range(9)]), hint(packed="true")),
    (pa.array([b"blob", None, b""], pa.large_binary()), hint(blob="true")),
]
for version in ["2.0", "2.1", "2.2"]:
    for i, (values, metadata) in enumerate(samples):
        if (i == 16 and version != "2.2") or (i == 17 and version == "2.2"):
            continue
        table = pa.table([values], schema=pa.schema([pa.field("value", values.type, metadata=metadata)]))
        with LanceFileWriter(f"{args[0]}/{version}-{i}", version=version) as writer:
            writer.write_batch(table)
`

func samples(t testing.TB) (files [][]byte) {
	folder := t.TempDir()
	stocktest.Run(t, writeSamples, folder)
	names, err := filepath.Glob(filepath.Join(folder, "*"))
	require.NoError(t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		files = append(files, data)
	}
	return files
}

// oneFile is a store with the same file at every path, which throws away what is written.
type oneFile struct {
	store.Store
	data []byte
}

type heldFile struct{ *bytes.Reader }

type discardedFile struct{}

func (oneFile) Location(path string) string { return path }
func (o oneFile) Open(context.Context, string) (store.Reader, error) {
	return heldFile{bytes.NewReader(o.data)}, nil
}
func (oneFile) Create(context.Context, string, int64) (store.Writer, error) {
	return discardedFile{}, nil
}
func (heldFile) Close() error                            { return nil }
func (discardedFile) WritePart(store.Part, []byte) error { return nil }
func (discardedFile) Commit(int64) error                 { return nil }
func (discardedFile) Abort()                             {}

// mostRows stands in for the manifest, which bounds the rows that a file may claim.
const mostRows = 10_000

// rewriteAll decodes, encodes, copies and splices all that a file holds.
func rewriteAll(ctx context.Context, data []byte) error {
	files := oneFile{data: data}
	f, err := file.Open(ctx, files, "in", 0)
	if err != nil {
		return err
	}
	defer f.Close()
	header, err := f.Header()
	if err != nil {
		return err
	}
	fields, err := schema.New(header.GetSchema().GetFields(), nil)
	if err != nil {
		return err
	}
	leaves, err := batch.Leaves(fields.Roots)
	if err != nil {
		return err
	}
	sink, err := file.NewSink(ctx, files, "out", 0, blocks)
	if err != nil {
		return err
	}
	defer sink.Abort()
	writer, columnOf := file.NewWriter(sink, f.Version, leaves), map[*schema.Field]int{}
	for i, field := range file.ColumnFields(leaves, f.Version) {
		columnOf[field] = i
	}
	for _, leaf := range leaves {
		column, err := f.Column(leaf, min(header.Rows, mostRows), func(field *schema.Field) int { return columnOf[field] })
		if err == nil && leaf.Width*leaf.Fanout < 1<<12 {
			err = rewriteColumn(ctx, column, leaf, writer.NewPageWriter(leaf))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// blocks stay mapped, since mapping them takes longer than a small file does.
var blocks = budget.New(1, budget.MinLimit).Blocks

func init() { blocks.Join() }

func rewriteColumn(ctx context.Context, column *file.Column, leaf *batch.Leaf, out *file.PageWriter) error {
	var cursor file.Cursor
	var encoder file.Encoder
	var decoded batch.Batch
	copyable, err := column.CanCopyTo(leaf, column.File.Version)
	for i := 0; copyable && err == nil && i < len(column.Pages); i++ {
		page := &column.Pages[i]
		if err = out.Copy(&cursor, page); err == nil && page.Splices {
			err = out.Splice(&cursor, &encoder, []file.PageRows{{Page: page, Ranges: func(yield func(int, int) bool) { yield(page.Rows/2, page.Rows) }}})
		}
	}
	cursor.Open(ctx, column, leaf)
	for _, from := range []int{column.Rows() / 2, 0} {
		decoded.Reset(leaf)
		if err == nil {
			err = cursor.Seek(from)
		}
		if err == nil {
			err = cursor.ReadAll(&decoded, column.Rows()-from)
		}
		if err == nil {
			err = out.Write(&encoder, &decoded)
		}
	}
	return err
}

func requireNamedFailure(t require.TestingT, err error) {
	if err != nil {
		require.Contains(t, []errs.Kind{errs.Corrupt, errs.Unsupported, errs.Refused}, errs.KindOf(err), "%v", err)
	}
}

// FuzzFile covers the footer, the column metadata and every page decoder.
func FuzzFile(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { requireNamedFailure(t, rewriteAll(t.Context(), data)) })
}

func TestDamageIsAnErrorAndNeverAPanic(t *testing.T) {
	refused := 0
	for _, data := range samples(t) {
		require.NoError(t, rewriteAll(t.Context(), data))
		// Metadata is at the end, and headers at the start of a page.
		for at := range data {
			for _, flip := range []byte{0x01, 0x80, 0xff} {
				if at > 200 && at < len(data)-400 && at%29 != 0 {
					continue
				}
				data[at] ^= flip
				err := rewriteAll(t.Context(), data)
				data[at] ^= flip
				requireNamedFailure(t, err)
				if err != nil {
					refused++
				}
			}
		}
	}
	require.Greater(t, refused, 10_000)
}
