package namespace

import (
	"context"
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store/connect"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

// recorder is a namespace that notes where each staged manifest is, and leaves it there.
type recorder struct {
	location string
	versions []tableVersion
}

func (r *recorder) answer(_ context.Context, operation string, text []byte) ([]byte, error) {
	var asked request
	if err := json.Unmarshal(text, &asked); err != nil {
		return nil, err
	}
	switch operation {
	case describeTable:
		return json.Marshal(description{Location: r.location, ManagedVersioning: true})
	case listTableVersions:
		return json.Marshal(map[string]any{"versions": r.versions[len(r.versions)-1:]})
	case createTableVersion:
		r.versions = append(r.versions, tableVersion{asked.Version, asked.ManifestPath})
	}
	if asked.Version > uint64(len(r.versions)) {
		return json.Marshal(failure{Message: "no such version", Code: codeNoVersion})
	}
	return json.Marshal(map[string]any{"version": r.versions[asked.Version-1]})
}

func TestTheNamespaceDecidesWhichVersionsThereAre(t *testing.T) {
	uri := t.TempDir()
	// Version 2 is written past the namespace.
	stocktest.Run(t, `lance.write_dataset(pa.table({"id": [1]}), args[0]).insert({"id": [2]})`, uri)
	server := &recorder{uri, []tableVersion{{1, filepath.Join(uri, "_versions/18446744073709551614.manifest")}}}
	n, err := Connect("recorder", Config{Client: server.answer})
	require.NoError(t, err)
	first, err := n.Open(t.Context(), []string{"t"}, connect.Config{}, 0, "")
	require.NoError(t, err)
	require.EqualValues(t, 1, first.Version())

	var checked []uint64
	for range 3 {
		_, err = first.Table.Commit(t.Context(), table.Change{
			ReadVersion: 1,
			Check: func(version uint64, other *pb.Transaction) error {
				assert.NotNil(t, other.GetReserveFragments())
				checked = append(checked, version)
				return nil
			},
			Apply: func(_ context.Context, draft *table.Draft) (*pb.Transaction, error) {
				_, transaction, err := draft.ReserveFragments(1)
				return transaction, err
			},
		})
		require.NoError(t, err)
	}
	assert.Equal(t, []uint64{2, 2, 3}, checked)
	latest, err := n.Open(t.Context(), []string{"t"}, connect.Config{}, 0, "")
	require.NoError(t, err)
	assert.EqualValues(t, 4, latest.Version())
	assert.Len(t, latest.Manifest.Fragments, 1)
}
