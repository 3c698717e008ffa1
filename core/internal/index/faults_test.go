package index_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/compact"
	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/index"
	"github.com/lancecompact/lancecompact/core/internal/index/follow"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
	"github.com/lancecompact/lancecompact/core/internal/table"
)

func TestEachStorageOperationMayFail(t *testing.T) {
	root := t.TempDir()
	stock(t, root, `
ds = write("t", rows=40, per_file=20)
ds.create_scalar_index("n", "BITMAP", name="ix")
ds.optimize.compact_files(defer_index_remap=True)
ds.delete("id < 8")`)
	calls := map[string]func(context.Context, *table.Snapshot) error{
		"compact": func(ctx context.Context, s *table.Snapshot) error {
			_, _, err := compact.Compact(ctx, s, options(t), nil)
			return err
		},
		"catch_up": func(ctx context.Context, s *table.Snapshot) error {
			_, _, err := follow.NewJob(jobOn(s).Writer).CatchUp(ctx)
			return err
		},
		"create": func(ctx context.Context, s *table.Snapshot) error {
			_, err := jobOn(s).Create(ctx, index.Spec{Column: "n", IndexType: "ZONEMAP", Name: "ix"})
			return err
		},
	}
	var survivors []string
	for call, run := range calls {
		for _, fault := range []string{"failure", "lost_reply", "cancellation"} {
			survivors = append(survivors, failEach(t, root, call+fault, fault, run)...)
		}
	}
	require.NotEmpty(t, survivors)
	stock(t, root, `for name in args[1:]: assert unindexed(name) == 0`, survivors...)
}

// failEach fails one operation after another, and returns the tables on which the call succeeded all the same.
func failEach(t *testing.T, root, prefix, fault string, run func(context.Context, *table.Snapshot) error) (survivors []string) {
	base, indexFiles := open(t, root+"/t"), files(t, root+"/t/_indices")
	uri := ""
	for n := int64(1); ; n++ {
		if uri == "" {
			uri = copyTable(t, root+"/t", fmt.Sprint(root, "/", prefix, n))
		}
		nth := &faulty.Nth{N: n}
		err := runWithFault(t.Context(), uri, fault, nth, run)
		if !nth.Fired() {
			require.NoError(t, err)
			require.Greater(t, n, int64(2))
			return survivors
		}
		now := open(t, uri)
		if err == nil {
			require.NotEqual(t, base.Indexes.String(), now.Indexes.String())
			survivors = append(survivors, filepath.Base(uri))
		} else {
			require.True(t, errors.Is(err, faulty.ErrInjected) || errs.KindOf(err) == errs.Cancelled, "%s %d: %v", prefix, n, err)
			require.Equal(t, base.Indexes.String(), now.Indexes.String(), "%s %d", prefix, n)
			require.Equal(t, indexFiles, files(t, uri+"/_indices"), "%s %d", prefix, n)
		}
		if now.Version() != base.Version() {
			uri = ""
		}
	}
}

func runWithFault(ctx context.Context, uri, fault string, nth *faulty.Nth, run func(context.Context, *table.Snapshot) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	before, after := faulty.Hook(nth.Hook), faulty.Hook(nil)
	switch fault {
	case "lost_reply":
		before, after = nil, nth.Hook
	case "cancellation":
		before = func(op faulty.Op) error {
			if nth.Hook(op) != nil {
				cancel()
			}
			return nil
		}
	}
	snapshot, err := openWith(ctx, uri, before, after)
	if err != nil {
		return err
	}
	return run(ctx, snapshot)
}
