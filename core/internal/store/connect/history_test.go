package connect_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

func TestAListingStopsAtItsLastName(t *testing.T) {
	onEach(t, []string{"s3", "az", "gs"}, func(t *testing.T, p place) {
		from := p.open(t)
		require.NoError(t, work.InParallel(t.Context(), 130, 8, func(ctx context.Context, i int) error {
			return from.Put(ctx, fmt.Sprintf("folder/%03d", i), nil)
		}))
		for last, want := range map[string]int{"003": 100, "120": 130, "none": 130} {
			names, whole, err := store.ListUntil(t.Context(), from, "folder", func(name string) bool { return name == last })
			require.NoError(t, err)
			assert.Len(t, names, want)
			assert.Equal(t, want == 130, whole)
		}
	})
}

func TestALongHistoryCostsNoRequests(t *testing.T) {
	onEach(t, []string{"s3"}, func(t *testing.T, p place) {
		p.stock(t, `
dataset = lance.write_dataset(pa.table({"id": np.arange(30)}), uri, max_rows_per_file=10, storage_options=options)
dataset.create_scalar_index("id", "BTREE")`)
		var requests, laterPages atomic.Int64
		counted := p.through(t, func(e exchange) {
			if requests.Add(1); e.URL.Query().Has("continuation-token") && strings.HasSuffix(e.URL.Query().Get("prefix"), "_versions/") {
				laterPages.Add(1)
			}
			e.forward()
		})
		early, err := counted.openTable(t.Context())
		require.NoError(t, err)
		p.stock(t, `
dataset = lance.dataset(uri, storage_options=options)
dataset.delete("id = 7")
for turn in range(120):
    dataset.update_config({"turn": str(turn)})`)
		// This one has to look beyond the first page, for what happened since its version.
		_, err = early.Compact(t.Context(), core.CompactionOptions{IncludedFragmentIDs: []uint32{0, 1}}, nil)
		require.NoError(t, err)
		assert.EqualValues(t, 1, laterPages.Swap(0))

		maintain := func(options core.MaintainOptions) (statuses []string) {
			dataset, err := counted.openTable(t.Context())
			require.NoError(t, err)
			report, err := dataset.Maintain(t.Context(), options, nil)
			require.NoError(t, err)
			for _, step := range report.Steps {
				statuses = append(statuses, step.Status)
			}
			return statuses
		}
		assert.Equal(t, core.StatusDone, maintain(core.MaintainOptions{SkipCleanup: true})[0])
		assert.Zero(t, laterPages.Load())
		assert.Equal(t, core.StatusNothingToDo, maintain(core.MaintainOptions{})[3])
		requests.Store(0)
		assert.Equal(t, core.StatusSkipped, maintain(core.MaintainOptions{})[3])
		assert.LessOrEqual(t, requests.Load(), int64(6))
		p.stock(t, `assert lance.dataset(uri, storage_options=options).count_rows("id < 10") == 9`)
	})
}
