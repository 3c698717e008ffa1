package index_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/table"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

const vectorTable = `
x = np.random.default_rng(0).random((1200, 8), dtype="float32")
ds = lance.write_dataset(pa.table({"v": pa.FixedSizeListArray.from_arrays(x.ravel(), 8)}), f"{root}/t", max_rows_per_file=400)
`

func TestPlannedSegmentsShareOneModel(t *testing.T) {
	root := t.TempDir()
	stock(t, root, vectorTable)
	uri, kinds := root+"/t", []string{"IVF_PQ", "IVF_RQ", "IVF_HNSW_SQ"}
	for _, kind := range kinds {
		spec := index.Spec{Column: "v", IndexType: kind, Name: kind, Parameters: []byte(`{"num_partitions": 4}`)}
		plan, err := job(t, uri).Split(t.Context(), spec, 3)
		require.NoError(t, err)
		segments := make([]index.Segment, len(plan.FragmentIDs))
		for i := range segments {
			segments[i], err = job(t, uri).Build(t.Context(), plan.Segment(i))
			require.NoError(t, err)
		}
		_, err = job(t, uri).Commit(t.Context(), kind, "v", segments)
		require.NoError(t, err)
		_, err = job(t, uri).Split(t.Context(), spec, 3)
		require.Equal(t, errs.Exists, errs.KindOf(err))
	}
	stock(t, root, `
from lance.file import LanceFileReader
ds = load("t")
for name in args[1:]:
    models = set()
    for part in ds.stats.index_stats(name)["indices"]:
        codes = LanceFileReader(f"{root}/t/_indices/{part['uuid']}/auxiliary.idx")
        codebook = name == "IVF_PQ" and codes.read_global_buffer(2)
        models.add((str(part["centroids"]), codes.metadata().schema.metadata[b"storage_metadata"], codebook))
        assert (part["num_partitions"], codes.metadata().num_rows) == (4, 400)
    assert len(models) == 1, name`, kinds...)
}

func TestAVectorBuildReportsProgressAndStopsAtAnyPoint(t *testing.T) {
	root := t.TempDir()
	stock(t, root, vectorTable)
	spec := index.Spec{Column: "v", IndexType: "IVF_HNSW_PQ", Parameters: []byte(`{"num_sub_vectors": 4, "ef_construction": 20}`)}
	// These fall in the two trainings, the encoding and the graph.
	for _, stopAt := range []uint64{100, 300, 450, 800} {
		ctx, cancel := context.WithCancel(t.Context())
		var last work.Progress
		_, err := index.NewJob(open(t, root+"/t"), work.Resources{NumThreads: 2}, func(p work.Progress) {
			if last = p; p.RowsDone >= stopAt {
				cancel()
			}
		}).Create(ctx, spec)
		cancel()
		require.Equal(t, errs.Cancelled, errs.KindOf(err))
		require.InDelta(t, stopAt, last.RowsDone, 100)
		require.Equal(t, uint64(1), open(t, root+"/t").Version())
	}
}

func TestExtendingAVectorIndexSurvivesAnyFailure(t *testing.T) {
	root := t.TempDir()
	stock(t, root, vectorTable+`
ds.create_index("v", "IVF_PQ", name="ix", num_partitions=2, num_sub_vectors=2, num_bits=4)
ds.insert(ds.to_table(limit=50))`)
	survivors := failEach(t, root, "extend", "failure", func(ctx context.Context, s *table.Snapshot) error {
		committed, _, err := jobOn(s).Optimize(ctx, index.OptimizeOptions{})
		require.True(t, err != nil || committed.Version() > s.Version())
		return err
	})
	stock(t, root, `
for name in args[1:]:
    assert len(load(name).to_table(nearest={"column": "v", "q": [0] * 8, "k": 2000, "nprobes": 2})) == 1250`, survivors...)
}
