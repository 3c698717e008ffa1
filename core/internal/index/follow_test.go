package index_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/catalog"
	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

const (
	deferring = "defer_index_remap=true"
	allowLoss = "allow_index_coverage_loss=true"
)

func TestIndexesFollowTheirRows(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
for name in ["eager", "deferred", "stale", "stable", "origin"]:
    ds = write(name, enable_stable_row_ids=name == "stable")
    segments(ds, [0, 1], [2, 3])
    ds.create_scalar_index("id", "ZONEMAP", name="zones")
    ds.create_scalar_index("text", "INVERTED", name="words")
    ds.delete("id % 9 = 0")
    # Fragment 3 leaves the coverage of ix, and its entries stay behind. Those cannot wait for a later remap.
    if name != "deferred":
        set_in_place(ds, 303)
ds.shallow_clone(f"{root}/clone", ds.version)`)
	origin := files(t, root+"/origin")
	for _, name := range []string{"eager", "deferred", "stale", "stable", "clone"} {
		uri := root + "/" + name
		before := describe(t, uri)
		metrics := compactNow(t, uri, fmt.Sprint("defer_index_remap=", name == "deferred" || name == "stale"))
		assert.Empty(t, metrics.LostCoverage)
		after := describe(t, uri)
		for each, description := range before {
			assert.Equal(t, description.NumRowsIndexed, after[each].NumRowsIndexed, "%s %s", name, each)
			kept := description.Segments[0].UUID == after[each].Segments[0].UUID
			assert.Equal(t, name == "deferred" || name == "stable" && each == "words", kept, "%s %s", name, each)
			assert.Nil(t, after[each].Segments[0].BaseID)
		}
	}
	assert.Equal(t, origin, files(t, root+"/origin"))
	stock(t, root, `for name in ["eager", "deferred", "stale", "stable", "clone"]: assert unindexed(name) == (0 if name == "deferred" else 89)`)
}

func TestCatchUpFollowsEveryDeferredRewriteInOneCommit(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `
ds = write("t")
ds.create_scalar_index("n", "BTREE", name="ix")
ds.delete("id % 9 = 0")
ds.optimize.compact_files(num_threads=1, defer_index_remap=True, target_rows_per_fragment=150)
# This index starts from the new addresses, and its commit stores the bitmap of ix as translated.
ds.create_scalar_index("id", "ZONEMAP", name="zones")
ds.delete("id % 4 = 1")`)
	compactNow(t, uri, deferring, "excluded_fragment_ids=5")
	eager, version := copyTable(t, uri, root+"/eager"), open(t, uri).Version()
	copyTable(t, uri, root+"/behind")

	committed, report, err := follow.NewJob(job(t, uri).Writer).CatchUp(t.Context())
	require.NoError(t, err)
	assert.Equal(t, version+1, committed.Version())
	assert.Equal(t, []string{"ix", "zones"}, report.Changed)
	before := files(t, uri)
	_, report, err = follow.NewJob(job(t, uri).Writer).CatchUp(t.Context())
	require.NoError(t, err)
	assert.Empty(t, report.Changed)
	assert.Equal(t, before, files(t, uri))

	compactNow(t, eager, "excluded_fragment_ids=6")
	for _, each := range []string{uri, eager} {
		assert.NotContains(t, describe(t, each), table.ReuseIndex)
	}
	_, err = index.Drop(t.Context(), open(t, root+"/behind"), table.ReuseIndex)
	assertKind(t, err, errs.Refused, "remap them")
	stock(t, root, `
assert load("behind").stats.index_stats("__lance_frag_reuse") == {"num_versions": 2}
for name in ["behind", "t", "eager"]:
    assert unindexed(name) == unindexed(name, "zones") == 0
load("t").optimize.compact_files()
assert unindexed("t") == 0`)
}

func TestALargeReuseIndexGoesToAFile(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
for name in ["ours", "theirs"]:
    ids = np.arange(1_800_000)
    ds = lance.write_dataset(pa.table({"id": ids, "n": (ids // 100_000).astype("int8")}), f"{root}/{name}")
    ds.create_scalar_index("n", "BITMAP", name="ix")
    ds.delete("id % 5 = 0")
ds.optimize.compact_files(defer_index_remap=True)`)
	compactNow(t, root+"/ours", deferring)
	copyTable(t, root+"/ours", root+"/behind")
	for _, uri := range []string{root + "/ours", root + "/theirs"} {
		assert.FileExists(t, uri+"/_indices/"+describe(t, uri)[table.ReuseIndex].Segments[0].UUID+"/details.binpb")
		_, _, err := follow.NewJob(job(t, uri).Writer).CatchUp(t.Context())
		require.NoError(t, err)
	}
	stock(t, root, `
for name in ["behind", "ours", "theirs"]:
    scanner = load(name).scanner(["id"], filter="n = 12")
    assert "ScalarIndexQuery" in scanner.explain_plan()
    assert sorted(scanner.to_table()["id"].to_pylist()) == [i for i in range(1_200_000, 1_300_000) if i % 5], name`)
}

