package store

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// named has files that hold their names.
type named struct {
	Store
	requests int
}

func (n *named) OpenTail(_ context.Context, path string, _ int64, tailBytes func(int64) int64) (RemoteReader, []byte, error) {
	n.requests++
	return heldFile{bytes.NewReader([]byte(path))}, []byte(path[max(0, len(path)-int(tailBytes(0))):]), nil
}

func TestAReadCacheHoldsOnlyWhatOneRequestReadsWhole(t *testing.T) {
	for path, requests := range map[string]int{"tiny": 1, "too long": 3} {
		behind := new(named)
		cache := &ReadCache{Remote: behind}
		for range 3 {
			reader, tail, err := cache.OpenTail(t.Context(), path, 0, func(int64) int64 { return 4 })
			require.NoError(t, err)
			assert.Equal(t, path[len(path)-4:], string(tail))
			require.NoError(t, reader.Fetch(t.Context(), tail[:2], 1))
			assert.Equal(t, path[1:3], string(tail[:2]))
			assert.Error(t, reader.Fetch(t.Context(), tail, 5))
		}
		assert.Equal(t, requests, behind.requests)
	}
}
