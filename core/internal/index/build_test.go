package index_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func TestNamesAndPathsAreStocks(t *testing.T) {
	root := t.TempDir()
	specs := [][2]string{{"N", "ZONEMAP"}, {"n", "BITMAP"}, {"n", "BITMAP"}, {"s.`a.b`", "BTREE"}, {"`s`.c", "BTREE"}, {"s.`x``y`", "BTREE"}}
	encoded, err := json.Marshal(specs)
	require.NoError(t, err)
	stock(t, root, `
for name in ["ours", "theirs"]:
    ds = lance.write_dataset(pa.table({"n": [1], "s": [{"a.b": 1, "C": 2, "x\x60y": 3}]}), f"{root}/{name}")
for column, kind in json.loads(args[1]):
    ds.create_scalar_index(column, kind)`, string(encoded))
	for _, spec := range specs {
		_, err := job(t, root+"/ours").Create(t.Context(), index.Spec{Column: spec[0], IndexType: spec[1]})
		require.NoError(t, err, spec)
	}
	assert.Equal(t, []string{"s.`x``y`"}, describe(t, root+"/ours")["s.x`y_idx"].FieldNames)
	stock(t, root, `
ours, theirs = ([(d.name, d.index_type, d.field_names, len(d.segments)) for d in load(name).describe_indices()] for name in ["ours", "theirs"])
assert ours == theirs, (ours, theirs)`)
}

func TestBadRequestsChangeNothing(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `segments(write("t"), [0, 1])`)
	taken := describe(t, uri)["ix"].Segments[0].UUID
	first, second, third := build(t, uri, 0), build(t, uri, 0, 2), build(t, uri, 3)
	bitmap, err := job(t, uri).Build(t.Context(), index.Spec{Column: "n", IndexType: "BITMAP", FragmentIDs: []uint32{2}})
	require.NoError(t, err)
	before := files(t, uri)
	for text, c := range map[string]struct {
		spec index.Spec
		kind errs.Kind
	}{
		`"nope" was not found`:  {index.Spec{Column: "nope", IndexType: "BTREE"}, errs.NoColumn},
		`"text"`:                {index.Spec{Column: "text", IndexType: "LABEL_LIST"}, errs.ColumnType},
		"LABEL_LIST, ZONEMAP":   {index.Spec{Column: "n", IndexType: "HASH"}, errs.IndexType},
		"different fields":      {index.Spec{Column: "id", IndexType: "BTREE", Name: "ix"}, errs.Exists},
		"or replace it":         {index.Spec{Column: "n", IndexType: "BTREE", Name: "ix", Replace: new(false)}, errs.Exists},
		"reserved":              {index.Spec{Column: "n", IndexType: "BTREE", Name: table.ReuseIndex}, errs.Invalid},
		"UTF-8":                 {index.Spec{Column: "n", IndexType: "BTREE", Name: "\xff"}, errs.Invalid},
		"distributed":           {index.Spec{Column: "n", IndexType: "BTREE", FragmentIDs: []uint32{0}}, errs.Invalid},
		"not a segment's uuid":  {index.Spec{Column: "n", IndexType: "BTREE", UUID: "../x"}, errs.Invalid},
		taken + " already exis": {index.Spec{Column: "n", IndexType: "BTREE", UUID: taken}, errs.Exists},
	} {
		_, err := job(t, uri).Create(t.Context(), c.spec)
		assertKind(t, err, c.kind, text)
	}
	_, err = job(t, uri).Build(t.Context(), index.Spec{Column: "n", IndexType: "BTREE", FragmentIDs: []uint32{9}})
	assertKind(t, err, errs.Invalid, "no fragment with id 9")
	_, err = index.Drop(t.Context(), open(t, uri), "nope")
	assertKind(t, err, errs.NoIndex, `"nope"`)

	swept, future := third, third
	swept.UUID, future.DatasetVersion = "12345678-1234-1234-1234-123456789012", 50
	for text, segments := range map[string][]index.Segment{
		"at least one": {}, "overlapping": {first, second}, "only part": {first}, "mix the types": {third, bitmap},
		"cannot change from type": {bitmap}, "another table": {future},
	} {
		assertKind(t, commit(t, uri, "ix", segments...), errs.Invalid, text)
	}
	assertKind(t, commit(t, uri, "ix", swept), errs.Conflict, "missing")
	_, err = job(t, uri).Commit(t.Context(), "other", "id", []index.Segment{third})
	assertKind(t, err, errs.Invalid, "built for field 1")
	assert.Equal(t, before, files(t, uri))
}

