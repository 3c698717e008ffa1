package vector

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/twintest"
)

const helpers = twintest.Custom + `
def points(n, dim=40, seed=0):
    """Clusters that each lie in few dimensions, as embeddings do. Rows of one cluster are adjacent."""
    shape, r = np.random.default_rng(1), np.random.default_rng(seed)
    centers, axes = shape.normal(size=(10, dim)), shape.normal(size=(10, 8, dim)) / 4
    cluster = np.arange(n) * 10 // n
    return (centers[cluster] + np.einsum("ij,ijk->ik", r.normal(size=(n, 8)), axes[cluster])).astype("f4")

def vectors(x):
    return pa.table({"c": pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])})

def ivf(kind, partitions=5, dim=40, **options):
    if "PQ" in kind:
        codebook = np.random.default_rng(2).normal(size=(10, 1 << options.get("num_bits", 8), dim // 10)).astype("f4")
        options.update(num_sub_vectors=10)
        if codebook.shape[1] == 256:
            options.update(pq_codebook=codebook / (6 if options.get("metric") == "cosine" else 1), ivf_centroids=points(partitions, dim))
    return lambda ds: ds.create_index("c", "IVF_" + kind, name="ix", num_partitions=partitions, **options)

def nearest(ds, q, where=None, **search):
    scanner = ds.scanner(["id", "_distance"], filter=where, prefilter=True, nearest={"column": "c", "q": q, "k": 10, **search})
    assert not where or any(node in scanner.explain_plan() for node in ("ANN", "Warp"))
    return scanner.to_table()

def queries(ds):
    rows = ds.take(np.arange(0, ds.count_rows(), max(1, ds.count_rows() // 30)), ["c"])["c"]
    return [np.array(row) for row in rows.to_pylist()]
`

const sameAsTwin = helpers + `
for case in cases():
    ours, twin = swapped(case), lance.dataset(case / "twin")
    if case.name == "nothing":
        assert len(nearest(ours, queries(twin)[0])) == 0
        continue
    # A stock remap interleaves the codes even if they were not.
    if "skip" not in case.name:
        assert read(case / "ours" / "auxiliary.idx") == read(stock_segment(case) / "auxiliary.idx"), case
    sizes = [ds.stats.index_stats("ix")["indices"][0]["partitions"] for ds in (ours, twin)]
    assert sizes[0] == sizes[1], case
    for q in queries(twin)[::20]:
        for where in [None, "id % 5 = 1"]:
            a, b = (nearest(ds, q, where, nprobes=5)["_distance"] for ds in (ours, twin))
            np.testing.assert_allclose(a, b, rtol=1e-5, err_msg=case.name)
`

func TestCodesEqualThoseOfAStockRemap(t *testing.T) {
	root := t.TempDir()
	twintest.Run(t, root, helpers+`
x, some = points(3000), "id % 3 = 0 OR id BETWEEN 290 AND 1210"
for kind in ["FLAT", "PQ", "SQ", "RQ"]:
    custom(kind, vectors(x), ivf(kind), some)
custom("moved", vectors(x), ivf("PQ"))
custom("nothing", vectors(x), ivf("RQ"))
custom("pq4", vectors(x), ivf("PQ", num_bits=4, metric="cosine"), some, data_storage_version="2.0")
custom("pq-skip", vectors(x), ivf("PQ", skip_transpose=True), some)
custom("rq-skip", vectors(x), ivf("RQ", skip_transpose=True), some)
custom("rq1", vectors(x), ivf("RQ", num_bits=1, metric="dot"), some, data_storage_version="2.1")
custom("rq9-wide", vectors(points(3000, 1160)), ivf("RQ", 1, num_bits=9), some)
custom("half", vectors(x.astype("f2")), ivf("FLAT"), some)
custom("hamming", vectors(np.packbits(x > 0, axis=1)), ivf("FLAT", metric="hamming"), some)
several = pa.ListArray.from_arrays(np.arange(0, 3001, 3), vectors(x)["c"].chunk(0))
custom("multivector", pa.table({"c": several}), ivf("PQ", metric="cosine"), some)

def distributed(ds):
    parts = [ds.create_index_uncommitted("c", "IVF_PQ", name="ix", num_partitions=5, num_sub_vectors=10, fragment_ids=ids,
        ivf_centroids=points(5), pq_codebook=x[:256].reshape(10, 256, 4)) for ids in ([0], [1, 2])]
    ds.commit_existing_index_segments("ix", "c", [ds.merge_existing_index_segments(parts)])
custom("distributed", vectors(x), distributed, some)
`)
	twintest.RequireDescriptions(t, root, &Type)
	twintest.RemapAll(t, root, &Type)
	twintest.Run(t, root, sameAsTwin)
}

