package compact

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// flipping damages each "needle" that is written to it.
type flipping struct {
	store.Store
	store.Writer
}

func (f flipping) Create(ctx context.Context, path string, sizeHint int64) (_ store.Writer, err error) {
	f.Writer, err = f.Store.Create(ctx, path, sizeHint)
	return f, err
}

func (f flipping) WritePart(part store.Part, data []byte) error {
	return f.Writer.WritePart(part, bytes.ReplaceAll(data, []byte("needle"), []byte("neEdle")))
}

func TestVerifyCatchesAFlippedByte(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
def blobs(size):
    return lance.blob_array([b"x" * size + (b"needle" if i == 5 else b"") for i in range(6)])
for name, field, values, version in [
    ("text", pa.field("c", pa.string()), pa.array([*"abcde", "needle"]), "2.2"),
    ("legacy", pa.field("c", pa.large_binary(), metadata={"lance-encoding:blob": "true"}), [b"x"] * 5 + [b"needle"], "2.1"),
    ("inline", lance.blob_field("c"), blobs(10), "2.2"),
    ("packed", lance.blob_field("c"), blobs(300_000), "2.2"),
    ("dedicated", lance.blob_field("c"), lance.blob_array([b"x"] * 5 + [b"x" * 5_000_000 + b"needle"]), "2.2"),
]:
    data = pa.table([range(6), values], schema=pa.schema([("id", pa.int64()), field]))
    lance.write_dataset(data, f"{root}/{name}", max_rows_per_file=3, data_storage_version=version).delete("id IN (0, 3)")`)
	env := table.Environment{WriterVersion: "0.0.0", OpenStore: func(root string) store.Store { return flipping{Store: store.NewLocal(root)} }}
	for _, name := range []string{"text", "legacy", "inline", "packed", "dedicated"} {
		uri := root + "/" + name
		snapshot, err := table.Open(t.Context(), env, uri, 0, "")
		require.NoError(t, err)
		before := files(t, uri)
		_, _, err = Compact(t.Context(), snapshot, options(t, "verify=true"), nil)
		source := filepath.Join(uri, table.DataPath(snapshot.Manifest.Fragments[1].Files[0].Path))
		assertKind(t, err, errs.Corrupt, `column "c" differs between row 2 of `+source+" and its copy, row 3 of ")
		assert.Equal(t, before, files(t, uri), name)
		_, _, err = Compact(t.Context(), snapshot, new(Options), nil)
		assert.NoError(t, err, "without the option, nothing notices")
	}
}

// Once the output is written, the last source turns into a twin that differs in its last row only.
func TestVerifyTellsCloseValuesApart(t *testing.T) {
	root := t.TempDir()
	names := stock(t, root, `
number, text = pa.int32(), pa.string()
for name, (kind, usual, twin) in {
    "null": (number, 0, None),
    "zero": (pa.float64(), 0.0, -0.0),
    "flag": (pa.bool_(), False, True),
    "empty": (text, "", None),
    "category": (pa.dictionary(pa.int8(), text), "a", "b"),
    "list": (pa.list_(number), [], None),
    "longer": (pa.list_(number), [1], [1, 1]),
    "nesting": (pa.list_(pa.list_(number)), [[1, 1], [1]], [[1], [1, 1]]),
    "cut": (pa.list_(text), ["ab", "c"], ["a", "bc"]),
    "struct": (pa.struct([("a", number)]), {"a": None}, None),
    "item": (pa.list_(number, 2), [1, 0], [1, None]),
    "beside_null_item": (pa.list_(number, 2), [1, None], [2, None]),
    "map": (pa.map_(text, number), [("k", 1)], [("k", None)]),
    "structs": (pa.list_(pa.struct([("a", number)]), 2), [{"a": 1}, {"a": 1}], [{"a": 1}, {"a": 2}]),
}.items():
    values = [usual] * 3000
    lance.write_dataset(pa.table({"c": pa.array(values * 2, kind)}), f"{root}/{name}", max_rows_per_file=3000)
    lance.write_dataset(pa.table({"c": pa.array(values[1:] + [twin], kind)}), f"{root}/{name}.twin")
    print(name)`)
	for name := range strings.FieldsSeq(names) {
		uri, source := root+"/"+name, ""
		twin := filepath.Join(uri+".twin", table.DataPath(open(t, uri+".twin").Manifest.Fragments[0].Files[0].Path))
		snapshot, err := openWith(t, uri, func(op faulty.Op) error {
			if op.Method == "Commit" {
				return os.Rename(twin, source)
			}
			return nil
		}, nil)
		require.NoError(t, err)
		last := snapshot.Manifest.Fragments[1].Files[0]
		last.Size, source = 0, filepath.Join(uri, table.DataPath(last.Path))
		_, _, err = Compact(t.Context(), snapshot, options(t, "verify=true"), nil)
		assertKind(t, err, errs.Corrupt, "differs between row 2999 of "+source+" and its copy, row 5999 of ")
	}
}
