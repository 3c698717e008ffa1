package bitmap_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/bitmap"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/labellist"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/twintest"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

const columns = `
import struct
from lance.bitmap import Bitmap
r = np.random.default_rng(1)
def pick(values, type, n=400):
    return pa.array([*values, None], type).take(r.integers(0, len(values) + 1, n))
def lists(items):
    ends = np.minimum(np.cumsum([0, *r.integers(0, 3, len(items))]), len(items)).astype("int32")
    return pa.ListArray.from_arrays(ends, items, mask=pa.array((np.diff(ends) == 0) & (r.random(len(items)) < 0.5)))
def nested(child, version):
    return pa.StructArray.from_arrays([child], ["x"], mask=pa.array((r.random(len(child)) < 0.2) & (version != "2.0")))
def both(name, values, **more):
    make("bitmap-" + name, pa.table({"c": values}), "BITMAP", **more)
    make("labels-" + name, pa.table({"c": lists(values)}), "LABEL_LIST", **more)

def members(treemap):
    found, at = [], 4
    while at < len(treemap):
        top, size = struct.unpack_from("<II", treemap, at)
        found.append((top, treemap[at + 8 : at + 8 + size]))
        at += 8 + size
    return [(top, list(Bitmap._from_bytes(bitmap))) for top, bitmap in found]
def contents(folder):
    reader = LanceFileReader(str(folder / "bitmap_page_lookup.lance"))
    keys, sets = reader.read_all().to_table().columns
    metadata = reader.metadata().schema.metadata
    assert json.loads(metadata[b"lance:index_stats"]) == {"num_bitmaps": len(keys)}
    null_lists = metadata.get(b"lance:label_list_nulls")
    rows = [(repr(key), members(rows)) for key, rows in zip(keys.to_pylist(), sets.to_pylist())]
    return keys.type, rows, null_lists and members(reader.read_global_buffer(int(null_lists)))
`

func typeOf(c twintest.Case) *segment.Type {
	if strings.HasPrefix(filepath.Base(string(c)), "labels") {
		return &labellist.Type
	}
	return &bitmap.Type
}

// rowsOf selects a table's field. With stable ids, the table must have only been appended to and deleted from.
func rowsOf(t testing.TB, snapshot *table.Snapshot, id int32) *rowscan.Rows {
	fields, err := schema.New(snapshot.Manifest.Fields, nil)
	require.NoError(t, err)
	var fragments []rowscan.Fragment
	var next uint64
	for _, fragment := range snapshot.Manifest.Fragments {
		data, source := fragment.Files[0], &scan.Source{Rows: fragment.PhysicalRows}
		source.Files = []scan.SourceFile{{Store: snapshot.Table.Store, Path: table.DataPath(data.Path), Fields: data.Fields, Columns: data.Columns}}
		source.Deleted, err = snapshot.Deletions(t.Context(), fragment, source.Rows)
		require.NoError(t, err)
		var ids []uint64
		for ; snapshot.HasStableRowIDs() && len(ids) < int(source.Rows); next++ {
			ids = append(ids, next)
		}
		fragments = append(fragments, rowscan.Fragment{
			ID: uint32(fragment.Id), Rows: source.Rows,
			Load: func(context.Context) (*scan.Source, []uint64, error) { return source, ids, nil },
		})
	}
	rows, err := rowscan.NewRows(fields.Field(id), fragments)
	require.NoError(t, err)
	return rows
}

func build(t *testing.T, c twintest.Case, memoryBytes int64) error {
	old := c.Open(t, "old")
	var field int32
	if strings.Contains(filepath.Base(string(c)), "nested") {
		field = 1
	}
	rows, kind := rowsOf(t, old, field), typeOf(c)
	require.NoError(t, kind.CheckField(rows.Field), c)
	to, small := c.Output(t)
	written, err := kind.Build(t.Context(), &segment.Build{Readers: twintest.Readers, Budget: small, MemoryBytes: memoryBytes, StableIDs: old.HasStableRowIDs(), Rows: rows, To: to})
	require.Equal(t, c.Segment(t).Version, written.Version)
	return err
}

