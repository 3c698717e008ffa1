package compact

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

const stockPrelude = `
root = args[0]
def numbers(start, stop):
    return pa.table({"id": np.arange(start, stop), "text": [f"row {i}" for i in range(start, stop)]})
def write(name, rows=40, per_file=10, **how):
    return lance.write_dataset(numbers(0, rows), f"{root}/{name}", max_rows_per_file=per_file, **how)
def load(name, **how):
    return lance.dataset(f"{root}/{name}", **how)
def rows(ds):
    lineage = ["_rowid", "_row_created_at_version", "_row_last_updated_at_version"] if ds.get_fragments()[0].metadata.row_id_meta else []
    return ds.to_table(ds.schema.names + lineage).sort_by("id")
def unchanged(name, version):
    ds = load(name)
    ds.validate()
    assert rows(ds) == rows(load(name, version=version)), name
    return ds
`

// stock runs a script on the tables in a folder.
func stock(t *testing.T, root, script string, args ...string) string {
	t.Helper()
	return stocktest.Run(t, stockPrelude+script, append([]string{root}, args...)...)
}

// openWith opens a table whose every storage operation passes some hooks.
func openWith(t testing.TB, uri string, before, after faulty.Hook) (*table.Snapshot, error) {
	env := table.Environment{WriterVersion: "0.0.0", OpenStore: faulty.Local(before, after)}
	return table.Open(t.Context(), env, uri, 0, "")
}

func open(t testing.TB, uri string) *table.Snapshot {
	t.Helper()
	snapshot, err := openWith(t, uri, nil, nil)
	require.NoError(t, err)
	return snapshot
}

// options parses settings of the form name=value.
func options(t testing.TB, settings ...string) *Options {
	t.Helper()
	parsed := new(Options)
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, "=")
		require.NoError(t, parsed.Set(name, text))
	}
	return parsed
}

func plan(t *testing.T, uri string, settings ...string) *Plan {
	t.Helper()
	planned, err := NewPlan(t.Context(), open(t, uri), options(t, settings...))
	require.NoError(t, err)
	return planned
}

func compact(t *testing.T, uri string, settings ...string) Metrics {
	t.Helper()
	_, metrics, err := Compact(t.Context(), open(t, uri), options(t, settings...), nil)
	require.NoError(t, err, uri)
	return metrics
}

// execute plans and executes, with everything passing through JSON.
func execute(t *testing.T, uri string, settings ...string) (results []*Result) {
	t.Helper()
	for _, task := range travel(t, plan(t, uri, settings...), DecodePlan).Tasks {
		result, err := travel(t, task, DecodeTask).Execute(t.Context(), open(t, uri), nil)
		require.NoError(t, err)
		results = append(results, travel(t, result, DecodeResult))
	}
	return results
}

func commitResults(t *testing.T, uri string, results ...*Result) error {
	t.Helper()
	_, _, err := Commit(t.Context(), open(t, uri), results, new(Options))
	return err
}

type encoder interface{ Encode() ([]byte, error) }

func travel[T encoder](t testing.TB, value T, decode func([]byte) (T, error)) T {
	t.Helper()
	data, err := value.Encode()
	require.NoError(t, err)
	decoded, err := decode(data)
	require.NoError(t, err)
	again, err := decoded.Encode()
	require.NoError(t, err)
	require.Equal(t, string(data), string(again))
	return decoded
}

func taskIDs(planned *Plan) [][]uint64 {
	tasks := [][]uint64{}
	for _, task := range planned.Tasks {
		var ids []uint64
		for _, fragment := range task.Fragments {
			ids = append(ids, fragment.Id)
		}
		tasks = append(tasks, ids)
	}
	return tasks
}

func files(t *testing.T, root string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func outputPath(uri string, result *Result) string {
	return filepath.Join(uri, table.DataPath(result.NewFragments[0].Files[0].Path))
}

func assertKind(t *testing.T, err error, kind errs.Kind, text string) {
	t.Helper()
	if assert.ErrorContains(t, err, text) {
		assert.Equal(t, kind, errs.KindOf(err), "%v", err)
	}
}
