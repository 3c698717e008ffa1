package compact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func TestPlansAreStocks(t *testing.T) {
	root := t.TempDir()
	var cases []struct {
		Name    string
		Options *Options
		Tasks   [][]uint64
	}
	require.NoError(t, json.Unmarshal([]byte(stock(t, root, `
import random, lance.optimize
r, cases = random.Random(7), []
for name in map(str, range(25)):
    sizes = [r.choice([1, 10, 10, 30, 50, 99, 100, 101, 250]) for _ in range(r.randint(1, 16))]
    starts = np.cumsum([0, *sizes]).tolist()
    for start, size in zip(starts, sizes):
        ds = lance.write_dataset(numbers(start, start + size), f"{root}/{name}", mode="append" if start else "create")
    doomed = [start + i for start, size in zip(starts, sizes) for i in range(int(size * r.choice([0, 0, 0.05, 0.1, 0.3, 0.9])))]
    ds.delete(f"id IN ({','.join(map(str, [-1, *doomed]))})")
    for _ in range(40):
        choices = {
            "materialize_deletions": r.random() < 0.5,
            "materialize_deletions_threshold": r.choice([0.0, 0.05, 0.1, 0.3, 1.0, 2.0]),
            "excluded_fragment_ids": r.sample(range(20), 3),
            "max_source_fragments": r.randint(1, 12),
            "max_source_rows": r.randint(1, 900),
            "max_source_bytes": r.randint(1, 20000),
        }
        options = {k: v for k, v in choices.items() if r.random() < 0.25}
        options["target_rows_per_fragment"] = r.choice([1, 20, 50, 100, 300, 5000])
        tasks = [[f.id for f in task.fragments] for task in lance.optimize.Compaction.plan(ds, options).tasks]
        # Stock stalls on a budget below its first task.
        if tasks or not any(k.startswith("max_source") for k in options):
            cases.append({"name": name, "options": options, "tasks": tasks})
print(json.dumps(cases))`)), &cases))
	require.Greater(t, len(cases), 500)
	for _, c := range cases {
		planned, err := NewPlan(t.Context(), open(t, root+"/"+c.Name), c.Options)
		require.NoError(t, err)
		settings, _ := json.Marshal(c.Options)
		require.Equal(t, c.Tasks, taskIDs(planned), "table %s, %s", c.Name, settings)
	}
}

// shape is a fragment's rows, deleted rows and bytes.
type shape [3]uint64

func imaginedTable(shapes ...shape) *table.Snapshot {
	manifest := &pb.Manifest{
		Version: 1, Writer: &pb.Manifest_Writer{}, DataFormat: &pb.Manifest_DataFormat{Name: "lance", Version: "2.2"},
		Fields: []*pb.Field{{Name: "id", ParentId: -1, LogicalType: "int64"}},
	}
	for id, s := range shapes {
		data := &pb.DataFile{Path: "a.lance", Fields: []int32{0}, Columns: []int32{0}, MajorVersion: 2, MinorVersion: 2, Size: s[2]}
		fragment := &pb.Fragment{Id: uint64(id), PhysicalRows: s[0], Files: []*pb.DataFile{data}}
		if s[1] > 0 {
			fragment.DeletionFile = &pb.DeletionFile{DeletedRows: s[1]}
		}
		manifest.Fragments = append(manifest.Fragments, fragment)
	}
	return &table.Snapshot{Table: new(table.Table), Manifest: manifest}
}

