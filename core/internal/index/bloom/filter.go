package bloom

import (
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/lancecompact/lancecompact/core/internal/file/batch"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

const (
	blockWords = 8
	wordBits   = 32
	// maxBlocks makes 128 MiB.
	maxBlocks = 1 << 22
)

// filter is a split-block Bloom filter, as Parquet defines it: a value sets one bit in each word of one block.
type filter []uint32

func (f filter) Add(values *batch.Batch, from, to int) {
	blocks := uint64(len(f) / blockWords)
	for row := from; row < to; row++ {
		hash := xxhash.Sum64(values.At(&values.Leaf.Shape, row))
		block, low := (*[blockWords]uint32)(f[hash>>32*blocks>>32*blockWords:]), uint32(hash)
		block[0] |= 1 << (low * 0x47b6137b >> 27)
		block[1] |= 1 << (low * 0x44974d91 >> 27)
		block[2] |= 1 << (low * 0x8824ad5b >> 27)
		block[3] |= 1 << (low * 0xa2b7289d >> 27)
		block[4] |= 1 << (low * 0x705495c7 >> 27)
		block[5] |= 1 << (low * 0x2df1424b >> 27)
		block[6] |= 1 << (low * 0x9efc4947 >> 27)
		block[7] |= 1 << (low * 0x5c6bfb31 >> 27)
	}
}

func (f filter) Finish(leaves []*batch.Batch, nulls uint32) {
	leaves[0].Append([]byte{byte(min(nulls, 1))})
	leaves[1].Append(buf.Bytes(f))
	clear(f)
}

// blocksFor returns the least power of two that keeps false positives within a probability.
func blocksFor(values int, probability float64) int {
	blocks := 1
	for blocks < maxBlocks && falsePositives(float64(values)/float64(blocks)) > probability {
		blocks *= 2
	}
	return blocks
}

// falsePositives averages the chance of a hit over a block's number of values, which is Poisson with mean load.
func falsePositives(load float64) (chance float64) {
	// At this load nearly every bit is set. Up to it, terms beyond the last add nothing.
	const saturated, lastTerm = 2 * blockWords * wordBits, 750
	if load > saturated {
		return 1
	}
	weight, unset := math.Exp(-load), 1.0
	for values := 1.0; values < lastTerm; values++ {
		weight, unset = weight*load/values, unset*(1-1.0/wordBits)
		chance += weight * math.Pow(1-unset, blockWords)
	}
	return chance
}
