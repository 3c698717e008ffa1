package connect_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// conform runs a test that every store must pass.
func conform(t *testing.T, test func(*testing.T, store.Store)) {
	onEach(t, append([]string{"local"}, schemes...), func(t *testing.T, p place) { test(t, p.open(t)) })
}

func assertHolds(t *testing.T, s store.Store, path string, want []byte) {
	t.Helper()
	got, err := s.ReadAll(t.Context(), path)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, got), "%s has %d bytes, which are not the %d written", path, len(got), len(want))
}

func TestFilesComeBackAsTheyWerePut(t *testing.T) {
	conform(t, func(t *testing.T, s store.Store) {
		files := map[string][]byte{"empty": {}, "a b/$x+y/50%/%41/é表?#&=": noise(10), "one": {1}, "large": noise(4<<20 + 1)}
		var names []string
		for path, data := range files {
			require.NoError(t, s.Put(t.Context(), path, []byte("to be replaced")))
			require.NoError(t, s.Put(t.Context(), path, data))
			assertHolds(t, s, path, data)
			info, err := s.Stat(t.Context(), path)
			require.NoError(t, err)
			assert.EqualValues(t, len(data), info.Size)
			assert.WithinDuration(t, time.Now(), info.Modified, time.Hour)
			names = append(names, path)
		}
		assert.ElementsMatch(t, names, filesUnder(t, s, ""))
		for _, path := range names {
			require.NoError(t, s.Delete(t.Context(), path))
			require.NoError(t, s.Delete(t.Context(), path))
		}
		assert.Empty(t, filesUnder(t, s, ""))
	})
}

func TestAMissingFileIsNamed(t *testing.T) {
	conform(t, func(t *testing.T, s store.Store) {
		_, readErr := s.ReadAll(t.Context(), "no/such")
		_, statErr := s.Stat(t.Context(), "no/such")
		_, openErr := s.Open(t.Context(), "no/such")
		for _, err := range []error{readErr, statErr, openErr} {
			assert.ErrorIs(t, err, fs.ErrNotExist)
			assert.ErrorContains(t, err, s.Location("no/such"))
		}
		assert.Empty(t, filesUnder(t, s, "no"))
	})
}

func TestAPathCannotLeaveTheRoot(t *testing.T) {
	conform(t, func(t *testing.T, s store.Store) {
		for _, path := range []string{"../x", "a/../../x", "/x"} {
			_, err := s.ReadAll(t.Context(), path)
			for _, err := range []error{err, s.Put(t.Context(), path, nil), s.Delete(t.Context(), path)} {
				assert.Equal(t, errs.Corrupt, errs.KindOf(err), path)
			}
		}
	})
}

func TestListGivesDirectChildren(t *testing.T) {
	conform(t, func(t *testing.T, s store.Store) {
		for _, path := range []string{"f/a", "f/sub/b", "f/sub/c", "f.txt", "fx/d"} {
			require.NoError(t, s.Put(t.Context(), path, []byte("123")))
		}
		listed, err := s.List(t.Context(), "f")
		require.NoError(t, err)
		require.Len(t, listed, 2)
		for _, info := range listed {
			assert.True(t, (info.Name == "a" && info.Size == 3 && !info.IsFolder) || (info.Name == "sub" && info.IsFolder), info)
		}
	})
}

func TestListFollowsPages(t *testing.T) {
	onEach(t, []string{"s3", "gs"}, func(t *testing.T, p place) {
		const count = 1001
		s := p.open(t)
		require.NoError(t, work.InParallel(t.Context(), count, 8, func(ctx context.Context, i int) error {
			return s.Put(ctx, fmt.Sprint("f/", i), nil)
		}))
		assert.Len(t, filesUnder(t, s, "f"), count)
	})
}