func TestPlansBeyondStock(t *testing.T) {
	small, wide := shape{10, 0, 100}, shape{10, 0, 400}
	for name, c := range map[string]struct {
		setting string
		shapes  []shape
		// want has each fragment's task and reason.
		want string
	}{
		"bytes cut tasks": {"target_bytes_per_fragment=1000", []shape{wide, wide, wide, wide, wide, wide, wide},
			"0:small 0:small 0:small 1:small 1:small 1:small 1:small "},
		"near the byte target is full": {"target_bytes_per_fragment=1000", []shape{small, {10, 0, 750}, small, {10, 0, 749}},
			"-1:alone -1:full_bytes 0:small 0:small "},
		"a full fragment loses its deletions": {"target_bytes_per_fragment=1000", []shape{{10, 2, 5000}, {10, 1, 5000}},
			"0:deletions -1:full_bytes "},
		"a cut file is full": {"max_bytes_per_file=1000", []shape{{99, 0, 850}, {99, 0, 1050}, small},
			"-1:full_bytes -1:full_bytes -1:alone "},
		"huge rows cannot share a file": {"max_bytes_per_file=1000", []shape{{2, 0, 700}, {2, 0, 700}, {2, 0, 700}, {2, 0, 700}},
			"-1:no_gain -1:no_gain -1:no_gain -1:no_gain "},
		"a budget shrinks the first task": {"max_source_fragments=2", []shape{small, small, small},
			"0:small 0:small -1:over_budget "},
		"one fragment gains nothing": {"max_source_fragments=1", []shape{small, small},
			"-1:over_budget -1:over_budget "},
		"but for its deletions": {"max_source_fragments=1", []shape{small, {10, 5, 100}, small},
			"-1:over_budget 0:deletions -1:over_budget "},
		"a large fragment blocks nothing": {"max_source_rows=25", []shape{{500, 0, 100}, {20, 0, 100}, small, small, small},
			"-1:over_budget -1:over_budget 0:small 0:small -1:over_budget "},
		"exclusions": {"excluded_fragment_ids=1", []shape{small, small, {1 << 20, 0, 100}},
			"-1:alone -1:excluded -1:full "},
		"inclusions, some of them gone": {"included_fragment_ids=99,3,2,0", []shape{small, small, small, small, {10, 5, 100}},
			"-1:alone -1:excluded 0:small 0:small -1:excluded "},
		"including nothing": {"included_fragment_ids=", []shape{small, small}, "-1:excluded -1:excluded "},
	} {
		planned, err := NewPlan(t.Context(), imaginedTable(c.shapes...), options(t, c.setting))
		require.NoError(t, err)
		var got string
		for _, decision := range planned.Explain() {
			got += fmt.Sprintf("%d:%s ", decision.Task, decision.Reason)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestARunOnSomeFragmentsSettlesNothing(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t")`)
	assert.EqualValues(t, 2, compact(t, root+"/t", "included_fragment_ids=0,1").FragmentsRemoved)
	assert.NotContains(t, open(t, root+"/t").Properties, settledProperty)
	assert.Equal(t, [][]uint64{{2, 3, 4}}, taskIDs(plan(t, root+"/t")))
}

func TestIndexedFragments(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
for name in ["eager", "deferred"]:
    ds = write(name)
    ds.create_scalar_index("id", "BTREE")
    if name == "deferred":
        ds.optimize.compact_files(num_threads=1, defer_index_remap=True, target_rows_per_fragment=20)
    ds.insert(numbers(40, 45))
    ds.insert(numbers(45, 50))`)
	for name, indexed := range map[string]string{"eager": "0,1,2,3", "deferred": "4,5"} {
		uri := root + "/" + name
		before := open(t, uri)
		assert.Len(t, plan(t, uri).Tasks, 2)
		assert.Equal(t, Metrics{FragmentsRemoved: 2, FragmentsAdded: 1, FilesRemoved: 2, FilesAdded: 1}, compact(t, uri, "excluded_fragment_ids="+indexed, "defer_index_remap=true"))
		assert.Equal(t, before.Indexes.String(), open(t, uri).Indexes.String())
	}
	// The last indexed fragment is small, but is no neighbour of the unindexed one.
	assert.Empty(t, plan(t, root+"/eager", "excluded_fragment_ids=0,1,2").Tasks)
	stock(t, root, `
for name in ["eager", "deferred"]:
    ds = unchanged(name, load(name).version - 2)
    assert "ScalarIndexQuery" in ds.scanner(filter="id >= 38").explain_plan()
    assert ds.count_rows("id >= 38") == 12`)
}

func TestRefusalsWriteNothing(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
write("legacy", data_storage_version="legacy")
write("next", data_storage_version="2.3")
lance.write_dataset(numbers(0, 5), write("partly_next").uri, mode="append", data_storage_version="2.3")
write("stable", enable_stable_row_ids=True)
write("deleted").delete("id = 15")
write("added").add_columns({"double": "id * 2"})
write("narrow").insert(pa.table({"id": [99]}))
lance.write_dataset(numbers(0, 5), write("mixed").uri, mode="append", data_storage_version="2.1")
blobs = pa.schema([lance.blob_field("blob")])
lance.write_dataset(pa.table([lance.blob_array([b"a", b"b"])], schema=blobs), root + "/blobs", max_rows_per_file=1)
maps = pa.table({"m": pa.array([[("a", 1)]] * 2, pa.map_(pa.string(), pa.int32()))})
lance.write_dataset(maps, root + "/maps", max_rows_per_file=1)
write("config").update_config({"lance.compaction.batch_size": "many"})`)
	const force = "compaction_mode=force_binary_copy"
	before := files(t, root)
	for _, c := range []struct {
		name, setting string
		kind          errs.Kind
		text          string
	}{
		{"legacy", "data_storage_version=2.2", errs.Unsupported, "0.1 (legacy)"},
		{"next", "batch_size=1", errs.Unsupported, "format 2.3"},
		{"partly_next", "batch_size=1", errs.Unsupported, "fragment 4: file format 2.3"},
		{"stable", "defer_index_remap=true", errs.Refused, "stable row ids"},
		{"deleted", force, errs.Refused, "fragment 1: force_binary_copy is impossible, since it has deleted rows"},
		{"added", force, errs.Refused, "not in one data file"},
		{"narrow", force, errs.Refused, "other columns"},
		{"mixed", force, errs.Refused, "not of format 2.2"},
		{"blobs", force, errs.Refused, "blob column"},
		{"maps", "data_storage_version=2.0", errs.Unsupported, "a map in file format 2.0"},
		{"config", "num_threads=1", errs.Invalid, "lance.compaction.batch_size"},
	} {
		_, _, err := Compact(t.Context(), open(t, root+"/"+c.name), options(t, c.setting), nil)
		assertKind(t, err, c.kind, c.text)
	}
	assert.Equal(t, before, files(t, root))
}

func BenchmarkPlan100000Fragments(b *testing.B) {
	random, shapes := rand.New(rand.NewPCG(1, 1)), make([]shape, 100_000)
	for i := range shapes {
		shapes[i] = shape{1000 + random.Uint64N(9000), random.Uint64N(500), 1 << 20}
	}
	snapshot := imaginedTable(shapes...)
	b.ReportAllocs()
	for b.Loop() {
		planned, err := NewPlan(b.Context(), snapshot, new(Options))
		require.NoError(b, err)
		require.NotEmpty(b, planned.Tasks)
	}
}