// sameAsBefore does without the twin, whose RQ codes the remap of 4.0.0 garbles.
const sameAsBefore = helpers + `
for case in cases():
    old, q = lance.dataset(case / "old"), points(1, 320)[0]
    found = [nearest(ds, q, k=5000, nprobes=5) for ds in (swapped(case), old.checkout_version(old.version - 1))]
    ours, before = (dict(zip(*table.to_pydict().values())) for table in found)
    assert sorted(ours) == old.to_table(["id"])["id"].to_pylist()
    # The last rows of a partition are scored more exactly.
    assert np.percentile([abs(ours[id] - before[id]) for id in ours], 75) < 1e-3, case
`

// soundGraphs checks the form of our graphs, the distances on their links, and their recall against the twin's.
const soundGraphs = helpers + `
def recall(ds, qs, exact):
    found = [nearest(ds, q, nprobes=5, ef=20)["_distance"].to_numpy() for q in qs]
    return np.mean([(f <= limit).sum() / 10 for f, limit in zip(found, exact)])

def edges(folder):
    """Maps the row addresses at the ends of each link of the bottom level to its distance."""
    graph, rows, found, at = read(folder / "index.idx").to_pydict(), read(folder / "auxiliary.idx")["_rowid"].to_pylist(), {}, 0
    for head in map(json.loads, filter(None, json.loads(metadata(folder / "index.idx")[b"lance:hnsw"]))):
        offsets = head["level_offsets"]
        for node in range(offsets[1] if len(offsets) > 1 else 0):
            neighbors = graph["__neighbors"][at + node]
            assert graph["__vector_id"][at + node] == node and node not in neighbors and len(set(neighbors)) == len(neighbors)
            found.update({(rows[node], rows[n]): d for n, d in zip(neighbors, graph["_distance"][at + node])})
        at, rows = at + offsets[-1], rows[offsets[1] if len(offsets) > 1 else 0 :]
    return found

for case in cases():
    ours, twin = swapped(case), lance.dataset(case / "twin")
    qs = queries(twin)
    if case.name == "nothing":
        assert len(nearest(ours, qs[0])) == 0
        continue
    exact = [nearest(twin, q, nprobes=5, ef=5000)["_distance"].to_numpy().max() for q in qs]
    recalls = [recall(ds, qs, exact) for ds in (ours, twin)]
    assert recalls[0] >= recalls[1] - 0.08, (case, recalls)
    if lance.__version__ != "4.0.0":
        assert read(case / "ours" / "auxiliary.idx") == read(stock_segment(case) / "auxiliary.idx"), case
        a, b = edges(case / "ours"), edges(stock_segment(case))
        both = a.keys() & b.keys()
        assert len(both) > min(len(a), len(b)) / 4, case
        np.testing.assert_allclose([a[k] for k in both], [b[k] for k in both], rtol=0.01, atol=0.01, err_msg=case.name)
    if case.name == "SQ-l2":
        ours.insert(ours.to_table(limit=300))
        ours.optimize.optimize_indices(num_indices_to_merge=1)
        assert len(nearest(lance.dataset(ours.uri), qs[0])) == 10
`