func TestASegmentThatWasOvertakenServesNoStaleRow(t *testing.T) {
	root := t.TempDir()
	races := map[string]struct{ Write, want string }{
		"delete":     {`ds.delete("id < 100 OR id = 150")`, "[0]#1 [1 2]#2"},
		"update":     {`ds.update({"n": "99"}, "id = 150")`, "[0]#1 [1 2]#2"},
		"in_place":   {`set_in_place(ds, 150)`, "[0]#1 [2]#2"},
		"other":      {`ds.add_columns({"more": "id + 1"})`, "[0]#1 [1 2]#2"},
		"compaction": {`ds.optimize.compact_files(excluded_fragment_ids=[2, 3])`, "[4]#1 [2]#2"},
		"joined":     {`ds.optimize.compact_files()`, "[4]#1"},
		"deferred": {
			`ds.create_scalar_index("id", "BTREE"); set_in_place(ds, 250); ds.optimize.optimize_indices()
ds.delete("id % 4 = 1"); ds.optimize.compact_files(defer_index_remap=True, excluded_fragment_ids=[0, 1, 3])`,
			"[0]#1 [1 4]#2",
		},
		"drop":      {`ds.drop_columns(["n"])`, "was dropped"},
		"retype":    {`ds.alter_columns({"path": "n", "data_type": pa.int32()})`, "changed its type"},
		"overwrite": {`write("overwrite", mode="overwrite")`, "overwrote"},
	}
	stock(t, root, `write("t")`)
	segments, handles := []index.Segment{build(t, root+"/t", 0), build(t, root+"/t", 1, 2)}, map[string]*table.Snapshot{}
	for name := range races {
		handles[name] = open(t, copyTable(t, root+"/t", root+"/"+name))
	}
	encoded, err := json.Marshal(races)
	require.NoError(t, err)
	stock(t, root, `
for name, race in json.loads(args[1]).items():
    ds = load(name)
    exec(race["Write"])`, string(encoded))
	var landed []string
	for name, race := range races {
		_, err := jobOn(handles[name]).Commit(t.Context(), "ix", "n", segments)
		if !strings.HasPrefix(race.want, "[") {
			assertKind(t, err, errs.Conflict, race.want)
		} else if assert.NoError(t, err, name) {
			assert.Equal(t, race.want, layout(t, root+"/"+name, "ix"), name)
			landed = append(landed, name)
		}
	}
	stock(t, root, `for name in args[1:]: unindexed(name)`, landed...)
}