func TestBuildWritesWhatStockDoes(t *testing.T) {
	root := t.TempDir()
	twintest.Run(t, root, columns+`
floats = [0.0, -0.0, float("nan"), -float("nan"), float("inf"), -1.5]
texts = ["", "a", "long common prefix 2", "long common prefix 1", "é", "x" * 300]
scalars = {
    "int8": pick([-128, 0, 127], pa.int8()), "uint64": pick([0, 2**64 - 1, 5], pa.uint64()),
    "bool": pick([True, False], pa.bool_()), "double": pick(floats, pa.float64()),
    "half": pick(floats, pa.float32()).cast(pa.float16()), "string": pick(texts, pa.string()),
    "large": pick(texts, pa.large_binary()), "fixed": pick([b"abc", b"\xff\0\0"], pa.binary(3)),
    "decimal": pick([-(10**39), -1, 0, 1, 10**39], pa.decimal256(45, 0)),
    "time": pick([-5, 7], pa.timestamp("ms", "UTC")), "nulls": pick([], pa.string()),
}
for version in "2.0", "2.1", "2.2":
    more = {"compact": False, "delete": "id % 7 = 0", "data_storage_version": version}
    for name in scalars if version == "2.2" else ["string", "bool", "nulls"]:
        both(name + version, scalars[name], **more)
    make("bitmap-nested" + version, pa.table({"c": nested(scalars["string"], version)}), "BITMAP", "c.x", **more)
    make("labels-nested" + version, pa.table({"c": nested(lists(scalars["int8"]), version)}), "LABEL_LIST", "c.x", **more)
    make("labels-dictionary" + version, pa.table({"c": lists(scalars["string"].dictionary_encode())}), "LABEL_LIST", **more)
    make("labels-null" + version, pa.table({"c": lists(pa.nulls(40))}), "LABEL_LIST", **more)
both("json", pa.array(["{}", "[1]", None, "{}"] * 9, pa.json_()), compact=False)
both("stable", pick(texts[:3], pa.string(), 150_000), compact=False, delete="id % 7 = 0", enable_stable_row_ids=True)
make("bitmap-sparse", pa.table({"c": pick(range(14), pa.int8(), 300_000)}), "BITMAP", compact=False)
both("sorted", pa.array(np.arange(150_000) // 40_000), compact=False)
both("distinct", pick(range(-5000, 5000), pa.int32(), 20_000), compact=False)
`)
	for i, c := range twintest.Cases(t, root) {
		memoryBytes := int64(i%2) * 64 << 20
		if strings.HasSuffix(string(c), "distinct") {
			memoryBytes = 100 << 10
		}
		require.NoError(t, build(t, c, memoryBytes), c)
	}
	twintest.Run(t, root, columns+`
for case in cases():
    assert contents(case / "ours") == contents(stock_segment(case)), case
for name, value in ("string2.0", "'a'"), ("string2.2", "''"), ("stable", "'a'"), ("sorted", 2):
    assert_answers(with_ours(root / f"bitmap-{name}"), f"c = {value}", f"c > {value}", "c IS NULL")
    assert_answers(with_ours(root / f"labels-{name}"), f"array_has(c, {value})", f"NOT array_has_any(c, [{value}])")
`)
}

// Updates leave stable row ids in any order.
func TestBuildSortsRowIDs(t *testing.T) {
	root := t.TempDir()
	twintest.Run(t, root, `make("case", pa.table({"c": [i % 3 for i in range(4000)]}), "BITMAP", compact=False)`)
	c := twintest.Cases(t, root)[0]
	rows, next := rowsOf(t, c.Open(t, "old"), 0), uint64(0)
	for i, fragment := range rows.Fragments {
		source, ids, err := fragment.Load(t.Context())
		require.NoError(t, err)
		for range fragment.Rows {
			ids, next = append(ids, next*7919%200_003), next+1
		}
		rows.Fragments[i].Load = func(context.Context) (*scan.Source, []uint64, error) { return source, ids, nil }
	}
	to, small := c.Output(t)
	require.NoError(t, bitmap.Build(t.Context(), &segment.Build{Readers: twintest.Readers, Budget: small, Rows: rows, To: to}, 1))
	twintest.Run(t, root, columns+`
want = [(str(key), [(0, sorted(i * 7919 % 200_003 for i in range(key, 4000, 3)))]) for key in range(3)]
assert contents(root / "case" / "ours")[1] == want`)
}

func TestSpillingLeavesNoFileAndReportsFailure(t *testing.T) {
	root, spills := t.TempDir(), t.TempDir()
	twintest.Run(t, root, `
for name in "works", "fails":
    make(name, pa.table({"c": range(100)}), "BITMAP", compact=False)`)
	t.Setenv("TMPDIR", spills)
	require.NoError(t, build(t, twintest.Case(filepath.Join(root, "works")), 0))
	require.NoError(t, os.Remove(spills), "the folder must be empty")
	require.ErrorContains(t, build(t, twintest.Case(filepath.Join(root, "fails")), 0), "temporary file")
}

