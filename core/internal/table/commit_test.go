package table

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/store/faulty"
)

func reserving(base *Snapshot, count int) Change {
	return Change{
		ReadVersion: base.Version(),
		Check:       func(uint64, *pb.Transaction) error { return nil },
		Apply: func(_ context.Context, draft *Draft) (*pb.Transaction, error) {
			_, transaction, err := draft.ReserveFragments(count)
			return transaction, err
		},
	}
}

func firstVersion() *pb.Manifest {
	return &pb.Manifest{Version: 1, Writer: &pb.Manifest_Writer{Library: "lance"}, Fragments: []*pb.Fragment{{Id: 4}}}
}

func withUnknown[M proto.Message](message M, number protowire.Number) M {
	message.ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), "future"))
	return message
}

func transactionFiles(root string) []string {
	names, _ := filepath.Glob(filepath.Join(root, TransactionsFolder, "*"))
	return names
}

func TestACommitInheritsAllButWhatIsItsOwn(t *testing.T) {
	root := t.TempDir()
	manifest := withUnknown(firstVersion(), 900)
	manifest.Fragments = []*pb.Fragment{withUnknown(&pb.Fragment{Id: 4, Files: []*pb.DataFile{withUnknown(&pb.DataFile{}, 901)}}, 902)}
	manifest.Config, manifest.Tag = map[string]string{"team": "search"}, "old"
	manifest.ReaderFlags, manifest.WriterFlags = flagDeletions|flagMixedFileVersions, flagDeletions|flagMixedFileVersions
	indexes := withUnknown(&pb.IndexSection{Segments: []*pb.IndexMetadata{withUnknown(&pb.IndexMetadata{Name: "i"}, 903)}}, 904)
	data, err := encodeManifest(&Snapshot{Manifest: manifest, Indexes: indexes}, nil)
	require.NoError(t, err)
	require.NoError(t, store.NewLocal(root).Put(t.Context(), ascending.path(1), data))

	base := open(t, root)
	_, err = base.Table.Commit(t.Context(), reserving(base, 3))
	require.NoError(t, err)
	assert.True(t, proto.Equal(manifest, base.Manifest), "the base was edited")
	require.FileExists(t, filepath.Join(root, "_versions/2.manifest"))

	got, want := open(t, root), proto.CloneOf(manifest)
	want.Version, want.Tag, want.MaxFragmentId = 2, "", new(uint32(7))
	want.ReaderFlags, want.WriterFlags = flagMixedFileVersions, flagMixedFileVersions|flagConfig
	want.Writer = &pb.Manifest_Writer{Library: "lancecompact", Version: "15.0.0"}
	want.CommittedAt, want.TransactionFile = got.Manifest.CommittedAt, filepath.Base(transactionFiles(root)[0])
	assert.True(t, proto.Equal(want, got.Manifest), "%v", got.Manifest)
	assert.True(t, proto.Equal(indexes, got.Indexes))
	assert.NotZero(t, got.Manifest.CommittedAt.GetSeconds())
}