func TestRepairedGraphsKeepTheRecallOfRebuiltOnes(t *testing.T) {
	root := t.TempDir()
	twintest.Run(t, root, helpers+`
x = points(1200)
graph = lambda kind, partitions=2, **options: ivf("HNSW_" + kind, partitions, ef_construction=60, m=10, **options)
for kind in ["FLAT", "SQ", "PQ"]:
    for metric in ["l2", "cosine", "dot"]:
        custom(f"{kind}-{metric}", vectors(x), graph(kind, metric=metric), "id % 3 = 0")
custom("pq4", vectors(x), graph("PQ", num_bits=4), "id % 3 = 0", data_storage_version="2.0")
custom("half", vectors(x.astype("f2")), graph("FLAT"), "id % 3 = 0", data_storage_version="2.1")
custom("double", vectors(x.astype("f8")), graph("FLAT"), "id % 3 = 0")
custom("hamming", vectors(np.packbits(points(1200, 128) > 0, axis=1)), graph("FLAT", metric="hamming"), "id % 3 = 0")
custom("moved", vectors(x), graph("SQ"))
custom("nothing", vectors(x), graph("SQ"))
custom("emptied", vectors(x), graph("SQ", 5), "id % 1199 > 0 AND id NOT BETWEEN 400 AND 440", whole=True)
custom("most", vectors(points(6000)), graph("SQ", 1), "id % 20 > 0", whole=True)
custom("regions", vectors(points(6000)), graph("FLAT", 1), "id % 1800 >= 200", whole=True)
`)
	twintest.RequireDescriptions(t, root, &Type)
	twintest.RemapAll(t, root, &Type)
	twintest.Run(t, root, soundGraphs)
	isGraph, err := Type.NeedsEveryEntry(t.Context(), twintest.Cases(t, root)[0].Segment(t))
	require.NoError(t, err)
	require.True(t, isGraph)
}

func TestLance4ReadsItsIndexesAfterARemap(t *testing.T) {
	codes, graphs := t.TempDir(), t.TempDir()
	twintest.RunOld(t, codes, helpers+`for kind in ["PQ", "RQ"]: custom(kind, vectors(points(2000, 320)), ivf(kind, dim=320), "id % 3 = 0")`)
	twintest.RunOld(t, graphs, helpers+`custom("SQ", vectors(points(2000)), ivf("HNSW_SQ", 2), "id % 3 < 2")`)
	for root, judge := range map[string]string{codes: sameAsBefore, graphs: soundGraphs} {
		twintest.RequireDescriptions(t, root, &Type)
		twintest.RemapAll(t, root, &Type)
		twintest.RunOld(t, root, judge)
		isGraph, err := Type.NeedsEveryEntry(t.Context(), twintest.Cases(t, root)[0].Segment(t))
		require.NoError(t, err)
		require.Equal(t, root == graphs, isGraph)
	}
}

func TestUnknownSegmentsAreRefusedAndDamagedOnesFailCleanly(t *testing.T) {
	root := t.TempDir()
	twintest.Run(t, root, helpers+`
custom("legacy", vectors(points(400)), ivf("PQ", index_file_version="Legacy"))
custom("graph", vectors(points(200)), ivf("HNSW_PQ", 2, num_bits=4), "id % 3 = 0")
`)
	refused := func(err error, why string) {
		require.ErrorContains(t, err, why)
		require.Equal(t, errs.Unsupported, errs.KindOf(err))
	}
	refused(Type.CheckRemap(t.Context(), twintest.Case(filepath.Join(root, "legacy")).Segment(t)), "legacy format")

	c := twintest.Case(filepath.Join(root, "graph"))
	c.RemapDamaged(t, &Type, mainFile, codesFile)
	s := c.Segment(t)
	require.NoError(t, os.WriteFile(filepath.Join(string(c), "old", s.Path, "more.idx"), nil, 0o600))
	refused(Type.CheckRemap(t.Context(), s), "more.idx")
	s.Version = 99
	refused(Type.CheckRemap(t.Context(), s), "version 99")
}
