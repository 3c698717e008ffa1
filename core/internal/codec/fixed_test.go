package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

var valueSizes = []int{1, 2, 4, 8}

// packBitByBit follows the format's definition, and returns also the values that survive packing.
func packBitByBit(values []byte, typeBits, width int) (packed, kept []byte) {
	packed, kept = make([]byte, 128*width), make([]byte, len(values))
	order, laneCount := []int{0, 4, 2, 6, 1, 5, 3, 7}, 1024/typeBits
	for i := range 1024 * width {
		lane, row, bit := i%laneCount, i/laneCount/width, i/laneCount%width
		from, inLane := (16*order[row/8]+128*(row%8)+lane)*typeBits+bit, row*width+bit
		to := (inLane/typeBits*laneCount+lane)*typeBits + inLane%typeBits
		set := values[from/8] >> (from % 8) & 1
		packed[to/8] |= set << (to % 8)
		kept[from/8] |= set << (from % 8)
	}
	return packed, kept
}

func TestPackingAtEveryWidth(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		for _, size := range valueSizes {
			typeBits, values := 8*size, dirty(t, BlockValues*size)
			for width := range typeBits + 1 {
				wantPacked, wantValues := packBitByBit(values, typeBits, width)
				packed, unpacked := dirty(t, 128*width), dirty(t, len(values))
				Pack(packed, values, typeBits, width)
				require.Equal(t, wantPacked, packed, "%d of %d bits", width, typeBits)
				Unpack(unpacked, packed, typeBits, width)
				require.Equal(t, wantValues, unpacked, "%d of %d bits", width, typeBits)
				require.Equal(t, width, BitWidth(unpacked, typeBits))
			}
		}
	})
}

func TestPackingRefusesWhatDoesNotFitABlock(t *testing.T) {
	block := make([]byte, 8*BlockValues)
	require.Panics(t, func() { Unpack(block, block, 32, 33) })
	require.Panics(t, func() { Unpack(block, block, 24, 3) })
	require.Panics(t, func() { Unpack(block, block[:127], 32, 1) })
	require.Panics(t, func() { Pack(block, block[:4095], 32, 1) })
}

func TestBitWidthSeesEveryValue(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		for _, size := range valueSizes {
			require.Zero(t, BitWidth(nil, 8*size))
			values := guarded(t, make([]byte, 301*size))
			for at := range values {
				values[at] = 0x10
				require.Equal(t, at%size*8+5, BitWidth(values, 8*size))
				values[at] = 0
			}
		}
	})
}

// makeRuns changes one byte of the value from each run to the next.
func makeRuns(random *rand.Rand, runs, longest, size int) (values, runValues, runLengths []byte) {
	value := randomBytes(random, size)
	for range runs {
		value[random.IntN(size)]++
		for left := 1 + random.IntN(longest); left > 0; left -= 255 {
			values = append(values, bytes.Repeat(value, min(left, 255))...)
			runValues, runLengths = append(runValues, value...), append(runLengths, byte(min(left, 255)))
		}
	}
	return values, runValues, runLengths
}

func TestRuns(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		random := seeded()
		for trial := range 600 {
			size, runs := valueSizes[trial%4], trial/4%75
			values, wantValues, wantLengths := makeRuns(random, runs, []int{1, 9, 700}[random.IntN(3)], size)
			values = guarded(t, values)
			require.Equal(t, runs, CountRuns(values, size))

			runValues, runLengths := AppendRuns([]byte{7}, []byte{9}, values, size)
			require.Equal(t, append([]byte{7}, wantValues...), runValues)
			require.Equal(t, append([]byte{9}, wantLengths...), runLengths)

			for _, count := range []int{len(values) / size, random.IntN(len(values)/size + 1)} {
				expanded := dirty(t, count*size)
				require.NoError(t, ExpandRuns(expanded, guarded(t, wantValues), guarded(t, wantLengths), size))
				require.Equal(t, values[:count*size], expanded)
			}
		}
	})
}

func TestDamagedRuns(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		dst := make([]byte, 400)
		requireCorrupt(t, ExpandRuns(dst, []byte{1, 2, 3}, []byte{200, 200}, 2), "do not match")
		requireCorrupt(t, ExpandRuns(dst, []byte{1, 2}, []byte{199}, 2), "1 values early")
		requireCorrupt(t, ExpandRuns(dst, []byte{1, 2, 3, 4}, []byte{0, 200}, 2), "length 0")
	})
}

func FuzzExpandRuns(f *testing.F) {
	f.Add([]byte{200, 3, 90}, uint16(250), uint8(1))
	f.Add([]byte{1, 0, 255}, uint16(100), uint8(3))
	f.Fuzz(func(t *testing.T, runLengths []byte, count uint16, sizeLog uint8) {
		size := 1 << (sizeLog % 4)
		runValues := dirty(t, len(runLengths)*size)
		var want []byte
		for i := 0; i < len(runLengths) && runLengths[i] > 0; i++ {
			want = append(want, bytes.Repeat(runValues[i*size:][:size], int(runLengths[i]))...)
		}
		eachKernel(func(string) {
			dst := guarded(t, make([]byte, int(count)*size))
			err := ExpandRuns(dst, runValues, guarded(t, runLengths), size)
			require.Equal(t, len(want) >= len(dst), err == nil)
			require.True(t, err != nil || bytes.HasPrefix(want, dst))
		})
	})
}

func TestByteStreamSplit(t *testing.T) {
	for _, size := range valueSizes {
		for count := range 40 {
			values, split, joined := dirty(t, count*size), dirty(t, count*size), guarded(t, make([]byte, count*size))
			SplitBytes(split, values, size)
			for at, b := range values {
				require.Equal(t, b, split[at%size*count+at/size])
			}
			JoinBytes(joined, split, size)
			require.Equal(t, values, joined)
		}
	}
}

func TestBitmaps(t *testing.T) {
	forEachKernel(t, func(t *testing.T) {
		for count := range 150 {
			firstBit := count * 7 % 19
			bitmap, flags := dirty(t, (firstBit+count+7)/8), dirty(t, count)
			UnpackBits(flags, bitmap, firstBit)
			want := make([]byte, (count+7)/8)
			for i, flag := range flags {
				require.Equal(t, bitmap[(firstBit+i)/8]>>((firstBit+i)%8)&1, flag)
				want[i/8] |= flag << (i % 8)
			}
			packed := dirty(t, len(want))
			PackBits(packed, flags)
			require.Equal(t, want, packed)
		}
	})
}
