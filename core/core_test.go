package core_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
)

func openFragmented(t *testing.T) *core.Dataset {
	t.Helper()
	uri := t.TempDir()
	stocktest.Run(t, `lance.write_dataset(pa.table({"id": np.arange(80)}), args[0], max_rows_per_file=10)`, uri)
	dataset, err := core.Open(t.Context(), "file://"+uri+"/", core.OpenOptions{})
	require.NoError(t, err)
	require.Equal(t, uri, dataset.URI())
	return dataset
}

func travel[T any](value *T) (*T, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	arrived := new(T)
	return arrived, json.Unmarshal(data, arrived)
}

func TestOneDatasetServesConcurrentSteps(t *testing.T) {
	dataset := openFragmented(t)
	plan, err := dataset.PlanCompaction(t.Context(), core.CompactionOptions{TargetRowsPerFragment: new(int64(20))})
	require.NoError(t, err)
	assert.Len(t, plan.Explain(), 8)
	plan, err = travel(plan)
	require.NoError(t, err)
	var group errgroup.Group
	for _, task := range plan.Tasks() {
		group.Go(func() error {
			result, err := task.Execute(t.Context(), dataset, nil)
			if err == nil {
				result, err = travel(result)
			}
			if err != nil {
				return err
			}
			assert.Equal(t, task.Fragments(), result.OriginalFragments())
			metrics, err := dataset.CommitCompaction(t.Context(), []*core.Result{result}, core.CompactionOptions{})
			assert.Equal(t, result.Metrics(), metrics)
			return err
		})
	}
	require.NoError(t, group.Wait())
	assert.EqualValues(t, 9, dataset.Version())

	metrics, err := dataset.Compact(t.Context(), core.CompactionOptions{}, nil)
	require.NoError(t, err)
	assert.Equal(t, core.Metrics{FragmentsRemoved: 4, FragmentsAdded: 1, FilesRemoved: 4, FilesAdded: 1}, metrics)
	summary, err := dataset.Summary(t.Context())
	require.NoError(t, err)
	assert.Equal(t, core.Summary{Version: 11, Fragments: 1, Rows: 80, DataFiles: 1, Bytes: summary.Bytes}, summary)
	stocktest.Run(t, `assert sorted(lance.dataset(args[0]).to_table()["id"].to_pylist()) == list(range(80))`, dataset.URI())
}

func TestEmptyValuesAreInvalid(t *testing.T) {
	dataset := openFragmented(t)
	_, err := new(core.Task).Execute(t.Context(), dataset, nil)
	assert.Equal(t, core.KindInvalid, core.KindOf(err))
	for _, result := range []*core.Result{nil, {}} {
		_, err = dataset.CommitCompaction(t.Context(), []*core.Result{result}, core.CompactionOptions{})
		assert.Equal(t, core.KindInvalid, core.KindOf(err))
	}
}
