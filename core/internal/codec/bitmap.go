package codec

const (
	byteOnes = 0x0101010101010101
	// A product with this gathers the low bits of eight bytes in the top byte.
	gatherBits = 0x0102040810204080
	// Byte i of this has bit i set.
	diagonalBits = 0x8040201008040201
)

// PackBits writes flags, each 0 or 1, as (len(flags)+7)/8 bytes, least significant bit first.
func PackBits(bitmap, flags []byte) {
	bitmap = bitmap[:(len(flags)+7)/8]
	if useAVX2 {
		bulk := len(flags) &^ 31
		packBitsAVX2(bitmap[:bulk/8], flags)
		bitmap, flags = bitmap[bulk/8:], flags[bulk:]
	}
	for ; len(flags) >= 8; bitmap, flags = bitmap[1:], flags[8:] {
		bitmap[0] = byte(load64(flags, 0) & byteOnes * gatherBits >> 56)
	}
	clear(bitmap)
	for i, flag := range flags {
		bitmap[0] |= flag & 1 << i
	}
}

// UnpackBits fills flags with the bits of bitmap from firstBit on.
func UnpackBits(flags, bitmap []byte, firstBit int) {
	for ; firstBit%8 != 0 && len(flags) > 0; firstBit, flags = firstBit+1, flags[1:] {
		flags[0] = bitmap[firstBit/8] >> (firstBit % 8) & 1
	}
	if len(flags) == 0 {
		return
	}
	bitmap = bitmap[firstBit/8:]
	if useAVX2 {
		bulk := min(len(flags), 8*len(bitmap)) &^ 31
		unpackBitsAVX2(flags, bitmap[:bulk/8])
		bitmap, flags = bitmap[bulk/8:], flags[bulk:]
	}
	for ; len(flags) >= 8; bitmap, flags = bitmap[1:], flags[8:] {
		spread := uint64(bitmap[0]) * byteOnes & diagonalBits
		store64(flags, 0, (spread+0x7f*byteOnes)>>7&byteOnes)
	}
	for i := range flags {
		flags[i] = bitmap[0] >> i & 1
	}
}
