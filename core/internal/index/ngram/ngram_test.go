package ngram

import (
	"path/filepath"
	"testing"

	"github.com/lancecompact/lancecompact/core/internal/index/twintest"
)

func TestStockQueriesARemappedIndex(t *testing.T) {
	// By default stock Lance spends seconds on starting partitions.
	t.Setenv("LANCE_NGRAM_NUM_PARTITIONS", "2")
	root := t.TempDir()
	want := twintest.Run(t, root, `
texts = pa.table({"c": ["unique first", *(None if i % 11 == 0 else f"row {i * 7919:x} common" for i in range(5999))]})
for version in "2.0", "2.1", "2.2":
    described = make(version, texts, "NGRAM", delete="id % 3 = 0", data_storage_version=version)
make("nothing", texts[:8], "NGRAM")
print(json.dumps(described))`)
	twintest.Case(filepath.Join(root, "2.2")).RequireDescription(t, &Type, want)
	twintest.RemapAll(t, root, &Type)
	twintest.Run(t, root, `
for case in cases():
    ours, theirs = (read(folder / "ngram_postings.lance") for folder in (case / "ours", stock_segment(case)))
    assert ours.schema.equals(theirs.schema, check_metadata=True)
    ds = with_ours(case)
    if case.name == "nothing":
        assert len(ours) == 0 == ds.count_rows("contains(c, 'common')")
        continue
    assert ours["tokens"].to_pylist() == [token for token, rows in zip(*theirs.to_pydict().values()) if rows != bytes(8)]
    assert_answers(ds, *(f"contains(c, '{text}')" for text in ("common", "abc", "unique", "ow 1f")))`)
}