func TestAnIndexThatCannotFollowPinsOrLosesItsFragments(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
for name in ["eager", "deferred", "stable", "behind", "unknown"]:
    ds = write(name, enable_stable_row_ids=name == "stable")
    ds.create_scalar_index("n", "BTREE", name="ix")
    if name == "unknown":
        segment = ds.create_index_uncommitted("id", "BTREE", name="fm", fragment_ids=[0, 1, 2, 3])
        segment.index_details = ("/acme.SketchIndexDetails", b"\x08\x01")
        ds = lance.LanceDataset.commit(ds.uri, lance.LanceOperation.CreateIndex([segment], []), read_version=ds.version)
    else:
        ds.create_scalar_index("text", IndexConfig("fm", {}), name="fm")
        open(f"{ds.uri}/_indices/{ds.get_transactions(1)[0].operation.new_indices[0].uuid}/later.lance", "w")
    if name == "behind":
        ds.optimize.compact_files(defer_index_remap=True, excluded_fragment_ids=[3])
        ds.delete("id = 399")`)
	assert.Equal(t, "Sketch", describe(t, root+"/unknown")["fm"].IndexType)
	for _, name := range []string{"eager", "deferred", "stable", "unknown"} {
		uri, how := root+"/"+name, fmt.Sprint("defer_index_remap=", name == "deferred")
		plan, err := compact.NewPlan(t.Context(), open(t, uri), options(t, how))
		require.NoError(t, err)
		assert.Empty(t, plan.Tasks)
		assert.Equal(t, "index", plan.Explain()[0].Reason)
		assert.Contains(t, plan.Explain()[0].Explanation, `"fm": `)

		lost := compactNow(t, uri, how, allowLoss, "excluded_fragment_ids=3").LostCoverage
		require.Len(t, lost, 1, name)
		assert.Equal(t, index.LostCoverage{Index: "fm", FragmentIDs: []uint32{4}, Reason: lost[0].Reason}, lost[0])
		assert.EqualValues(t, 100, describe(t, uri)["fm"].NumRowsIndexed, name)
	}
	_, report, err := follow.NewJob(job(t, root+"/behind").Writer).CatchUp(t.Context())
	require.NoError(t, err)
	require.Len(t, report.LostCoverage, 1)
	assert.Equal(t, []uint32{4}, report.LostCoverage[0].FragmentIDs)
	assert.Contains(t, report.LostCoverage[0].Reason, "later.lance")
	stock(t, root, `
for name in ["eager", "deferred", "stable", "behind"]:
    assert (unindexed(name), unindexed(name, "fm")) == (0, 300), name
assert unindexed("unknown") == 0`)
}

func TestSegmentsThatKeepFragmentsApartCanBeMerged(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("eager", rows=500).delete("id = 5")`)
	add(t, root+"/eager", 0, 1, 2, 3, 4)
	for _, uri := range []string{copyTable(t, root+"/eager", root+"/deferred"), root + "/eager"} {
		assert.Zero(t, compactNow(t, uri).FragmentsRemoved)
		how := fmt.Sprint("defer_index_remap=", strings.HasSuffix(uri, "deferred"))
		assert.EqualValues(t, 4, compactNow(t, uri, how, "merge_index_segments=true", "excluded_fragment_ids=4").FragmentsRemoved)
		assert.Equal(t, "[4]#5 [5]#6", layout(t, uri, "ix"))
	}
	stock(t, root, `assert unindexed("eager") == unindexed("deferred") == 0`)
}

