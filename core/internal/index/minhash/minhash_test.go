package minhash

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index/twintest"
)

const texts = `
from lance.indices import IndexConfig
texts = pa.table({"c": [None if i % 11 == 1 else f"some text of the kind {i % 500} and then {i % 3}" for i in range(3000)]})
`

func TestRemapWritesWhatStockDoes(t *testing.T) {
	root := t.TempDir()
	want := strings.Split(twintest.Run(t, root, texts+`
for version in "2.0", "2.1", "2.2":
    described = make(version, texts, "MINHASHLSH", delete="id % 7 = 0", data_storage_version=version)
print(json.dumps(described))
tokenizer = {"base_tokenizer": "code", "split_on_numerics": False, "max_token_length": None, "language": "German"}
print(json.dumps(make("moved", texts, IndexConfig("minhashlsh", {"num_hashes": 8, "num_bands": 2, "tokenizer": tokenizer}))))
make("nothing", texts[:8], "MINHASHLSH")`), "\n")
	twintest.Case(filepath.Join(root, "2.2")).RequireDescription(t, &Type, want[0])
	twintest.Case(filepath.Join(root, "moved")).RequireDescription(t, &Type, want[1])
	twintest.RemapAll(t, root, &Type)
	twintest.Run(t, root, texts+`
from lance.query import MinHashQuery
def search(ds):
    return ds.to_table(["id", "_distance"], nearest=MinHashQuery(texts["c"][0].as_py(), "c"), limit=20)
def contents(folder):
    paths = folder / "signatures.lance", folder / "bands.lance"
    readers = [LanceFileReader(str(path)) for path in paths]
    return [read(path) for path in paths], [r.metadata().schema.metadata for r in readers], readers[1].read_global_buffer(1)
for case in cases():
    if case.name == "nothing":
        assert len(search(with_ours(case))) == 0
        continue
    assert contents(case / "ours") == contents(stock_segment(case)), case
    want = search(lance.dataset(case / "twin"))
    assert len(want) > 0 and search(with_ours(case)) == want, case`)
}

func TestFilesThatDisagreeAreCorrupt(t *testing.T) {
	root := t.TempDir()
	twintest.Run(t, root, texts+`
make("a", texts[:8], "MINHASHLSH")
make("b", texts[:12], "MINHASHLSH")
a, b = sorted(root.glob("*/old/_indices/*/bands.lance"))
shutil.copy(b, a)`)
	c := twintest.Cases(t, root)[0]
	require.Equal(t, errs.Corrupt, errs.KindOf(c.Remap(t, &Type, c.Addresses(t))))
}
