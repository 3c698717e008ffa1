package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	rowBytes   = 128
	rowVectors = rowBytes / vectorBytes
)

func widthMask(lane laneType, width reg.Register) reg.VecVirtual {
	word := copyOf(operand.I32(-1))
	build.BZHIQ(width, word, word)
	mask := vectorOf(word)
	lane.broadcast(mask.AsX(), mask)
	return mask
}

// forEachRow runs body with the address of each row of values.
func forEachRow(lane laneType, body func(row operand.Mem)) {
	values, starts := base("values"), argument("starts")
	forEach(imm(8*lane.bytes), 1, func(row reg.GPVirtual) {
		start := build.GP64()
		build.MOVWQZX(indexed(starts, row, 2), start)
		build.LEAQ(indexed(values, start, lane.bytes), start)
		body(at(start, 0))
	})
}

func bitsLeft(lane laneType, shift reg.Register) reg.VecVirtual {
	left := copyOf(operand.I32(8 * lane.bytes))
	build.SUBQ(shift, left)
	return vectorOf(left)
}

func pack() {
	function("packAVX2", "(packed, values []byte, starts *[64]uint16, size, width int)",
		"packs one block of values of 2, 4 or 8 bytes to a width of at least 1.")
	forSize(laneTypes[1:], func(lane laneType) {
		packed, width, shift := base("packed"), argument("width"), zero()
		mask := widthMask(lane, width)
		var pending, values [rowVectors]reg.VecVirtual
		for i := range pending {
			pending[i], values[i] = zeroVector(), build.YMM()
		}
		forEachRow(lane, func(row operand.Mem) {
			used, left, next := vectorOf(shift), bitsLeft(lane, shift), newLabel("nextRow")
			for i, value := range values {
				shifted := build.YMM()
				build.VPAND(row.Offset(i*vectorBytes), mask, value)
				lane.shiftLeft(used.AsX(), value, shifted)
				build.VPOR(shifted, pending[i], pending[i])
			}
			build.ADDQ(width, shift)
			build.CMPQ(shift, imm(8*lane.bytes))
			build.JLT(next)
			for i, value := range values {
				build.VMOVDQU(pending[i], at(packed, i*vectorBytes))
				lane.shiftRight(left.AsX(), value, pending[i])
			}
			add(rowBytes, packed)
			add(-8*lane.bytes, shift)
			place(next)
		})
	})
}

func unpack() {
	function("unpackAVX2", "(values, packed []byte, starts *[64]uint16, size, width int)", "reverses packAVX2.")
	forSize(laneTypes[1:], func(lane laneType) {
		packed, width, shift := base("packed"), argument("width"), zero()
		mask := widthMask(lane, width)
		forEachRow(lane, func(row operand.Mem) {
			used, left := vectorOf(shift), bitsLeft(lane, shift)
			// A row that does not overflow reads its own words twice; the mask drops the second copy.
			first, overflow, following := copyOf(packed), copyOf(packed), build.GP64()
			build.LEAQ(at(packed, rowBytes), following)
			build.ADDQ(width, shift)
			build.CMPQ(shift, imm(8*lane.bytes))
			build.CMOVQGT(following, overflow)
			build.CMOVQGE(following, packed)
			build.ANDQ(imm(8*lane.bytes-1), shift)
			for offset := 0; offset < rowBytes; offset += vectorBytes {
				low, high := build.YMM(), build.YMM()
				build.VMOVDQU(at(first, offset), low)
				build.VMOVDQU(at(overflow, offset), high)
				lane.shiftRight(used.AsX(), low, low)
				lane.shiftLeft(left.AsX(), high, high)
				build.VPOR(high, low, low)
				build.VPAND(mask, low, low)
				build.VMOVDQU(low, row.Offset(offset))
			}
		})
	})
}

func unionOfWords() {
	function("unionAVX2", "(values []byte) uint64", "returns the OR of the words in a multiple of 128 bytes.")
	values, union, other := base("values"), zeroVector(), build.YMM()
	forEach(length("values"), rowBytes, func(offset reg.GPVirtual) {
		row := indexed(values, offset, 1)
		build.VMOVDQU(row, other)
		for i := 1; i < rowVectors; i++ {
			build.VPOR(row.Offset(i*vectorBytes), other, other)
		}
		build.VPOR(other, union, union)
	})
	build.VEXTRACTI128(imm(1), union, other.AsX())
	build.VPOR(other.AsX(), union.AsX(), union.AsX())
	build.VPSRLDQ(imm(8), union.AsX(), other.AsX())
	build.VPOR(other.AsX(), union.AsX(), union.AsX())
	word := build.GP64()
	build.VMOVQ(union.AsX(), word)
	build.Store(word, build.ReturnIndex(0))
	leave()
}
