package rabit

import "github.com/lancecompact/lancecompact/core/internal/file/buf"

// The bits below the sign are stored in blocks of 64 dimensions, arranged so that readers unpack them by shifts.
const blockDims = 64

func padded(dim int) int { return (dim + blockDims - 1) / blockDims * blockDims }

// ExtraBytes is the size of a code of the given bits without its signs.
func ExtraBytes(dim, bits int) int { return padded(dim) * (bits - 1) / 8 }

// ones has the lowest bit of each byte. A word holds the values of eight dimensions.
const ones = 0x0101010101010101

// pack stores the low bits of each value.
func pack(dst, values []byte, bits int) {
	var block [8]uint64
	for ; len(values) > 0; dst, values = dst[8*bits:], values[blockDims:] {
		packBlock(&block, (*[8]uint64)(buf.View[uint64](values)), bits)
		copy(dst, buf.Bytes(block[:bits]))
	}
}

// packBlock fills as many words as there are bits. An odd number above one has its top bit in a word of its own.
func packBlock(dst, v *[8]uint64, bits int) {
	low := func(word, bits int) uint64 { return v[word] & (ones * (1<<bits - 1)) }
	switch bits {
	case 1:
		dst[0] = 0
		for word := range v {
			dst[0] |= low(word, 1) * 0x0102040810204080 >> 56 << (8 * word)
		}
		return
	case 2, 3:
		for i := range 2 {
			dst[i] = low(i, 2) | low(2+i, 2)<<2 | low(4+i, 2)<<4 | low(6+i, 2)<<6
		}
	case 4:
		for i := range 4 {
			dst[i] = low(2*i, 4) | low(2*i+1, 4)<<4
		}
	case 5:
		for i, word := range [...]int{0, 1, 4, 5} {
			dst[i] = low(word, 4) | low(word+2, 4)<<4
		}
	case 6, 7:
		for i := range 6 {
			dst[i] = low(i, 6) | v[6+i%2]>>(i&^1)&(3*ones)<<6
		}
	default:
		*dst = *v
	}
	if bits%2 == 1 {
		dst[bits-1] = 0
		for word, values := range v {
			dst[bits-1] |= values >> (bits - 1) & ones << word
		}
	}
}
