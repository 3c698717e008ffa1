package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompressionRoundTripsFromManyGoroutines(t *testing.T) {
	var group sync.WaitGroup
	for _, content := range [][]byte{nil, {1}, sentences(900, 6).data, randomBytes(seeded(), 5000), make([]byte, 5<<20)} {
		for _, scheme := range []Scheme{None, LZ4, Zstd} {
			group.Go(func() {
				for _, level := range []int{-5, 0, 7} {
					compressed := Compress([]byte("ab"), content, scheme, level)
					restored, err := Decompress(compressed[:2:2], compressed[2:], scheme, len(content))
					assert.NoError(t, err)
					assert.True(t, bytes.Equal(append([]byte("ab"), content...), restored))
				}
			})
		}
	}
	group.Wait()
}

func streamedFrame(t testing.TB, content []byte) []byte {
	var frame bytes.Buffer
	writer, err := zstd.NewWriter(&frame)
	require.NoError(t, err)
	_, err = writer.Write(content)
	require.NoError(t, err)
	require.NoError(t, writer.Flush()) // so that the header cannot hold the size
	require.NoError(t, writer.Close())
	return frame.Bytes()
}

func TestBareZstdFrames(t *testing.T) {
	for _, content := range [][]byte{bytes.Repeat([]byte("lance "), 100000), sentences(9000, 6).data, []byte("a")} {
		for _, frame := range [][]byte{Compress(nil, content, Zstd, 0)[8:], streamedFrame(t, content)} {
			for _, limit := range []int{len(content), math.MaxInt} {
				restored, err := Decompress([]byte("ab"), frame, Zstd, limit)
				require.NoError(t, err)
				require.Equal(t, append([]byte("ab"), content...), restored)
			}
			for _, limit := range []int{len(content) - 1, len(content) / 2} {
				_, err := Decompress(nil, frame, Zstd, limit)
				requireCorrupt(t, err, "zstd data")
			}
		}
	}
}

func TestDamagedCompression(t *testing.T) {
	content := sentences(99, 6).data
	for _, scheme := range []Scheme{LZ4, Zstd} {
		good := Compress(nil, content, scheme, 0)
		claiming := func(size int) []byte {
			return slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(size)), good[4:])
		}
		_, err := Decompress(nil, good, scheme, len(content)-1)
		requireCorrupt(t, err, "are possible")
		_, err = Decompress(nil, claiming(math.MaxInt32), scheme, math.MaxInt)
		requireCorrupt(t, err, "are possible")
		for _, damaged := range [][]byte{claiming(0), claiming(len(content) - 1), claiming(len(content) + 1), good[:3], good[:99]} {
			_, err = Decompress(nil, damaged, scheme, math.MaxInt)
			requireCorrupt(t, err, "data")
		}
	}
}

func TestLZ4ThatClaimsNoBytesButHasSome(t *testing.T) {
	block := append([]byte{0, 0, 0, 0, 0x10}, make([]byte, 40)...)
	_, err := Decompress(nil, block, LZ4, 100)
	assert.ErrorContains(t, err, "LZ4 data is damaged")
}

func FuzzDecompress(f *testing.F) {
	content := sentences(20, 6).data
	f.Add(Compress(nil, content, LZ4, 0))
	f.Add(Compress(nil, content, Zstd, 0))
	f.Add(streamedFrame(f, content))
	f.Fuzz(func(t *testing.T, src []byte) {
		const limit = 1 << 16
		for _, scheme := range []Scheme{None, LZ4, Zstd} {
			restored, err := Decompress(nil, guarded(t, src), scheme, limit)
			require.LessOrEqual(t, len(restored), limit)
			if err != nil {
				requireCorrupt(t, err, "data")
			}
		}
	})
}