func TestDeferralTravelsInTheResults(t *testing.T) {
	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `ds = write("t"); ds.delete("id % 3 = 0"); ds.create_scalar_index("n", "BTREE", name="ix")`)
	plan, err := compact.NewPlan(t.Context(), open(t, uri), options(t, deferring))
	require.NoError(t, err)
	result, err := plan.Tasks[0].Execute(t.Context(), open(t, uri), nil)
	require.NoError(t, err)
	data, err := result.Encode()
	require.NoError(t, err)
	result, err = compact.DecodeResult(data)
	require.NoError(t, err)
	overruled := copyTable(t, uri, root+"/overruled")
	for each, given := range map[string]*compact.Options{uri: options(t), overruled: options(t, "defer_index_remap=false")} {
		_, _, err = compact.Commit(t.Context(), open(t, each), []*compact.Result{result}, given)
		require.NoError(t, err)
	}
	assert.Contains(t, describe(t, uri), table.ReuseIndex)
	assert.NotContains(t, describe(t, overruled), table.ReuseIndex)
	stock(t, root, `assert unindexed("t") == unindexed("overruled") == 0`)
}

// reordering stands for a mapping of a form that does not keep the order.
type reordering struct{ rowmap.Mapping }

func (reordering) Ranked() (*rowmap.Ranked, bool) { return nil, false }

func TestOnlyARewriteThatKeepsTheOrderIsDeferred(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t").create_scalar_index("n", "BTREE", name="ix")`)
	snapshot := open(t, root+"/t")
	ranked, err := rowmap.NewRanked([]rowmap.Source{{ID: 0, Rows: 100}}, []uint64{100})
	require.NoError(t, err)
	for mapping, isDeferred := range map[rowmap.Mapping]bool{ranked: true, reordering{ranked}: false} {
		_, err := snapshot.Table.Commit(t.Context(), table.Change{Apply: func(ctx context.Context, draft *table.Draft) (*pb.Transaction, error) {
			id, _, err := draft.ReserveFragments(1)
			require.NoError(t, err)
			rewrite := catalog.Rewrite{Mapping: mapping, Old: draft.Manifest.Fragments[:1], New: []*pb.Fragment{{Id: id, PhysicalRows: 100}}}
			_, err = draft.Rewrite([]*pb.Transaction_Rewrite_Group{{OldFragments: rewrite.Old, NewFragments: rewrite.New}})
			require.NoError(t, err)
			changes, err := follow.NewJob(jobOn(snapshot).Writer).Follow(ctx, draft, []catalog.Rewrite{rewrite}, follow.Policy{Defer: true})
			require.NoError(t, err)
			reuse, err := draft.Reuse(ctx)
			assert.Equal(t, isDeferred, reuse.Segment != nil)
			assert.Equal(t, isDeferred, len(changes.Rewritten()) == 0)
			return nil, err
		}})
		require.NoError(t, err)
	}
}

func TestADamagedIndexStopsACompactionBeforeAnyCommit(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `ds = write("t"); ds.create_scalar_index("n", "BITMAP", name="ix"); ds.create_scalar_index("id", "BTREE")`)
	path := "/_indices/" + describe(t, root+"/t")["ix"].Segments[0].UUID + "/bitmap_page_lookup.lance"
	whole, err := os.ReadFile(root + "/t" + path)
	require.NoError(t, err)
	for name, damaged := range map[string][]byte{"footer": whole[:len(whole)-9], "pages": append(bytes.Repeat([]byte{0xff}, 400), whole[400:]...)} {
		uri := copyTable(t, root+"/t", root+"/"+name)
		require.NoError(t, os.WriteFile(uri+path, damaged, 0o600))
		before := files(t, uri)
		_, _, err := compact.Compact(t.Context(), open(t, uri), options(t), nil)
		assertKind(t, err, errs.Corrupt, `the index "ix"`)
		assert.Equal(t, before, files(t, uri))
	}
}