func TestOnlyOnePutNewWins(t *testing.T) {
	conform(t, func(t *testing.T, s store.Store) {
		require.NoError(t, s.PutNew(t.Context(), "v/1", []byte("first")))
		outcomes := make([]error, 8)
		var racing sync.WaitGroup
		for i := range outcomes {
			racing.Go(func() { outcomes[i] = s.PutNew(t.Context(), "v/1", []byte{byte(i)}) })
		}
		racing.Wait()
		for _, err := range outcomes {
			assert.ErrorIs(t, err, fs.ErrExist)
			assert.NotErrorIs(t, err, store.ErrUncertain)
		}
		assertHolds(t, s, "v/1", []byte("first"))
		assert.Equal(t, []string{"v/1"}, filesUnder(t, s, ""))
	})
}

func TestRangesReadLikeAFile(t *testing.T) {
	conform(t, func(t *testing.T, s store.Store) {
		data := noise(6<<20 + 5)
		require.NoError(t, s.Put(t.Context(), "f", data))
		reader, err := s.Open(t.Context(), "f")
		require.NoError(t, err)
		require.EqualValues(t, len(data), reader.Size())
		random := rand.New(rand.NewPCG(1, 2))
		for range 60 {
			position, into := random.IntN(len(data)+100), make([]byte, 1+random.IntN(1<<random.IntN(24)))
			want := data[min(position, len(data)):min(position+len(into), len(data))]
			n, err := reader.ReadAt(into, int64(position))
			if len(want) < len(into) {
				require.ErrorIs(t, err, io.EOF)
			} else {
				require.NoError(t, err)
			}
			require.True(t, bytes.Equal(want, into[:n]), "%d bytes at %d", len(into), position)
		}
		assert.NoError(t, reader.Close())
	})
}

// writeParts writes a file's parts all at once, and leaves it to be committed.
func writeParts(ctx context.Context, s store.Store, path string, data []byte, partBytes int) (store.Writer, error) {
	writer, err := s.Create(ctx, path, 0)
	if err != nil {
		return nil, err
	}
	parts := (len(data) + partBytes - 1) / partBytes
	return writer, work.InParallel(context.WithoutCancel(ctx), parts, parts, func(_ context.Context, i int) error {
		number := parts - 1 - i
		part := store.Part{Number: number, Position: int64(number * partBytes), Last: i == 0}
		return writer.WritePart(part, data[part.Position:min(len(data), (number+1)*partBytes)])
	})
}

func TestPartsMakeAFileOrNothing(t *testing.T) {
	conform(t, func(t *testing.T, s store.Store) {
		for _, size := range []int{0, 100, store.MinPartBytes + 7} {
			data := noise(size)
			writer, err := writeParts(t.Context(), s, "d/kept.lance", data, store.MinPartBytes)
			require.NoError(t, err)
			require.NoError(t, writer.Commit(int64(size)))
			assertHolds(t, s, "d/kept.lance", data)
			writer, err = writeParts(t.Context(), s, "d/aborted.lance", data, store.MinPartBytes)
			require.NoError(t, err)
			writer.Abort()
			assert.Equal(t, []string{"d/kept.lance"}, filesUnder(t, s, ""))
			require.NoError(t, s.Delete(t.Context(), "d/kept.lance"))
		}
	})
}

func TestMorePartsThanOneRequestComposes(t *testing.T) {
	onEach(t, []string{"gs", "az"}, func(t *testing.T, p place) {
		s, data := p.open(t), noise(700)
		writer, err := writeParts(t.Context(), s, "f", data, 10)
		require.NoError(t, err)
		require.NoError(t, writer.Commit(700))
		assertHolds(t, s, "f", data)
		assert.Equal(t, []string{"f"}, filesUnder(t, s, ""))
	})
}

func TestCancellationStopsAllButTidying(t *testing.T) {
	conform(t, func(t *testing.T, s store.Store) {
		require.NoError(t, s.Put(t.Context(), "f", nil))
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := s.ReadAll(ctx, "f")
		assert.Equal(t, errs.Cancelled, errs.KindOf(err))
		err = s.PutNew(ctx, "g", nil)
		assert.Equal(t, errs.Cancelled, errs.KindOf(err))
		assert.NotErrorIs(t, err, store.ErrUncertain)
		assert.NoError(t, s.Delete(ctx, "f"))
		assert.Empty(t, filesUnder(t, s, ""))
	})
}
