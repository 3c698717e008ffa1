package connect_test

import (
	"bytes"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core"
)

// loggedPlace is a table on S3 whose commits go through DynamoDB. log is the place of that server.
func loggedPlace(t *testing.T) (table, log place) {
	table, log = newPlace(t, "s3"), newPlace(t, "ddb")
	return table.at("s3+ddb" + table.uri[len("s3"):] + "/a%20b.lance?ddbTableName=versions").logAt(log), log
}

func (p place) logAt(log place) place {
	return p.with("dynamodb_endpoint", log.options["dynamodb_endpoint"])
}

const appendRows = rowsScript + `
dataset = lance.write_dataset(rows(20, 8), uri, mode="append", max_rows_per_file=10, storage_options=options)
print(dataset.count_rows(), end="")`

func TestCommitsGoThroughDynamoDB(t *testing.T) {
	t.Parallel()
	p, log := loggedPlace(t)
	p.writeSmallTable(t)
	var puts atomic.Int64
	p.logAt(log.through(t, func(e exchange) {
		// Stock Lance takes the first version that we ask for, and the reply for the next is lost.
		if !bytes.Contains(e.body, []byte("attribute_not_exists")) {
			e.forward()
		} else if turn := puts.Add(1); turn == 2 {
			e.loseReply()
		} else if turn == 1 {
			p.stock(t, `lance.dataset(uri, storage_options=options).update_config({"by": "stock"})`)
			e.forward()
		} else {
			e.forward()
		}
	})).compactAndCheck(t, p)
	assert.Equal(t, "420", p.stock(t, appendRows))

	dataset, err := p.openTable(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []any{p.uri, uint64(5)}, []any{dataset.URI(), dataset.Version()})
	_, err = dataset.CleanupOldVersions(t.Context(), core.CleanupOptions{RetainVersions: new(int64(1))})
	require.NoError(t, err)
	assert.Len(t, filesUnder(t, p.open(t), "_versions"), 1)
	assert.Equal(t, "440", p.stock(t, appendRows))
}

func TestAVersionThatOnlyDynamoDBHasIsNotLost(t *testing.T) {
	t.Parallel()
	p, _ := loggedPlace(t)
	p.writeSmallTable(t)
	stopsHalfway := func(p place) place {
		return p.through(t, func(e exchange) {
			if e.Method == http.MethodPut && strings.HasSuffix(e.URL.Path, ".manifest") {
				e.refuse(http.StatusForbidden, "AccessDenied", "")
			} else {
				e.forward()
			}
		})
	}
	index := func(name string) {
		dataset, err := stopsHalfway(p).openTable(t.Context())
		require.NoError(t, err)
		_, err = dataset.CreateIndex(t.Context(), core.IndexSpec{Column: "id", IndexType: "BTREE", Name: name}, core.Resources{}, nil)
		require.NoError(t, err)
	}
	index("read_by_stock")
	assert.Equal(t, "420", p.stock(t, appendRows))
	index("read_by_us")
	_, err := p.compact(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "2 420", p.stock(t, `
dataset = lance.dataset(uri, storage_options=options)
print(len(dataset.describe_indices()), dataset.count_rows("id >= 0"), end="")`))
}
