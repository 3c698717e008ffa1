package inverted

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/twintest"
	"github.com/lancecompact/lancecompact/core/internal/rowmap"
)

const helpers = twintest.Custom + `
from lance.query import MatchQuery, PhraseQuery

def texts(n):
    """Has tokens in nearly every row and in one, long rows, high frequencies, empty rows and nulls."""
    r = np.random.default_rng(n)
    rows = [" ".join(f"w{k}" for k in r.zipf(1.4, r.integers(400 if i % 100 == 0 else 12))) for i in range(n)]
    return [None if i % 50 == 7 else row + " w1" * (300 * (i % 700 == 1)) for i, row in enumerate(rows)]

def column(values, type=None):
    return pa.table({"c": pa.array(values, type)})

def fts(**options):
    return lambda ds: ds.create_scalar_index("c", "INVERTED", name="ix", **options)

some = "id % 3 = 0 OR id BETWEEN 290 AND 610"
`

const sameAsTwin = helpers + `
def assert_scores(a, b):
    # Logarithms differ in their last bit, and the bounds of 4.0.0 still count the dropped documents' tokens.
    np.testing.assert_allclose(a, b, rtol=0.3 if lance.__version__ == "4.0.0" else 1e-6)

def answers(ds, query, **more):
    found = ds.to_table(["id", "_score"], full_text_query=query, **more)
    return found["_score"] if "limit" in more else found.sort_by([("id", "ascending"), ("_score", "ascending")])

for case in cases():
    ours, twin = swapped(case), lance.dataset(case / "twin")
    if case.name == "nothing":
        assert len(answers(ours, "w1 w2")) == 0
        continue
    assert sorted(p.name for p in (case / "ours").iterdir()) == sorted(p.name for p in stock_segment(case).iterdir())
    for path in (case / "ours").iterdir():
        a, b = read(path), read(stock_segment(case) / path.name)
        want = metadata(case / "old" / "_indices" / lance.dataset(case / "old").list_indices()[0]["uuid"] / path.name)
        want.update((k, v) for k, v in metadata(stock_segment(case) / path.name).items() if k == b"total_tokens")
        assert metadata(path) == want, path
        assert a.schema == b.schema, path
        for name in a.column_names:
            if name == "_max_score":
                assert_scores(a[name], b[name])
            elif name == "_posting" and metadata(path).get(b"posting_block_size") != b"256":
                x, y = (t[name].combine_chunks().flatten().to_pylist() for t in (a, b))
                assert [block[4:] for block in x] == [block[4:] for block in y], path
                assert_scores(*(np.frombuffer(b"".join(block[:4] for block in z), "f4") for z in (x, y)))
            elif name == "_token_fst_bytes":
                assert len(a[name][0].as_py()) < 1.1 * len(b[name][0].as_py()), path
            elif lance.__version__ != "4.0.0" or "tokens" not in path.name:
                assert a[name] == b[name], (path, name)
    queries = ["w1", "w2 w9 w40", MatchQuery("w123", "c", fuzziness=1)]
    if case.name == "json":
        queries = ["c,str,w2"]
    if case.name == "raw":
        queries = twin.to_table(limit=400)["c"].to_pylist()[::3]
    if "positions" in case.name:
        queries += [PhraseQuery("w1 w1 w2", "c"), PhraseQuery("w2 w3", "c", slop=1)]
    if case.name == "elements":
        queries = [MatchQuery("w2", "c", document_granularity=lance.query.DocumentGranularity.LIST_ELEMENT)]
    for query in queries:
        assert len(answers(twin, query)) > 0, (case, query)
        assert answers(ours, query) == answers(twin, query), (case, query)
    for more in [{"limit": 5}, {"filter": "id % 97 = 1", "prefilter": True}]:
        assert answers(ours, queries[0], **more) == answers(twin, queries[0], **more), (case, more)
    if case.name == "positions":
        for ds in (ours, twin):
            ds.insert(ds.to_table(limit=300))
            ds.optimize.optimize_indices(num_indices_to_merge=1)
        assert answers(lance.dataset(ours.uri), "w2 w7") == answers(lance.dataset(twin.uri), "w2 w7")
`

