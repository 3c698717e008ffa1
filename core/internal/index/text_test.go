package index_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

var withPositions = []byte(`{"with_position": true}`)

func TestTextIndexesAnswerAlikeInLittleMemory(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
rows = [f"w{i % 7} w{i % 3} the a{i} b{i} c{i} " + "w1 " * (i % 20) for i in range(70_000)]
rows[5] = "w2 w3 the " * 400_000
lance.write_dataset(pa.table({"id": range(len(rows)), "text": rows}), root + "/roomy", max_rows_per_file=69_000).delete("id % 9 = 4")`)
	tight := copyTable(t, root+"/roomy", root+"/tight")
	// The limit leaves room for three threads. They fill several partitions, and their runs spill.
	for uri, resources := range map[string]work.Resources{root + "/roomy": {NumThreads: 1}, tight: {NumThreads: 3, MemoryLimit: 22 << 20}} {
		for kind, parameters := range map[string][]byte{"INVERTED": withPositions, "NGRAM": nil} {
			_, err := index.NewJob(open(t, uri), resources, nil).Create(t.Context(), index.Spec{Column: "text", IndexType: kind, Parameters: parameters})
			require.NoError(t, err)
		}
	}
	partitions, err := filepath.Glob(tight + "/_indices/*/*_docs.lance")
	require.NoError(t, err)
	require.Greater(t, len(partitions), 1)
	stock(t, root, `
from lance.query import MatchQuery, PhraseQuery
roomy, tight = load("roomy"), load("tight")
ids = lambda ds, where, **how: ds.to_table(["id"], filter=where, **how).sort_by("id")
for query, where in [
    ("w1", "text LIKE '%w1%'"), ("a0 b35001 c69999", "id IN (0, 35001, 69999)"), (PhraseQuery("w2 w3", "text"), "id = 5"),
    (PhraseQuery("w4 w2", "text"), "text LIKE 'w4 w2%'"), (MatchQuery("a1x345", "text", fuzziness=1), "regexp_like(text, 'a1.?345 ')"),
]:
    a, b = (ds.to_table(["id", "_score"], full_text_query=query).sort_by("id") for ds in (roomy, tight))
    np.testing.assert_allclose(a["_score"], b["_score"], rtol=2e-6)
    assert a["id"] == b["id"] == ids(roomy, where, use_scalar_index=False)["id"], query
for where in "contains(text, 'the')", "contains(text, 'b123')":
    assert ids(tight, where) == ids(roomy, where) == ids(roomy, where, use_scalar_index=False), where`)

	t.Setenv("TMPDIR", filepath.Join(root, "missing"))
	before := files(t, tight)
	_, err = index.NewJob(open(t, tight), work.Resources{MemoryLimit: 8 << 20}, nil).Create(t.Context(), index.Spec{Column: "text", IndexType: "INVERTED"})
	require.ErrorIs(t, err, os.ErrNotExist)
	require.Equal(t, before, files(t, tight))
}

func TestEachStorageOperationOfATextBuildMayFail(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `write("t", rows=40, per_file=20).create_scalar_index("n", "BITMAP", name="ix")`)
	var survivors []string
	for kind, parameters := range map[string][]byte{"INVERTED": withPositions, "NGRAM": nil} {
		for _, fault := range []string{"failure", "cancellation"} {
			survivors = append(survivors, failEach(t, root, kind+fault, fault, func(ctx context.Context, s *table.Snapshot) error {
				_, err := jobOn(s).Create(ctx, index.Spec{Column: "text", IndexType: kind, Parameters: parameters})
				return err
			})...)
		}
	}
	stock(t, root, `for name in args[1:]: assert unindexed(name, "text_idx") == 0`, survivors...)
}
