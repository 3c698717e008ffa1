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

func (w width) squaredL2Bytes() {
	w.function("squaredL2Bytes", "(a, b []byte) uint32")
	other, low, zero := w.v(5), w.v(6), w.v(7)
	build.VXORPS(x(7), x(7), x(7))
	w.sum(1, build.VPADDD, func(a reg.Register, b operand.Mem, sum reg.Register) {
		build.VMOVUPS(b, other)
		build.VPMINUB(other, a, low)
		build.VPMAXUB(other, a, a)
		build.VPSUBB(low, a, a)
		build.VPUNPCKLBW(zero, a, low)
		build.VPUNPCKHBW(zero, a, a)
		for _, half := range []reg.Register{low, a} {
			build.VPMADDWD(half, half, half)
			build.VPADDD(half, sum, sum)
		}
	})
}
