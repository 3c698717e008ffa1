package codec

import "math/bits"

// BlockValues is the number of values in a FastLanes block.
const BlockValues = 1024

// A block is typeBits rows of 1,024 bits. Each lane packs its value from every row, low bits first.
const rowBytes = BlockValues / 8

// rowStarts gives the index of each row's first value.
var rowStarts = func() (starts [64]uint16) {
	for row := range starts {
		starts[row] = uint16(16*int(bits.Reverse8(uint8(row/8))>>5) + 128*(row%8))
	}
	return starts
}()

// Pack writes the low width bits of 1,024 values to 128*width bytes, in FastLanes order.
// typeBits is 8, 16, 32 or 64, and width is at most typeBits.
func Pack(packed, values []byte, typeBits, width int) {
	packed, values = blockSlices(packed, values, typeBits, width)
	switch {
	case width == 0:
	case useAVX2 && typeBits > 8:
		packAVX2(packed, values, &rowStarts, typeBits/8, width)
	default:
		packPortable(packed, values, typeBits, width)
	}
}

// Unpack reverses Pack.
func Unpack(values, packed []byte, typeBits, width int) {
	packed, values = blockSlices(packed, values, typeBits, width)
	switch {
	case width == 0:
		clear(values)
	case useAVX2 && typeBits > 8:
		unpackAVX2(values, packed, &rowStarts, typeBits/8, width)
	default:
		unpackPortable(values, packed, typeBits, width)
	}
}

// blockSlices cuts both slices to one block. It checks all that the assembly relies on.
func blockSlices(packed, values []byte, typeBits, width int) (packedBlock, valuesBlock []byte) {
	checkValueSize(typeBits / 8)
	if width < 0 || width > typeBits || len(packed) < rowBytes*width || len(values) < rowBytes*typeBits {
		panic("codec: the width or the slices do not fit a bit-packed block")
	}
	return packed[:rowBytes*width], values[:rowBytes*typeBits]
}

func valueRow(values []byte, row, typeBits int) *[rowBytes]byte {
	return (*[rowBytes]byte)(values[int(rowStarts[row])*typeBits/8:])
}

// rowPlacement says where a row's bits lie: at shift in one packed row, and what overflows in the
// next. The masks select those two parts of every unpacked value in a word.
type rowPlacement struct {
	first, next     *[rowBytes]byte
	shift, overflow uint
	lowMask         uint64
	highMask        uint64
}

func placeRow(packed []byte, row, typeBits, width int, ones uint64) rowPlacement {
	typeLog := bits.TrailingZeros(uint(typeBits))
	start := row * width
	shift := start & (typeBits - 1)
	fits := min(width, typeBits-shift)
	return rowPlacement{
		first:    (*[rowBytes]byte)(packed[start>>typeLog*rowBytes:]),
		next:     (*[rowBytes]byte)(packed[(start+width-1)>>typeLog*rowBytes:]),
		shift:    uint(shift),
		overflow: uint(fits),
		lowMask:  lowBits(fits) * ones,
		highMask: (lowBits(width) &^ lowBits(fits)) * ones,
	}
}

func packPortable(packed, values []byte, typeBits, width int) {
	clear(packed)
	ones := laneOnes(typeBits)
	for row := range typeBits {
		in, p := valueRow(values, row, typeBits), placeRow(packed, row, typeBits, width, ones)
		if useNEON {
			packRowNEON(in, &p)
			continue
		}
		for at := 0; at <= rowBytes-8; at += 8 {
			store64(p.first[:], at, load64(p.first[:], at)|load64(in[:], at)&p.lowMask<<(p.shift&63))
		}
		if p.highMask == 0 {
			continue
		}
		for at := 0; at <= rowBytes-8; at += 8 {
			store64(p.next[:], at, load64(in[:], at)&p.highMask>>(p.overflow&63))
		}
	}
}

func unpackPortable(values, packed []byte, typeBits, width int) {
	ones := laneOnes(typeBits)
	for row := range typeBits {
		out, p := valueRow(values, row, typeBits), placeRow(packed, row, typeBits, width, ones)
		if useNEON {
			unpackRowNEON(out, &p)
			continue
		}
		for at := 0; at <= rowBytes-8; at += 8 {
			low := load64(p.first[:], at) >> (p.shift & 63) & p.lowMask
			store64(out[:], at, low|load64(p.next[:], at)<<(p.overflow&63)&p.highMask)
		}
	}
}

// BitWidth returns the number of bits that the largest of the unsigned values needs.
func BitWidth(values []byte, typeBits int) int {
	var union uint64
	if bulk := len(values) &^ (rowBytes - 1); useAVX2 {
		union, values = unionAVX2(values[:bulk]), values[bulk:]
	} else if useNEON {
		union, values = unionNEON(values[:bulk]), values[bulk:]
	}
	for ; len(values) >= 8; values = values[8:] {
		union |= load64(values, 0)
	}
	for i, b := range values {
		union |= uint64(b) << (8 * i)
	}
	for half := 32; half >= typeBits; half /= 2 {
		union = union>>half | union&lowBits(half)
	}
	return bits.Len64(union)
}
