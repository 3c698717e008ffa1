// Package scalartest tests BTREE, ZONEMAP, BLOOMFILTER and JSON segments on the same tables.
package scalartest

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/index/bloom"
	"github.com/lancecompact/lancecompact/core/internal/index/btree"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/jsonindex"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/index/twintest"
	"github.com/lancecompact/lancecompact/core/internal/index/zonemap"
	"github.com/lancecompact/lancecompact/core/internal/scan"
	"github.com/lancecompact/lancecompact/core/internal/schema"
	"github.com/lancecompact/lancecompact/core/internal/stocktest"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

var types = map[string]segment.Type{
	"btree": btree.Type, "zonemap": zonemap.Type, "bloomfilter": bloom.Type,
	"json": jsonindex.New(&btree.Type, &zonemap.Type),
}

// stockSegment is what stock Lance says of a segment that it built.
type stockSegment struct {
	Path, Kind, UUID, URL, Name       string
	Version                           int32
	Details                           []byte
	Parameters, Statistics, Described json.RawMessage
}

func runTables(t *testing.T, args ...string) string {
	return stocktest.Run(t, "import runpy; runpy.run_path('testdata/tables.py', run_name='__main__')", args...)
}

// rowsOf selects a field in the fragments from an id on.
func rowsOf(t testing.TB, snapshot *table.Snapshot, path string, firstFragment uint64) *rowscan.Rows {
	fields, err := schema.New(snapshot.Manifest.Fields, nil)
	require.NoError(t, err)
	var field *schema.Field
	for _, stored := range snapshot.Manifest.Fields {
		if fields.Field(stored.Id).Path() == path {
			field = fields.Field(stored.Id)
		}
	}
	var fragments []rowscan.Fragment
	for _, fragment := range snapshot.Manifest.Fragments {
		data, source := fragment.Files[0], &scan.Source{Rows: fragment.PhysicalRows}
		source.Files = []scan.SourceFile{{Store: snapshot.Table.Store, Path: table.DataPath(data.Path), Fields: data.Fields, Columns: data.Columns}}
		source.Deleted, err = snapshot.Deletions(t.Context(), fragment, source.Rows)
		require.NoError(t, err)
		// None of these types may store a stable id, so any will do.
		var ids []uint64
		if snapshot.HasStableRowIDs() {
			ids = make([]uint64, source.Rows)
		}
		if fragment.Id >= firstFragment {
			fragments = append(fragments, rowscan.Fragment{
				ID: uint32(fragment.Id), Rows: source.Rows, Live: uint64(source.LiveBefore(int(source.Rows))),
				Load: func(context.Context) (*scan.Source, []uint64, error) { return source, ids, nil },
			})
		}
	}
	rows, err := rowscan.NewRows(field, fragments)
	require.NoError(t, err)
	return rows
}

// smallBudget gives files several pages.
func smallBudget() *budget.Budget {
	small := budget.New(2, 2*budget.MinLimit)
	small.PageBytes = 16 << 10
	return small
}

func outputAt(t testing.TB, snapshot *table.Snapshot, b *budget.Budget, root, path string) *indexfile.Output {
	version, err := snapshot.FileVersion()
	require.NoError(t, err)
	return &indexfile.Output{Folder: indexfile.Folder{Store: store.NewLocal(root), Path: path}, Version: version, Blocks: b.Blocks}
}

func TestSegmentsEqualThoseOfStock(t *testing.T) {
	for _, variant := range []string{"2.0 plain", "2.1 stable", "2.2 plain"} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			root, small := t.TempDir(), smallBudget()
			var made map[string]stockSegment
			require.NoError(t, json.Unmarshal([]byte(runTables(t, append([]string{"make", root}, strings.Fields(variant)...)...)), &made))
			tables := twintest.Case(root)
			latest, twin, addresses := tables.Open(t, "old"), tables.Open(t, "twin"), tables.Addresses(t)
			old, err := latest.At(t.Context(), latest.Version()-1)
			require.NoError(t, err)
			for name, stock := range made {
				kind, rows := types[stock.Kind], rowsOf(t, old, stock.Path, 0)
				from := &segment.Segment{
					Folder: indexfile.Folder{Store: old.Table.Store, Path: "_indices/" + stock.UUID},
					Field:  rows.Field, Details: stock.Details, Version: stock.Version,
				}
				requireDescription(t, kind, from, stock)
				if kind.Build != nil {
					parameters, err := kind.StoredParameters(t.Context(), from)
					require.NoError(t, err, name)
					if stock.Path != "int8" {
						parameters = stock.Parameters
					}
					to := outputAt(t, old, small, root, "built/"+name)
					written, err := kind.Build(t.Context(), &segment.Build{Readers: twintest.Readers, StableIDs: old.HasStableRowIDs(), Budget: small, Rows: rows, Parameters: parameters, To: to})
					require.NoError(t, err, name)
					requireWritten(t, from, written, name)
				}
				require.NoError(t, kind.CheckRemap(t.Context(), from), name)
				written, err := kind.Remap(t.Context(), &segment.Remap{
					Budget: small, From: from, To: outputAt(t, old, small, root, "remapped/"+name),
					Addresses: addresses, NewRows: rowsOf(t, twin, stock.Path, 3),
				})
				require.NoError(t, err, name)
				requireWritten(t, from, written, name)
			}
			runTables(t, "judge", root)
		})
	}
}

func requireWritten(t *testing.T, want *segment.Segment, got segment.Written, name string) {
	require.Equal(t, want.Version, got.Version, name)
	require.Equal(t, string(want.Details), string(got.Details), name)
}

func requireDescription(t *testing.T, kind segment.Type, s *segment.Segment, stock stockSegment) {
	name, details := kind.Name, map[string]any{}
	statistics, err := kind.Statistics(t.Context(), s)
	require.NoError(t, err)
	if kind.Describe != nil {
		name, details, err = kind.Describe(t.Context(), s)
		require.NoError(t, err)
	}
	got, err := json.Marshal([]any{kind.URL, name, details, statistics})
	require.NoError(t, err)
	want, err := json.Marshal([]any{stock.URL, stock.Name, stock.Described, stock.Statistics})
	require.NoError(t, err)
	require.JSONEq(t, string(want), string(got), stock.Path)
}
