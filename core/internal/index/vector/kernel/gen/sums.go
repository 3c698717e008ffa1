package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sum emits a kernel that adds up term over two slices. Four sums side by side hide the latency of each.
func (w width) sum(elementBytes int, add func(...operand.Op), term func(a reg.Register, b operand.Mem, sum reg.Register)) {
	const sums = 4
	a, b, left := base("a"), base("b"), length("a")
	for i := range sums {
		build.VXORPS(x(i), x(i), x(i))
	}
	step := func(label string, registers int) {
		repeat(label, left, registers*w.bytes/elementBytes, func() {
			for i := range registers {
				build.VMOVUPS(at(a, i*w.bytes), w.v(sums))
				term(w.v(sums), at(b, i*w.bytes), w.v(i))
			}
			advance(registers*w.bytes, a, b)
		})
	}
	step("several", sums)
	step("single", 1)
	add(w.v(1), w.v(0), w.v(0))
	add(w.v(3), w.v(2), w.v(2))
	add(w.v(2), w.v(0), w.v(0))
	w.fold(add, 0, 1)
	result, _ := build.ReturnIndex(0).Resolve()
	build.VMOVSS(x(0), result.Addr)
	finish()
}

func (w width) dot() {
	w.function("dot", "(a, b []float32) float32")
	w.sum(4, build.VADDPS, func(a reg.Register, b operand.Mem, sum reg.Register) { build.VFMADD231PS(b, a, sum) })
}

func (w width) squaredL2() {
	w.function("squaredL2", "(a, b []float32) float32")
	w.sum(4, build.VADDPS, func(a reg.Register, b operand.Mem, sum reg.Register) {
		build.VSUBPS(b, a, a)
		build.VFMADD231PS(a, a, sum)
	})
}

// addSquaredBytes adds the squared differences of a and b to a sum. It uses registers 5 and 6, and needs 7 to be zero.
func (w width) addSquaredBytes(a reg.Register, b operand.Mem, sum reg.Register) {
	high, low, zero := w.v(5), w.v(6), w.v(7)
	build.VMOVUPS(b, high)
	build.VPMINUB(high, a, low)
	build.VPMAXUB(high, a, high)
	build.VPSUBB(low, high, high)
	build.VPUNPCKLBW(zero, high, low)
	build.VPUNPCKHBW(zero, high, high)
	for _, half := range []reg.Register{low, high} {
		build.VPMADDWD(half, half, half)
		build.VPADDD(half, sum, sum)
	}
}

func (w width) squaredL2Bytes() {
	w.function("squaredL2Bytes", "(a, b []byte) uint32")
	build.VXORPS(x(7), x(7), x(7))
	w.sum(1, build.VPADDD, w.addSquaredBytes)
}

// squaredL2BytesTo takes two picks at a time, and has no use for the length of picks.
func (w width) squaredL2BytesTo() {
	w.function("squaredL2BytesTo", "(a []byte, sums, picks []uint32, rows []byte)")
	a, size, sums, left, picks, rows := base("a"), length("a"), base("sums"), length("sums"), base("picks"), base("rows")
	build.VXORPS(x(7), x(7), x(7))
	repeat("pair", left, 2, func() {
		pair, offset := []reg.Register{rowAt(at(picks, 0), rows, size), rowAt(at(picks, 4), rows, size)}, build.GP64()
		build.XORQ(offset, offset)
		build.VXORPS(x(0), x(0), x(0))
		build.VXORPS(x(1), x(1), x(1))
		build.Label("part")
		build.VMOVUPS(operand.Mem{Base: a, Index: offset, Scale: 1}, w.v(4))
		for i, row := range pair {
			w.addSquaredBytes(w.v(4), operand.Mem{Base: row, Index: offset, Scale: 1}, w.v(i))
		}
		advance(w.bytes, offset)
		build.CMPQ(offset, size)
		build.JB(operand.LabelRef("part"))
		// Interleaved, the two sums share the rest of the fold.
		build.VPUNPCKLDQ(w.v(1), w.v(0), w.v(2))
		build.VPUNPCKHDQ(w.v(1), w.v(0), w.v(0))
		build.VPADDD(w.v(2), w.v(0), w.v(0))
		w.foldHalves(build.VPADDD, 0, 1)
		build.VPSHUFD(operand.U8(0x4e), x(0), x(1))
		build.VPADDD(x(1), x(0), x(0))
		build.VMOVQ(x(0), at(sums, 0))
		advance(8, sums, picks)
	})
	finish()
}
