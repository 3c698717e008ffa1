package connect_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// rowsScript makes rows whose vectors have a few nulls, so that their pages do not end on an aligned position.
const rowsScript = `
def rows(count, width):
    random = np.random.default_rng(count)
    floats, ids = pa.array(random.random(count * width, np.float32)), np.arange(count)
    return pa.table({
        "id": ids,
        "text": [f"row {i} " * (i % 9) for i in ids],
        "tags": [[{"n": int(i)}] * (i % 3) for i in ids],
        "vector": pa.FixedSizeListArray.from_arrays(floats, width, mask=pa.array(ids % 50 == 1)),
    })
`

// sameRows checks that the latest version has one fragment, and the rows of the version given.
const sameRows = `
before, after = (lance.dataset(uri, version=v, storage_options=options) for v in (int(args[0]), None))
after.validate()
assert len(after.get_fragments()) == 1 and after.to_table().equals(before.to_table())
`

func (p place) compact(ctx context.Context, settings ...string) (before uint64, _ error) {
	dataset, err := p.openTable(ctx)
	var options core.CompactionOptions
	for i := 0; i < len(settings) && err == nil; i += 2 {
		err = options.Set(settings[i], settings[i+1])
	}
	if err != nil {
		return 0, err
	}
	before = dataset.Version()
	_, err = dataset.Compact(ctx, options, nil)
	return before, err
}

func (p place) compactAndCheck(t *testing.T, direct place, settings ...string) {
	t.Helper()
	before, err := p.compact(t.Context(), settings...)
	require.NoError(t, err)
	direct.stock(t, sameRows, fmt.Sprint(before))
}

func (p place) writeSmallTable(t *testing.T) {
	t.Helper()
	p.stock(t, rowsScript+`lance.write_dataset(rows(400, 8), uri, max_rows_per_file=10, storage_options=options)`)
}

func TestStockLanceWritesBeforeAndAfter(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		p = p.at(p.uri + "/a b/$x+y/50%/%2541/é表.lance")
		p.stock(t, rowsScript+`
dataset = lance.write_dataset(rows(3000, 1024), uri, max_rows_per_file=700, storage_options=options)
dataset.create_scalar_index("id", "BTREE")
dataset.delete("id % 7 = 0")`)
		before, err := p.compact(t.Context())
		require.NoError(t, err)
		dataset, err := p.openTable(t.Context())
		require.NoError(t, err)
		p.at(dataset.URI()).stock(t, rowsScript+sameRows+`
search = after.scanner(columns=["id"], filter="id = 2999")
assert "ScalarIndexQuery" in search.explain_plan() and search.to_table()["id"].to_pylist() == [2999]
assert lance.write_dataset(rows(5, 1024), uri, mode="append", storage_options=options).count_rows() == before.count_rows() + 5`,
			fmt.Sprint(before))
	})
}

func TestAnAzureURIMayNameTheAccount(t *testing.T) {
	onEach(t, []string{"az"}, func(t *testing.T, p place) {
		require.NoError(t, p.open(t).Put(t.Context(), "f", []byte("here")))
		uri := strings.Replace(p.uri, "az://bucket", "abfss://bucket@"+p.options["azure_storage_account_name"]+".dfs.core.windows.net", 1)
		assertHolds(t, p.at(uri).with("azure_storage_account_name", "").open(t), "f", []byte("here"))
	})
}

func TestClonesBranchesAndBlobs(t *testing.T) {
	onEach(t, []string{"s3"}, func(t *testing.T, p place) {
		p.stock(t, rowsScript+`
dataset = lance.write_dataset(rows(60, 8), uri + "/main é", max_rows_per_file=10, storage_options=options)
dataset.delete("id = 3")
dataset.shallow_clone(uri + "/clone", dataset.version, storage_options=options)
dataset.tags.create("tip", ("side", dataset.create_branch("side").version))
blobs = pa.table({"blob": lance.blob_array([bytes([i]) * size for i, size in enumerate([10, 70_000, 6 << 20, 0] * 2)])})
lance.write_dataset(blobs, uri + "/blobs", max_rows_per_file=3, data_storage_version="2.2", storage_options=options)`)
		tagged, err := core.Open(t.Context(), p.uri+"/main é", core.OpenOptions{Tag: "tip", StorageOptions: p.options, Environment: noVariables})
		require.NoError(t, err)
		assert.Equal(t, p.uri+"/main%20é/tree/side", tagged.URI())
		for _, uri := range []string{p.uri + "/clone", tagged.URI(), p.uri + "/blobs"} {
			_, err := p.at(uri).compact(t.Context())
			require.NoError(t, err)
		}
		p.stock(t, `
main, clone, blobs = (lance.dataset(f"{uri}/{name}", storage_options=options) for name in ("main é", "clone", "blobs"))
for after in clone, main.checkout_version(("side", None)):
    assert len(after.get_fragments()) == 1 and after.to_table().equals(main.to_table())
def payloads(dataset):
    return [blob.read() for blob in dataset.take_blobs("blob", indices=list(range(8)))]
assert len(blobs.get_fragments()) == 1 and payloads(blobs) == payloads(blobs.checkout_version(1))`)
	})
}

