package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// slice is an argument and the size of its elements.
type slice struct {
	name  string
	bytes int
}

func floats(name string) slice { return slice{name, 4} }

// each runs body on the slices, as many elements at a time as a register has floats, and ends the kernel.
func (w width) each(body func(at []operand.Mem), slices ...slice) {
	left, places := length(slices[0].name), make([]operand.Mem, len(slices))
	for i, s := range slices {
		places[i] = at(base(s.name), 0)
	}
	repeat("next", left, w.bytes/4, func() {
		body(places)
		for i, s := range slices {
			advance(w.bytes/4*s.bytes, places[i].Base)
		}
	})
	finish()
}

func (w width) binary(name string, operation func(dst, b operand.Mem, a reg.Register)) {
	w.function(name, "(dst, a, b []float32)")
	w.each(func(at []operand.Mem) {
		build.VMOVUPS(at[1], w.v(0))
		operation(at[0], at[2], w.v(0))
		build.VMOVUPS(w.v(0), at[0])
	}, floats("dst"), floats("a"), floats("b"))
}

func (w width) subtract() {
	w.binary("subtract", func(_, b operand.Mem, a reg.Register) { build.VSUBPS(b, a, a) })
}

func (w width) multiply() {
	w.binary("multiply", func(_, b operand.Mem, a reg.Register) { build.VMULPS(b, a, a) })
}

func (w width) addDifference() {
	w.binary("addDifference", func(dst, b operand.Mem, a reg.Register) {
		build.VSUBPS(b, a, a)
		build.VADDPS(dst, a, a)
	})
}

// butterfly takes blocks of twice half elements, and pairs each of the first half with its like in the second.
func (w width) butterfly() {
	w.function("butterfly", "(v []float32, half int)")
	v, left, half := base("v"), length("v"), integer("half")
	upper := operand.Mem{Base: v, Index: half, Scale: 4}
	build.Label("block")
	repeat("pair", copyOf(half), w.bytes/4, func() {
		build.VMOVUPS(at(v, 0), w.v(0))
		build.VADDPS(upper, w.v(0), w.v(1))
		build.VSUBPS(upper, w.v(0), w.v(0))
		build.VMOVUPS(w.v(1), at(v, 0))
		build.VMOVUPS(w.v(0), upper)
		advance(w.bytes, v)
	})
	build.LEAQ(upper, v)
	build.SUBQ(half, left)
	build.SUBQ(half, left)
	build.JG(operand.LabelRef("block"))
	finish()
}

// mixLanes does the butterflies whose pairs lie in one register.
func (w width) mixLanes() {
	lanes := w.bytes / 4
	stages := bits.Len(uint(lanes)) - 1
	table := build.GLOBL("mixing"+w.suffix, build.RODATA|build.NOPTR)
	for stage := range stages {
		for lane := range lanes {
			build.DATA(2*stage*w.bytes+4*lane, operand.U32(lane^1<<stage))
		}
		for lane := range lanes {
			build.DATA((2*stage+1)*w.bytes+4*lane, operand.F32(1-2*(lane>>stage&1)))
		}
	}
	w.function("mixLanes", "(v []float32)")
	for i := range 2 * stages {
		build.VMOVUPS(table.Offset(i*w.bytes), w.v(2+i))
	}
	w.each(func(at []operand.Mem) {
		build.VMOVUPS(at[0], w.v(0))
		for stage := range stages {
			partners, signs := w.v(2+2*stage), w.v(3+2*stage)
			build.VPERMPS(w.v(0), partners, w.v(1))
			build.VFMADD213PS(w.v(1), signs, w.v(0))
		}
		build.VMOVUPS(w.v(0), at[0])
	}, floats("v"))
}

func (w width) widenHalves() {
	w.function("widenHalves", "(dst []float32, src []uint16)")
	w.each(func(at []operand.Mem) {
		build.VCVTPH2PS(at[1], w.v(0))
		build.VMOVUPS(w.v(0), at[0])
	}, floats("dst"), slice{"src", 2})
}

// stepper returns what puts the steps of some floats in register 0, as integers.
func (w width) stepper() func(src operand.Mem) {
	low, scale, top := w.spread("low", 2), w.spread("scale", 3), w.spread("top", 4)
	build.VXORPS(x(5), x(5), x(5))
	return func(src operand.Mem) {
		build.VMOVUPS(src, w.v(0))
		build.VSUBPS(low, w.v(0), w.v(0))
		build.VMULPS(scale, w.v(0), w.v(0))
		build.VMAXPS(w.v(5), w.v(0), w.v(0))
		build.VMINPS(top, w.v(0), w.v(0))
		build.VCVTTPS2DQ(w.v(0), w.v(0))
	}
}

func (w width) quantize() {
	w.function("quantize", "(dst []byte, src []float32, low, scale, top float32)")
	steps := w.stepper()
	w.each(func(at []operand.Mem) {
		if steps(at[1]); w.spec == reg.S512 {
			build.VPMOVDB(w.v(0), at[0])
			return
		}
		build.VPSLLD(operand.U8(24), y(0), y(0))
		build.VPSRLD(operand.U8(24), y(0), y(0))
		build.VEXTRACTI128(operand.U8(1), y(0), x(1))
		build.VPACKUSDW(x(1), x(0), x(0))
		build.VPACKUSWB(x(0), x(0), x(0))
		build.VMOVQ(x(0), at[0])
	}, slice{"dst", 1}, floats("src"))
}

func (w width) snap() {
	w.function("snap", "(dst, src []float32, low, scale, top, middle float32)")
	steps, middle := w.stepper(), w.spread("middle", 6)
	w.each(func(at []operand.Mem) {
		steps(at[1])
		build.VCVTDQ2PS(w.v(0), w.v(0))
		build.VSUBPS(middle, w.v(0), w.v(0))
		build.VMOVUPS(w.v(0), at[0])
	}, floats("dst"), floats("src"))
}
