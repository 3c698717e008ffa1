package rabit

import (
	"math/bits"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/file/buf"
)

// Decoder turns codes back into levels. It is safe for concurrent use.
type Decoder struct {
	extraBits int
	// places has, for each bit of a packed block, its dimension times 8 plus its place in that dimension's value.
	places []uint16
}

// NewDecoder finds out where packing puts each bit.
func NewDecoder(bitsPerDim int) *Decoder {
	d := &Decoder{extraBits: bitsPerDim - 1, places: make([]uint16, blockDims*(bitsPerDim-1))}
	packed := make([]byte, len(d.places)/8)
	for dim := range blockDims {
		for bit := range d.extraBits {
			values := buf.Bytes(make([]uint64, blockDims/8))
			values[dim] = 1 << bit
			pack(packed, values, d.extraBits)
			at := slices.IndexFunc(packed, func(b byte) bool { return b != 0 })
			d.places[8*at+bits.TrailingZeros8(packed[at])] = uint16(8*dim + bit)
		}
	}
	return d
}

// Decode fills a byte for each dimension. A level is step times what its byte is above middle. Nine bits lose the lowest.
func (d *Decoder) Decode(levels, signs, extra []byte) (middle, step float32) {
	dropped := max(0, d.extraBits-7)
	for first := 0; first < len(levels); first, extra = first+blockDims, extra[8*d.extraBits:] {
		var block [blockDims]byte
		for at, place := range d.places {
			block[place>>3] |= extra[at>>3] >> (at & 7) & 1 << (place & 7)
		}
		for i := first; i < min(first+blockDims, len(levels)); i++ {
			levels[i] = signs[i>>3]>>(i&7)&1<<(d.extraBits-dropped) | block[i-first]>>dropped
		}
	}
	return float32(int(2)<<(d.extraBits-dropped)-1) / 2, float32(int(1) << dropped)
}