func TestRemapWritesWhatStockDoes(t *testing.T) {
	root := t.TempDir()
	twintest.Run(t, root, columns+`
rare = pa.concat_arrays([pa.array(["only in row 0"]), pick([str(i) for i in range(900)], pa.string(), 9999)])
for version in "2.0", "2.1", "2.2":
    both("rare" + version, rare, delete="id % 3 = 0", data_storage_version=version)
    make("labels-dictionary" + version, pa.table({"c": lists(rare.dictionary_encode())}), "LABEL_LIST", delete="id < 900",
         data_storage_version=version)
both("dense", pick(["7", "8"], pa.string(), 300_000))
`)
	for _, c := range twintest.Cases(t, root) {
		require.NoError(t, c.Remap(t, typeOf(c), c.Addresses(t)), c)
	}
	twintest.Run(t, root, columns+`
for case in cases():
    type, rows, null_lists = contents(stock_segment(case))
    assert contents(case / "ours") == (type, [row for row in rows if row[1]], null_lists), case
    if case.name.startswith("bitmap"):
        assert_answers(with_ours(case), "c = '7'", "c IS NULL", "c = 'only in row 0'", "c < '3'")
    elif "dictionary" not in case.name:
        assert_answers(with_ours(case), "array_has(c, '7')", "NOT array_has(c, '8')")
`)
}

func TestRemapMayLeaveNothing(t *testing.T) {
	root := t.TempDir()
	want := twintest.Run(t, root, `print(json.dumps(make("nothing", pa.table({"c": [[1, None], None, [], [2]]}), "LABEL_LIST")))`)
	twintest.Cases(t, root)[0].RequireDescription(t, &labellist.Type, want)
	twintest.RemapAll(t, root, &labellist.Type)
	twintest.Run(t, root, columns+`
assert contents(root / "nothing" / "ours") == (pa.int64(), [], [])
assert with_ours(root / "nothing").count_rows("array_has(c, 1)") == 0`)
}

func TestUnknownAndDamagedSegmentsAreRefused(t *testing.T) {
	root := t.TempDir()
	want := twintest.Run(t, root, `
from lance.file import LanceFileWriter
for name, change in {
    "column": lambda t: t.append_column("more", t["keys"]),
    "key": lambda t: t.replace_schema_metadata({"more": "1"}),
    "cut": lambda t: t.set_column(1, "bitmaps", pa.array([b[:-1] for b in t["bitmaps"].to_pylist()])),
    "null": lambda t: t.set_column(1, "bitmaps", pa.nulls(len(t), pa.binary())),
    "file": lambda t: t,
}.items():
    described = make(name, pa.table({"c": [1, 2, None, 1]}), "BITMAP")
    [path] = (root / name / "old").glob("_indices/*/*")
    changed = change(read(path).replace_schema_metadata(None))
    with LanceFileWriter(str(path), changed.schema) as writer:
        writer.write_batch(changed)
path.with_name("more.lance").touch()
print(json.dumps(described))`)
	for name, kind := range map[string]errs.Kind{
		"column": errs.Unsupported, "key": errs.Unsupported, "file": errs.Unsupported, "cut": errs.Corrupt, "null": errs.Corrupt,
	} {
		c := twintest.Case(filepath.Join(root, name))
		c.RequireDescription(t, &bitmap.Type, want)
		err := c.Remap(t, &bitmap.Type, c.Addresses(t))
		require.Equal(t, kind, errs.KindOf(err), "%s: %v", name, err)
		if kind == errs.Unsupported {
			require.ErrorContains(t, err, `"more`)
		}
	}
	require.ErrorContains(t, bitmap.Type.CheckRemap(t.Context(), &segment.Segment{Version: 2}), "index version 2")
}

func TestUnsuitableFieldsAreRefused(t *testing.T) {
	list := func(children ...indexfile.Column) indexfile.Column {
		return indexfile.Column{Name: "c", Type: "list", Children: children}
	}
	number := indexfile.Column{Name: "item", Type: "int32"}
	for _, column := range []indexfile.Column{
		{Name: "c", Type: "null"}, {Name: "c", Type: "fixed_size_list:float:2"},
		list(list(number)), list(indexfile.Column{Name: "item", Type: "struct", Children: []indexfile.Column{number}}),
	} {
		leaves, err := indexfile.Leaves(column)
		require.NoError(t, err)
		for _, field := range leaves[0].Path {
			require.Equal(t, errs.Invalid, errs.KindOf(bitmap.Type.CheckField(field)), field.Path())
			require.Equal(t, errs.Invalid, errs.KindOf(labellist.Type.CheckField(field)), field.Path())
		}
	}
}
