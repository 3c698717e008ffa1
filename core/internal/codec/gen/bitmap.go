package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const byteOnes = 0x0101010101010101

func packBits() {
	function("packBitsAVX2", "(bitmap, flags []byte)", "fills a bitmap of a multiple of 4 bytes.")
	bitmap, flags := base("bitmap"), base("flags")
	forEach(length("bitmap"), 4, func(offset reg.GPVirtual) {
		v, word := build.YMM(), build.GP32()
		build.VMOVDQU(indexed(flags, offset, 8), v)
		build.VPSLLW(imm(7), v, v)
		build.VPMOVMSKB(v, word)
		build.MOVL(word, indexed(bitmap, offset, 1))
	})
	leave()
}

func unpackBits() {
	function("unpackBitsAVX2", "(flags, bitmap []byte)", "reverses packBitsAVX2.")
	flags, bitmap := base("flags"), base("bitmap")
	// The shuffle gives each byte of the bitmap a word of its own.
	spread := vectorOf(copyOf(operand.U64(0x03020100)))
	build.VPMOVZXBQ(spread.AsX(), spread)
	build.VPSHUFB(wordStarts(), spread, spread)
	diagonal, ones := broadcast(0x8040201008040201), broadcast(byteOnes)
	forEach(length("bitmap"), 4, func(offset reg.GPVirtual) {
		v := build.YMM()
		build.VPBROADCASTD(indexed(bitmap, offset, 1), v)
		build.VPSHUFB(spread, v, v)
		build.VPAND(diagonal, v, v)
		build.VPMINUB(ones, v, v)
		build.VMOVDQU(v, indexed(flags, offset, 8))
	})
	leave()
}

// wordStarts is the shuffle that fills each word with its first byte.
func wordStarts() reg.VecVirtual {
	v := broadcast(8 * byteOnes)
	build.VPSLLDQ(imm(8), v, v)
	return v
}
