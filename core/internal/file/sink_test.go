package file

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/pages"
	"github.com/lancecompact/lancecompact/core/internal/store"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// partStore is a remote store with one file, which keeps that file's parts.
type partStore struct {
	store.Remote
	mu     sync.Mutex
	parts  []keptPart
	copied int64
}

type keptPart struct {
	store.Part
	data []byte
}

type sourceBytes struct {
	*bytes.Reader
	data []byte
}

func (*sourceBytes) Close() error { return nil }

func (s *partStore) Create(context.Context, string, int64) (store.Writer, error) { return s, nil }
func (*partStore) Commit(int64) error                                            { return nil }
func (*partStore) Abort()                                                        {}
func (*partStore) CanCopy(store.Reader) bool                                     { return true }

func (s *partStore) WritePart(part store.Part, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parts = append(s.parts, keptPart{part, slices.Clone(data)})
	return nil
}

func (s *partStore) CopyPart(part store.Part, from store.Reader, position, size int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parts, s.copied = append(s.parts, keptPart{part, from.(*sourceBytes).data[position : position+size]}), s.copied+size
	return nil
}

// join checks the parts as S3 would.
func (s *partStore) join(t *testing.T) (whole []byte) {
	slices.SortFunc(s.parts, func(a, b keptPart) int { return a.Number - b.Number })
	for number, part := range s.parts {
		require.Equal(t, []int{number, len(whole)}, []int{part.Number, int(part.Position)})
		require.True(t, len(part.data) >= store.MinPartBytes || number == len(s.parts)-1, "part %d has %d bytes", number, len(part.data))
		whole = append(whole, part.data...)
	}
	return whole
}

func TestCopiedAndWrittenRangesMakeValidParts(t *testing.T) {
	data := make([]byte, 24<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	source := &File{Size: int64(len(data)), reader: &sourceBytes{bytes.NewReader(data), data}, remote: &remote{}}
	sizes := []int64{0, 1, 100, 3 << 20, store.MinPartBytes, store.MinPartBytes + 1, 8 << 20, 11<<20 + 3, 22 << 20}
	var copied int64
	for seed := range uint64(20) {
		random, to := rand.New(rand.NewPCG(seed, 0)), &partStore{}
		sink, err := NewSink(t.Context(), to, "", 0, budget.New(1, 64<<20<<(seed%3)).Blocks)
		require.NoError(t, err)
		wanted, ranges := make([]pages.Extent, 6), make([]*Range, 6)
		for i := range wanted {
			wanted[i] = pages.Extent{Position: 32 * random.Int64N(1000), Size: sizes[random.IntN(len(sizes))]}
		}
		// Even seeds fill each range before the next is reserved.
		require.NoError(t, work.InParallel(t.Context(), len(wanted), 1+int(seed%2)*3, func(_ context.Context, i int) error {
			var runs []sourceRun
			if sink.storeCanCopy(source, wanted[i]) {
				runs = []sourceRun{{file: source, Extent: wanted[i], endsBuffer: i%3 > 0}}
			}
			ranges[i] = sink.reserve(wanted[i].Size, bufferAlignment, runs)
			return ranges[i].copyOf(source, wanted[i])
		}))
		require.NoError(t, sink.Commit())
		whole := to.join(t)
		require.EqualValues(t, sink.Size(), len(whole))
		for i, where := range wanted {
			require.True(t, bytes.Equal(data[where.Position:where.End()], whole[ranges[i].Position:][:where.Size]), "seed %d, range %d", seed, i)
		}
		copied += to.copied
	}
	assert.Positive(t, copied)
}