func TestWritersWhoGetInBetweenLeaveNoWrongIndex(t *testing.T) {
	root := t.TempDir()
	// Each write comes just before the first or the second of our two manifests.
	races := map[string]struct {
		put   int
		write string
	}{
		"takes_our_ids": {1, `ds.insert(data(1000, 1010))`},
		"new_index":     {2, `ds.create_scalar_index("n", "BITMAP", name="ix")`},
		"in_place":      {2, `set_in_place(ds, 303)`},
		"fragment_gone": {2, `ds.delete("id >= 300")`},
		"defers":        {2, `ds.delete("id > 350"); ds.optimize.compact_files(defer_index_remap=True, excluded_fragment_ids=[0, 1, 2])`},
	}
	stock(t, root, `ds = write("t"); ds.create_scalar_index("n", "BTREE", name="ix"); ds.delete("id = 3")`)
	for name, race := range races {
		uri, puts := copyTable(t, root+"/t", root+"/"+name), 0
		snapshot, err := openWith(t.Context(), uri, func(op faulty.Op) error {
			if op.Method == "PutNew" && strings.HasSuffix(op.Path, ".manifest") {
				if puts++; puts == race.put {
					stock(t, root, "ds = load(args[1]); "+race.write, name)
				}
			}
			return nil
		}, nil)
		require.NoError(t, err)
		_, _, err = compact.Compact(t.Context(), snapshot, options(t, "excluded_fragment_ids=3"), nil)
		require.NoError(t, err, name)
	}
	assert.Len(t, files(t, root+"/takes_our_ids/_indices"), 4)
	stock(t, root, `
for name, rows in {"takes_our_ids": 10, "new_index": 0, "in_place": 100, "fragment_gone": 0, "defers": 0}.items():
    assert unindexed(name) == rows, name`)
}

func TestLance4StillUsesItsIndexes(t *testing.T) {
	stocktest.UseRelease(t, "pylance==4.0.0")
	root := t.TempDir()
	stock(t, root, `
assert lance.__version__ == "4.0.0"
ds = write("eager")
ds.create_scalar_index("n", "BTREE", name="ix")
ds.create_scalar_index("id", "ZONEMAP", name="zones")
ds.delete("id % 9 = 0")`)
	compactNow(t, copyTable(t, root+"/eager", root+"/deferred"), deferring)
	_, _, err := follow.NewJob(job(t, copyTable(t, root+"/deferred", root+"/caught_up")).Writer).CatchUp(t.Context())
	require.NoError(t, err)
	compactNow(t, root+"/eager")
	stock(t, root, `for name in ["eager", "deferred", "caught_up"]: assert unindexed(name) == unindexed(name, "zones") == 0`)
}

func TestAGraphThatLosesRowsIsNotDeferred(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
vectors = pa.FixedSizeListArray.from_arrays(np.random.default_rng(0).random(3200, dtype="float32"), 8)
for name in ["whole", "holed"]:
    ds = lance.write_dataset(data(0, 400).append_column("v", vectors), f"{root}/{name}", max_rows_per_file=100)
    ds.create_index("v", "IVF_HNSW_FLAT", num_partitions=1)
ds.delete("id % 3 = 0")`)
	for _, name := range []string{"whole", "holed"} {
		before := describe(t, root+"/"+name)["v_idx"].Segments[0].UUID
		compactNow(t, root+"/"+name, deferring)
		assert.Equal(t, name == "whole", before == describe(t, root+"/"+name)["v_idx"].Segments[0].UUID)
	}
	stock(t, root, `
for name in ["whole", "holed"]:
    (row,) = load(name).take([200]).to_pylist()
    assert load(name).to_table(["id", "_distance"], nearest={"column": "v", "q": row["v"], "k": 5})["id"][0].as_py() == row["id"]`)
}
