package inverted

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A packed block of 128 or 256 values has 4 or 8 lanes of 32. Value i is in lane i modulo the lanes. Each lane is
// a stream of bits in 32-bit words, and the lanes' words alternate.
const (
	smallBlock = 128
	largeBlock = 256
	laneValues = 32
)

var le = binary.LittleEndian

func bitWidth(values []uint32) int {
	var all uint32
	for _, value := range values {
		all |= value
	}
	return bits.Len32(all)
}

// appendPacked packs a block of values that fit the width. It does two lanes at a time, as halves of a word.
func appendPacked(dst []byte, values []uint32, width int) []byte {
	lanes, size := len(values)/laneValues, len(dst)
	dst = slices.Grow(dst, 4*lanes*width)[:size+4*lanes*width]
	for lane := 0; lane < lanes && width > 0; lane += 2 {
		var even, odd uint64
		filled, at := 0, size+4*lane
		for i := lane; i+1 < len(values); i += lanes {
			even |= uint64(values[i]) << (filled & 63)
			odd |= uint64(values[i+1]) << (filled & 63)
			if filled += width; filled >= 32 {
				le.PutUint64(dst[at:], even&(1<<32-1)|odd<<32)
				even, odd, filled, at = even>>32, odd>>32, filled-32, at+4*lanes
			}
		}
	}
	return dst
}

// decoder reads encoded numbers. Once the bytes run out or make no sense it is damaged, and gives zeros.
type decoder struct {
	rest    []byte
	damaged bool
}

func (d *decoder) fail() { d.rest, d.damaged = nil, true }

// finished reports whether the bytes were sound, and all used.
func (d *decoder) finished() bool { return !d.damaged && len(d.rest) == 0 }

func (d *decoder) take(n int) (taken []byte) {
	if n > len(d.rest) {
		d.fail()
		return make([]byte, n)
	}
	taken, d.rest = d.rest[:n], d.rest[n:]
	return taken
}

func (d *decoder) byte() int { return int(d.take(1)[0]) }

func (d *decoder) word() uint32 { return le.Uint32(d.take(4)) }

func (d *decoder) varints(values []uint32) {
	rest := d.rest
	for i := range values {
		if len(rest) > 0 && rest[0] < 0x80 {
			values[i], rest = uint32(rest[0]), rest[1:]
			continue
		}
		value, n := binary.Uvarint(rest)
		if n <= 0 || value >= 1<<32 {
			clear(values)
			d.fail()
			return
		}
		values[i], rest = uint32(value), rest[n:]
	}
	d.rest = rest
}

func appendVarints(dst []byte, values []uint32) []byte {
	for _, value := range values {
		dst = binary.AppendUvarint(dst, uint64(value))
	}
	return dst
}

// unpack fills a block of values.
func (d *decoder) unpack(values []uint32, width int) {
	if width > 32 {
		d.fail()
	}
	if width == 0 || d.damaged {
		clear(values)
		return
	}
	lanes, mask := len(values)/laneValues, uint64(1)<<width-1
	packed := d.take(4 * lanes * width)
	for lane := 0; lane < lanes; lane += 2 {
		var even, odd uint64
		filled, at := 0, 4*lane
		for i := lane; i+1 < len(values); i += lanes {
			if filled < width {
				words := le.Uint64(packed[at:])
				even, odd = even|words&(1<<32-1)<<(filled&63), odd|words>>32<<(filled&63)
				filled, at = filled+32, at+4*lanes
			}
			values[i], values[i+1] = uint32(even&mask), uint32(odd&mask)
			even, odd, filled = even>>(width&63), odd>>(width&63), filled-width
		}
	}
}

// appendWithWidth packs a block after a byte for its width.
func appendWithWidth(dst []byte, values []uint32) []byte {
	width := bitWidth(values)
	return appendPacked(append(dst, byte(width)), values, width)
}

// maxPatches is how many values of a patched block may be wider than the rest.
const maxPatches = 31

// appendPatched packs a block at the width that makes it smallest, followed by the place and the high bits of each
// value that is wider. It changes values.
func appendPatched(dst []byte, values []uint32) []byte {
	var ofWidth [33]int
	for _, value := range values {
		ofWidth[bits.Len32(value)]++
	}
	widest := bitWidth(values)
	best, bestSize, bestPatches := widest, len(values)*widest/8, 0
	for width, patches := widest-1, 0; width >= 0; width-- {
		if patches += ofWidth[width+1]; patches > maxPatches {
			break
		}
		size := len(values) * width / 8
		for wider := width + 1; wider <= widest; wider++ {
			size += ofWidth[wider] * (1 + (wider-width+6)/7)
		}
		if size < bestSize {
			best, bestSize, bestPatches = width, size, patches
		}
	}
	patches := make([]byte, 0, maxPatches*(1+binary.MaxVarintLen32))
	for i, value := range values {
		if high := value >> best; high != 0 {
			patches, values[i] = binary.AppendUvarint(append(patches, byte(i)), uint64(high)), value^high<<best
		}
	}
	return append(appendPacked(append(dst, byte(best), byte(bestPatches)), values, best), patches...)
}

// unpackPatched fills a large block.
func (d *decoder) unpackPatched(values []uint32) {
	width, patches := d.byte(), d.byte()
	d.unpack(values, width)
	for range patches {
		var high [1]uint32
		place := d.byte()
		d.varints(high[:])
		values[place] |= high[0] << width
	}
}