func TestOptimizeAndMerge(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `import dataclasses
ds = write("t", rows=500)
later = dataclasses.replace(ds.create_index_uncommitted("text", "BITMAP", name="later", fragment_ids=[0]), index_version=99)
lance.LanceDataset.commit(ds.uri, lance.LanceOperation.CreateIndex([later], []), read_version=ds.version).insert(data(500, 600))`)
	merged, err := job(t, uri).Merge(t.Context(), []index.Segment{build(t, uri, 0), build(t, uri, 1)})
	require.NoError(t, err)
	require.NoError(t, commit(t, uri, "ix", merged, build(t, uri, 2), build(t, uri, 3)))
	_, err = job(t, uri).Create(t.Context(), index.Spec{Column: "id", IndexType: "BITMAP", Train: new(false)})
	require.NoError(t, err)
	assert.Equal(t, "[]#1", layout(t, uri, "id_idx"))
	separate := copyTable(t, uri, root+"/separate")

	optimize := func(uri string, options index.OptimizeOptions, want string) index.Report {
		_, report, err := job(t, uri).Optimize(t.Context(), options)
		require.NoError(t, err)
		assert.Equal(t, want, layout(t, uri, "ix"))
		return report
	}
	report := optimize(uri, index.OptimizeOptions{}, "[0 1]#1 [2]#2 [3 4 5]#4")
	assert.Equal(t, []string{"id_idx", "ix"}, report.Changed)
	assert.Equal(t, []index.Skipped{{Index: "later", Reason: "index version 99 is not supported; " +
		"queries scan the rows that it lacks until stock Lance's optimize_indices extends it"}}, report.Skipped)
	before := files(t, uri)
	assert.Empty(t, optimize(uri, index.OptimizeOptions{}, "[0 1]#1 [2]#2 [3 4 5]#4").Changed)
	assert.Equal(t, before, files(t, uri))
	optimize(uri, index.OptimizeOptions{NumIndicesToMerge: new(2)}, "[0 1]#1 [2 3 4 5]#5")
	optimize(uri, index.OptimizeOptions{Retrain: true}, "[0 1 2 3 4 5]#6")
	optimize(separate, index.OptimizeOptions{NumIndicesToMerge: new(0)}, "[0 1]#1 [2]#2 [3]#3 [4 5]#4")
	assert.Equal(t, "[0 1 2 3 4 5]#2", layout(t, separate, "id_idx"))
	stock(t, root, `for name in ["t", "separate"]: assert unindexed(name) == unindexed(name, "id_idx") == 0`)
}

func TestDescriptionsAndStatisticsAreStocks(t *testing.T) {
	root := t.TempDir()
	want := stock(t, root, `
vectors = pa.FixedSizeListArray.from_arrays(np.random.default_rng(0).random(3200, dtype="float32"), 8)
more = data(0, 400).append_column("v", vectors).append_column("tags", pa.array([[i % 3] for i in range(400)]))
more = more.append_column("j", pa.array([json.dumps({"a": i}) for i in range(400)], pa.json_()))
ds = lance.write_dataset(more, root, max_rows_per_file=100)
segments(ds, [0, 1], [2])
for kind, column in dict(BITMAP="n", ZONEMAP="n", BLOOMFILTER="n", LABEL_LIST="tags", NGRAM="text", INVERTED="text", MINHASHLSH="text").items():
    ds.create_scalar_index(column, kind)
ds.create_scalar_index("id", "BTREE", train=False)
ds.create_scalar_index("text", IndexConfig("fm", {}))
ds.create_scalar_index("j", IndexConfig("json", {"target_index_type": "btree", "path": "a"}))
ds.create_index("v", "IVF_FLAT", num_partitions=1)
ds.delete("id = 7")
found = {}
for d in ds.describe_indices():
    statistics = ds.stats.index_stats(d.name)
    shapes = [sorted(each) for each in statistics.pop("indices")]
    del statistics["segments"]
    found[d.name] = [d.index_type, d.num_rows_indexed, d.total_size_bytes, d.details, statistics, shapes]
print(json.dumps(found))`)
	found := map[string][]any{}
	for name, d := range describe(t, root) {
		statistics, err := index.Statistics(t.Context(), open(t, root), name)
		require.NoError(t, err)
		var shapes [][]string
		for _, each := range statistics["indices"].([]map[string]any) {
			shapes = append(shapes, append([]string{}, slices.Sorted(maps.Keys(each))...))
		}
		delete(statistics, "indices")
		delete(statistics, "segments")
		found[name] = []any{d.IndexType, d.NumRowsIndexed, d.TotalSizeBytes, d.Details, statistics, shapes}
	}
	got, err := json.Marshal(found)
	require.NoError(t, err)
	assert.JSONEq(t, want, string(got))
}
