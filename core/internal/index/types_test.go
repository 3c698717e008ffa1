package index_test

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/health"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/parallel"
	"github.com/lancecompact/lancecompact/core/internal/index/registry"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/rowscan"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

var rowListFile = &indexfile.Layout{Name: "rows.lance", Columns: []indexfile.Column{{Name: "address", Type: "uint64"}}}

// rowList is a whole type of index. A segment lists the rows that are not null.
var rowList = segment.Type{
	URL:      "/lancecompact.test.RowListIndexDetails",
	Name:     "RowList",
	Category: segment.Scalar,
	Variants: []segment.Variant{{Name: "ROW_LIST", Aliases: []string{"ROWS"}, Parameters: segment.IgnoredParameters("colour")}},
	RequiredRows: func(*segment.Segment) segment.RowRule {
		return segment.RowRule{Matches: func(*batch.Leaf, []byte) bool { return true }}
	},
	ListRows:   listRowList,
	Remap:      remapRowList,
	CanDefer:   func(context.Context, *segment.Segment, segment.Readers) (bool, error) { return false, nil },
	CheckField: segment.CheckOnePerRow,
	Build:      buildRowList,
	NameSuffix: func([]byte) string { return "_rows" },
}

func buildRowList(ctx context.Context, job *segment.Build) (written segment.Written, _ error) {
	leaves, err := indexfile.Leaves(rowListFile.Columns...)
	if err != nil {
		return written, err
	}
	var addresses batch.Batch
	addresses.Reset(leaves[0])
	w := &parallel.Worker{PageBytes: job.Budget.PageBytes}
	for i := 0; i < len(job.Rows.Fragments) && err == nil; i++ {
		err = job.Rows.Scan(ctx, w, &job.Rows.Fragments[i], func(chunk *rowscan.Chunk) error {
			return chunk.EachValue(func(row int, _ []byte) error {
				addresses.Append(buf.Bytes(chunk.Addresses[row : row+1]))
				return nil
			})
		})
	}
	if err != nil {
		return written, err
	}
	out, err := job.To.Create(ctx, rowListFile.Name, job.To.Version, leaves, 0)
	if err != nil {
		return written, err
	}
	rows := uint64(addresses.Rows)
	if err := out.NewPageWriter(leaves[0]).Write(&w.Encoder, &addresses); err != nil {
		return written, err
	}
	return written, out.Finish(rows, nil)
}

func listRowList(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	from, err := rowListFile.Open(ctx, s.Folder)
	if err != nil {
		return err
	}
	defer from.Close()
	return rowrefs.ListColumn(ctx, b, from, from.Leaves[0], visit)
}

func remapRowList(ctx context.Context, job *segment.Remap) (written segment.Written, _ error) {
	from, err := rowListFile.Open(ctx, job.From.Folder)
	if err != nil {
		return written, err
	}
	defer from.Close()
	out, err := job.To.Create(ctx, rowListFile.Name, from.Version, from.Leaves, 0)
	if err != nil {
		return written, err
	}
	survivors, err := rowrefs.RemapColumn(ctx, job.Budget, from, from.Leaves[0], out, job.Addresses.MapAll)
	if err != nil {
		return written, err
	}
	return written, out.Finish(uint64(survivors.Kept), nil)
}

// register does for one test what a line in the registry does.
func register(t *testing.T, kind *segment.Type) {
	before := registry.Types
	registry.Types = append(slices.Clip(before), kind)
	t.Cleanup(func() { registry.Types = before })
}

func verify(t *testing.T, uri string) health.Verification {
	t.Helper()
	found, err := health.Verify(t.Context(), open(t, uri), health.VerifyOptions{}, work.Resources{}, nil)
	require.NoError(t, err)
	return found
}

func TestANewTypeNeedsOnlyItsLineInTheRegistry(t *testing.T) {
	kind := rowList
	register(t, &kind)
	listed, err := json.Marshal(index.Types()[len(index.Types())-1])
	require.NoError(t, err)
	assert.JSONEq(t, `{"name": "ROW_LIST", "aliases": ["ROWS"], "category": "scalar", "buildable": true,
		"parameters": [{"name": "colour", "kind": "json", "aliases": [], "default": "", "help": "Has no effect.", "ignored": true}],
		"refuses_unknown_parameters": false, "searches_many_segments_from": ""}`, string(listed))

	root := t.TempDir()
	uri := root + "/t"
	stock(t, root, `write("t").delete("id % 9 = 0")`)
	built, err := job(t, uri).Build(t.Context(), index.Spec{Column: "n", IndexType: "rows", FragmentIDs: []uint32{0, 1}})
	require.NoError(t, err)
	require.NoError(t, commit(t, uri, built.Name, built))
	_, _, err = job(t, uri).Optimize(t.Context(), index.OptimizeOptions{})
	require.NoError(t, err)
	assert.Equal(t, "[0 1 2 3]#2", layout(t, uri, "n_rows_idx"))

	compactNow(t, uri, deferring)
	assert.Equal(t, []string{"n_rows_idx"}, slices.Collect(maps.Keys(describe(t, uri))))
	assert.Equal(t, "RowList", describe(t, uri)["n_rows_idx"].IndexType)
	assert.Equal(t, "[4]#2", layout(t, uri, "n_rows_idx"))
	found := verify(t, uri)
	assert.Empty(t, slices.Concat(found.Faults, found.Unchecked))

	kind.RequiredRows = nil
	found = verify(t, uri)
	require.Len(t, found.Faults, 1)
	assert.Contains(t, found.Faults[0].Message, "it lacks 32 of the live rows")
}

func TestEveryTypeKeepsTheContract(t *testing.T) {
	for _, kind := range registry.Types {
		assert.Same(t, kind, registry.ByURL(kind.URL))
		assert.NotEmpty(t, kind.Category, kind.Name)
		assert.NotEmpty(t, kind.Variants, kind.Name)
		assert.Equal(t, kind.Remap != nil, kind.ListRows != nil, kind.Name)
		assert.Equal(t, kind.Build != nil, kind.CheckField != nil, kind.Name)
		assert.Equal(t, len(kind.Variants) > 1, kind.StoredVariant != nil, kind.Name)
	}
	for _, info := range index.Types() {
		for _, name := range append(info.Aliases, info.Name) {
			_, variant, err := registry.Buildable(strings.ToLower(name))
			if assert.Equal(t, info.Buildable, err == nil, name) && info.Buildable {
				assert.Equal(t, info.Name, variant)
			}
		}
	}
}
