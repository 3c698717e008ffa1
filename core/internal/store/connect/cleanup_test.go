package connect_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core"
)

// writePast leaves a table whose last version needs one data file, and a branch that needs an older one.
func (p place) writePast(t *testing.T) {
	t.Helper()
	p.stock(t, `
dataset = lance.write_dataset(pa.table({"id": [7]}), uri, storage_options=options)
dataset.create_branch("team/a")
dataset = lance.write_dataset(pa.table({"id": np.arange(40)}), uri, mode="overwrite", max_rows_per_file=10, storage_options=options)
dataset.create_scalar_index("id", "BTREE")
dataset.delete("id = 3")
dataset.optimize.compact_files()`)
}

func (p place) cleanAndCheck(t *testing.T, direct place) {
	t.Helper()
	dataset, err := p.openTable(t.Context())
	require.NoError(t, err)
	before := len(filesUnder(t, direct.open(t), ""))
	stats, err := dataset.CleanupOldVersions(t.Context(), core.CleanupOptions{RetainVersions: new(int64(1))})
	require.NoError(t, err)
	stats.BytesRemoved = 0
	assert.Equal(t, core.CleanupStats{OldVersions: 4, DataFilesRemoved: 4, TransactionFilesRemoved: 4, IndexFilesRemoved: 2, DeletionFilesRemoved: 1}, stats)
	assert.Len(t, filesUnder(t, direct.open(t), ""), before-15)
	direct.stock(t, `
dataset = lance.dataset(uri, storage_options=options)
assert dataset.count_rows("id < 10") == 9 and dataset.to_table().num_rows == 39
assert dataset.checkout_version(("team/a", None)).to_table()["id"].to_pylist() == [7]`)
}

func TestCleanup(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		p = p.at(p.uri + "/a b&c/é.lance")
		p.writePast(t)
		var singles, batches atomic.Int64
		p.through(t, func(e exchange) {
			if e.Method == http.MethodDelete {
				singles.Add(1)
			} else if e.URL.Query().Has("delete") {
				batches.Add(1)
			}
			e.forward()
		}).cleanAndCheck(t, p)
		if p.scheme == "s3" {
			assert.Equal(t, []int64{0, 2}, []int64{singles.Load(), batches.Load()})
		}
	})
}

func TestCleanupGoesOnWhereBatchesAreTurnedDown(t *testing.T) {
	onEach(t, []string{"s3"}, func(t *testing.T, p place) {
		p.writePast(t)
		p.through(t, func(e exchange) {
			if !e.URL.Query().Has("delete") {
				e.forward()
			} else if body := string(e.body); strings.Contains(body, ".manifest") {
				e.refuse(http.StatusBadRequest, "InvalidRequest", "Missing required header for this request: Content-MD5")
			} else {
				// Each key is reported as an error of its own.
				keys := body[strings.Index(body, "<Object>") : strings.LastIndex(body, "</Object>")+len("</Object>")]
				_, _ = e.ResponseWriter.Write([]byte("<DeleteResult>" + strings.ReplaceAll(keys, "Object>", "Error>") + "</DeleteResult>"))
			}
		}).cleanAndCheck(t, p)
	})
}

func TestEmptiedFoldersAreRemovedOnAzure(t *testing.T) {
	onEach(t, []string{"az"}, func(t *testing.T, p place) {
		p.writeSmallTable(t)
		id := p.stock(t, `
dataset = lance.dataset(uri, storage_options=options)
dataset.create_scalar_index("id", "BTREE")
print(dataset.describe_indices()[0].segments[0].uuid, end="")
dataset.drop_index("id_idx")`)
		var asked atomic.Int64
		dataset, err := p.through(t, func(e exchange) {
			if e.Method == http.MethodDelete && strings.HasSuffix(e.URL.Path, id) {
				asked.Add(1)
				e.refuse(http.StatusConflict, "DirectoryIsNotEmpty", "")
			} else {
				e.forward()
			}
		}).openTable(t.Context())
		require.NoError(t, err)
		_, err = dataset.CleanupOldVersions(t.Context(), core.CleanupOptions{RetainVersions: new(int64(1))})
		require.NoError(t, err)
		assert.EqualValues(t, 1, asked.Load())
	})
}