func TestFilesAndScoresEqualThoseOfAStockRemap(t *testing.T) {
	root := t.TempDir()
	twintest.Run(t, root, helpers+`
small, large = texts(1500), column(texts(14_000))
custom("plain", column(small), fts(), some, data_storage_version="2.1")
custom("moved-positions", column(small), fts(with_position=True))
custom("nothing", column(small), fts(with_position=True))
custom("positions", large, fts(with_position=True), some)
custom("positions-2.0", column(small), fts(with_position=True), some, data_storage_version="2.0")
custom("positions-1", column(small), fts(with_position=True, format_version=1), some)
custom("positions-3", column(small), fts(with_position=True, format_version=3), some)
custom("positions-256", large, fts(with_position=True, block_size=256), some)
custom("code", column(small), fts(base_tokenizer="code", split_identifiers=True, split_on_numerics=False, language="German"), some)
lists = column([[a, b] for a, b in zip(small, small[1:] + [""])])
custom("lists", lists, fts(), some)
custom("elements", lists, fts(document_granularity=lance.query.DocumentGranularity.LIST_ELEMENT), some)
custom("json", column([json.dumps({"c": text or ""}) for text in small], pa.json_()), fts(), some)
r = np.random.default_rng(0)
raw = ["".join(map(chr, [*r.integers(33, 127, 1 + i % 9), 0xE9 + i % 900][: 1 + i % 11])) for i in range(1500)]
custom("raw", column(raw), fts(base_tokenizer="raw", lower_case=False, stem=False, remove_stop_words=False, ascii_folding=False, max_token_length=None), some)

def distributed(ds):
    parts = [ds.create_index_uncommitted("c", "INVERTED", name="ix", fragment_ids=ids) for ids in ([0], [1, 2])]
    ds.commit_existing_index_segments("ix", "c", [ds.merge_existing_index_segments(parts)])
custom("distributed", column(small), distributed, some)

def staged(ds):
    name = str(uuid.uuid4())
    for fragment in range(3):
        ds.create_scalar_index("c", "INVERTED", name="ix", fragment_ids=[fragment], index_uuid=name)
    ds.merge_index_metadata(name, "INVERTED")
    like = ds.create_index_uncommitted("c", "INVERTED", name="ix", fragment_ids=[0])
    index = dataclasses.replace(like, uuid=name, fragment_ids={0, 1, 2}, files=None)
    lance.LanceDataset.commit(ds.uri, lance.LanceOperation.CreateIndex([index], []), read_version=ds.version)
custom("staged", column(small), staged, some)
custom("partitioned", column([f"{text} a{i} b{i} c{i}" for i, text in enumerate(texts(9000))]), fts(memory_limit=1, num_workers=1), some)
assert len(list((root / "partitioned" / "old").glob("_indices/*/*_docs.lance"))) > 1
`)
	twintest.RequireDescriptions(t, root, &Type)
	twintest.RemapAll(t, root, &Type)
	twintest.Run(t, root, sameAsTwin)
}

func TestLance4ReadsItsIndexesAfterARemap(t *testing.T) {
	root := t.TempDir()
	twintest.RunOld(t, root, helpers+`
custom("plain", column(texts(1500)), fts(), some)
custom("old-positions", column(texts(3000)), fts(with_position=True), some)
`)
	twintest.RequireDescriptions(t, root, &Type)
	twintest.RemapAll(t, root, &Type)
	twintest.RunOld(t, root, sameAsTwin)
}

func TestUnknownSegmentsAreRefusedAndDamagedOnesFailCleanly(t *testing.T) {
	root := t.TempDir()
	twintest.Run(t, root, helpers+`
for version in (1, 2):
    custom(str(version), column(texts(200)), fts(with_position=True, format_version=version), "id % 3 = 0")
`)
	cases := twintest.Cases(t, root)
	cases[0].RemapDamaged(t, &Type, partFile(0, postingsFile))
	cases[1].RemapDamaged(t, &Type, headFile, partFile(0, docsFile), partFile(0, tokensFile), partFile(0, postingsFile))

	s := cases[0].Segment(t)
	refused := func(why string) {
		err := Type.CheckRemap(t.Context(), s)
		require.ErrorContains(t, err, why)
		require.Equal(t, errs.Unsupported, errs.KindOf(err))
	}
	folder := filepath.Join(string(cases[0]), "old", s.Path)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "tokens.lance"), nil, 0o600))
	refused("tokens.lance")
	s.Version = 4
	refused("version 4")
}

func TestHiddenDocumentsDoNotMoveIntoSight(t *testing.T) {
	var addresses rowmap.AddressMap
	mapping, err := rowmap.NewRanked([]rowmap.Source{{ID: 0, Rows: 2}, {ID: 1, Rows: 2}}, []uint64{4})
	require.NoError(t, err)
	require.NoError(t, addresses.Add(t.Context(), mapping, []uint32{3}))
	rows := []uint64{rowmap.Address(0, 1), rowmap.Address(1, 1), rowmap.Address(2, 1)}
	require.Equal(t, 2, unlessHidden(addresses.MapAll, roaring.BitmapOf(0, 2))(rows))
	require.Equal(t, []uint64{rowmap.Gone, rowmap.Address(3, 3), rowmap.Gone}, rows)
}