func TestRacingCommitsAllLand(t *testing.T) {
	root := t.TempDir()
	writeVersion(t, root, firstVersion(), nil)
	const writers = 8
	ends := make([]uint32, writers)
	var group errgroup.Group
	for i := range writers {
		base := open(t, root)
		group.Go(func() error {
			committed, err := base.Table.Commit(t.Context(), reserving(base, 10))
			if err == nil {
				ends[i] = committed.Manifest.GetMaxFragmentId()
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	slices.Sort(ends)
	assert.Equal(t, []uint32{14, 24, 34, 44, 54, 64, 74, 84}, ends)
	assert.Len(t, transactionFiles(root), writers)
}

func TestAFailedPutIsReadBack(t *testing.T) {
	failing := func(method string) faulty.Hook {
		return func(op faulty.Op) error {
			if op.Method == method && op.Path == descending.path(2) {
				return faulty.ErrInjected
			}
			return nil
		}
	}
	for name, c := range map[string]struct {
		before, after faulty.Hook
		err           error
		latest        uint64
		transactions  int
	}{
		"refused":    {failing("PutNew"), nil, faulty.ErrInjected, 1, 0},
		"lost reply": {nil, failing("PutNew"), nil, 2, 1},
		"unknown":    {failing("ReadAll"), failing("PutNew"), ErrOutcomeUnknown, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			writeVersion(t, root, firstVersion(), nil)
			base := open(t, root)
			base.Table.Store = &faulty.Store{Store: base.Table.Store, Before: c.before, After: c.after}
			_, err := base.Table.Commit(t.Context(), reserving(base, 1))
			assert.ErrorIs(t, err, c.err)
			assert.Equal(t, c.latest, open(t, root).Version())
			assert.Len(t, transactionFiles(root), c.transactions)
		})
	}
}

func TestAnUnknownOperationStopsACommit(t *testing.T) {
	root, next := t.TempDir(), firstVersion()
	writeVersion(t, root, firstVersion(), nil)
	base := open(t, root)
	next.Version = 2
	writeVersion(t, root, next, withUnknown(&pb.Transaction{}, 131))
	_, err := base.Table.Commit(t.Context(), reserving(base, 1))
	assertKind(t, err, errs.Conflict, "version 2 was made by an unknown operation, number 131")
	assert.Empty(t, transactionFiles(root))
}

func TestAReplacedTableIsNotTakenForTheOldOne(t *testing.T) {
	root, other := t.TempDir(), firstVersion()
	writeVersion(t, root, firstVersion(), nil)
	base := open(t, root)
	require.NoError(t, os.RemoveAll(root))
	other.Fragments[0].Id = 50
	writeVersion(t, root, other, nil)
	committed, err := base.Table.Commit(t.Context(), reserving(base, 1))
	require.NoError(t, err)
	assert.NotNil(t, committed.Fragment(50))
}

func TestFragmentIDsCanRunOut(t *testing.T) {
	draft := &Draft{Snapshot: Snapshot{Manifest: &pb.Manifest{MaxFragmentId: new(uint32(1<<32 - 3))}}}
	first, _, err := draft.ReserveFragments(2)
	require.NoError(t, err)
	assert.EqualValues(t, 1<<32-2, first)
	_, _, err = draft.ReserveFragments(1)
	assertKind(t, err, errs.Refused, "run out")
}

// BenchmarkOpenAndReplaceAll is the table's share of a compaction: one load and two commits.
func BenchmarkOpenAndReplaceAll(b *testing.B) {
	for _, count := range []int{2000, 20_000} {
		manifest := &pb.Manifest{Version: 1, Writer: &pb.Manifest_Writer{}, DataFormat: &pb.Manifest_DataFormat{Name: "lance", Version: "2.2"}}
		for id := range uint64(count) {
			data := &pb.DataFile{Path: fmt.Sprintf("%050d.lance", id), Fields: []int32{0, 1, 2}, Columns: []int32{0, 1, 2}, Size: 70_000}
			manifest.Fragments = append(manifest.Fragments, &pb.Fragment{Id: id, PhysicalRows: 100, Files: []*pb.DataFile{data}})
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				root := b.TempDir()
				writeVersion(b, root, manifest, nil)
				b.StartTimer()
				base := open(b, root)
				reserved, err := base.Table.Commit(b.Context(), reserving(base, 1))
				require.NoError(b, err)
				change := reserving(reserved, 0)
				change.Apply = func(_ context.Context, draft *Draft) (*pb.Transaction, error) {
					merged := []*pb.Fragment{{Id: uint64(count)}}
					return draft.Rewrite([]*pb.Transaction_Rewrite_Group{{OldFragments: base.Manifest.Fragments, NewFragments: merged}})
				}
				_, err = base.Table.Commit(b.Context(), change)
				require.NoError(b, err)
			}
		})
	}
}