func TestSmallSourcesTakeOneRequestEachAndManyAtOnce(t *testing.T) {
	onEach(t, []string{"s3"}, func(t *testing.T, p place) {
		const sources = 40
		p.writeSmallTable(t)
		var reads atomic.Int64
		together := make(chan struct{})
		p.through(t, func(e exchange) {
			// No read is answered until all have been sent.
			if e.Method == http.MethodGet && strings.Contains(e.URL.Path, "/data/") {
				if reads.Add(1) == sources {
					close(together)
				}
				select {
				case <-together:
				case <-e.Context().Done():
				}
			}
			e.forward()
		}).with("client_max_retries", "0").compactAndCheck(t, p, "num_threads", "1")
		assert.EqualValues(t, sources, reads.Load())
	})
}

func TestLargeCleanRangesAreCopiedInsideS3(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, version, deleted string
		refuse                 bool
		mostUploaded           int64
	}{
		{"whole pages", "2.1", "id < 0", false, 16 << 20},
		{"runs between deletions", "2.2", "id in (5, 1700, 2600, 5000)", false, 24 << 20},
		{"format 2.0", "2.0", "id < 0", false, 24 << 20},
		{"a server that cannot", "2.1", "id < 0", true, 64 << 20},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newPlace(t, "s3")
			p = p.at(p.uri + "/a b+%é")
			p.stock(t, rowsScript+`
dataset = lance.write_dataset(rows(7503, 1024), uri, max_rows_per_file=2501, data_storage_version=args[0], storage_options=options)
dataset.delete(args[1])`, c.version, c.deleted)
			var copies, uploaded atomic.Int64
			p.through(t, func(e exchange) {
				uploaded.Add(int64(len(e.body)))
				if e.Request.Header.Get("x-amz-copy-source") != "" && copies.Add(1) > 0 && c.refuse {
					e.refuse(http.StatusNotImplemented, "NotImplemented", "")
				} else {
					e.forward()
				}
			}).compactAndCheck(t, p, "num_threads", "1")
			assert.Positive(t, copies.Load())
			assert.Less(t, uploaded.Load(), c.mostUploaded)
		})
	}
}

func TestACommitWhoseReplyIsLostCountsOnce(t *testing.T) {
	onEach(t, schemes, func(t *testing.T, p place) {
		p.writeSmallTable(t)
		var puts atomic.Int64
		p.through(t, func(e exchange) {
			if e.writes(".manifest") && puts.Add(1)%2 == 1 {
				e.loseReply()
			}
			e.forward()
		}).compactAndCheck(t, p)
		dataset, err := p.openTable(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, 1+puts.Load()/2, dataset.Version())
	})
}

func TestACommitThatLandsLateFindsItsFiles(t *testing.T) {
	onEach(t, []string{"s3"}, func(t *testing.T, p place) {
		p.writeSmallTable(t)
		var reserved atomic.Bool
		gaveUp, landed := make(chan struct{}), make(chan struct{})
		_, err := p.with("client_max_retries", "0").through(t, func(e exchange) {
			if !e.writes(".manifest") || !reserved.Swap(true) {
				e.forward()
				return
			}
			e.Request = e.Clone(context.Background())
			go func() {
				<-gaveUp
				e.forwardTo(httptest.NewRecorder())
				close(landed)
			}()
			panic(http.ErrAbortHandler)
		}).compact(t.Context())
		require.ErrorIs(t, err, table.ErrOutcomeUnknown)
		close(gaveUp)
		<-landed
		p.stock(t, sameRows, "1")
	})
}

func TestAFailedOrCancelledCompactionLeavesNothing(t *testing.T) {
	onEach(t, []string{"s3"}, func(t *testing.T, p place) {
		p.stock(t, rowsScript+`lance.write_dataset(rows(6000, 1024), uri, max_rows_per_file=750, storage_options=options)`)
		files := filesUnder(t, p.open(t), "")
		for _, kind := range []errs.Kind{errs.IO, errs.Cancelled} {
			ctx, cancel := context.WithCancel(t.Context())
			var counts uploads
			_, err := p.through(t, func(e exchange) {
				switch {
				case e.URL.Query().Get("partNumber") != "2":
					counts.forward(e)
				case kind == errs.Cancelled:
					cancel()
					<-e.Context().Done()
				default:
					e.refuse(http.StatusForbidden, "AccessDenied", "")
				}
			}).compact(ctx)
			cancel()
			assert.Equal(t, kind, errs.KindOf(err), err)
			assert.Equal(t, []int64{1, 1}, []int64{counts.begun.Load(), counts.aborted.Load()})
			assert.ElementsMatch(t, files, filesUnder(t, p.open(t), ""))
		}
		_, err := p.through(t, func(e exchange) {
			// Only a read of pages starts at a file's first byte.
			if strings.Contains(e.URL.Path, "/data/") && strings.HasPrefix(e.Request.Header.Get("Range"), "bytes=0-") {
				e.refuse(http.StatusForbidden, "AccessDenied", "")
			} else {
				e.forward()
			}
		}).compact(t.Context())
		assertFails(t, err, errs.IO, "access was denied")
		p.compactAndCheck(t, p, "memory_limit", "4MiB")
	})
}
