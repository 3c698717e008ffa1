// Command gen writes the AVX2 and AVX-512 kernels of package kernel. Run it with `go generate` in that package.
//
// Each kernel is described once and emitted at both widths. None checks anything: the length of its first
// slice is a positive number of whole registers, and the others are as long.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// width is one size of vector register.
type width struct {
	suffix string
	spec   reg.Spec
	bytes  int
}

func main() {
	for _, w := range []width{{"AVX2", reg.S256, 32}, {"AVX512", reg.S512, 64}} {
		w.dot()
		w.squaredL2()
		w.squaredL2Bytes()
		w.squaredL2BytesTo()
		w.subtract()
		w.multiply()
		w.addDifference()
		w.butterfly()
		w.mixLanes()
		w.widenHalves()
		w.quantize()
		w.snap()
		w.scoreTiles()
		w.pickBest()
	}
	prefetch()
	prefetchRows()
	build.Generate()
}

func (w width) function(name, signature string) {
	build.TEXT(name+w.suffix, build.NOSPLIT, "func"+signature)
	build.Pragma("noescape")
}

// v is one of the sixteen registers that both widths have, and x and y are its lower parts.
func (w width) v(i int) reg.Register { return reg.LookupPhysical(reg.KindVector, reg.Index(i), w.spec) }
func x(i int) reg.Register           { return width{spec: reg.S128}.v(i) }
func y(i int) reg.Register           { return width{spec: reg.S256}.v(i) }

func integer(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }
func base(slice string) reg.Register   { return build.Load(build.Param(slice).Base(), build.GP64()) }
func length(slice string) reg.Register { return build.Load(build.Param(slice).Len(), build.GP64()) }

func copyOf(value reg.Register) reg.Register {
	r := build.GP64()
	build.MOVQ(value, r)
	return r
}

func at(pointer reg.Register, offset int) operand.Mem {
	return operand.Mem{Base: pointer, Disp: offset}
}

func advance(bytes int, pointers ...reg.Register) {
	for _, pointer := range pointers {
		build.ADDQ(operand.I32(bytes), pointer)
	}
}

// repeat runs body, and takes step from left, for as long as left has that much.
func repeat(label string, left reg.Register, step int, body func()) {
	build.CMPQ(left, operand.I32(step))
	build.JL(operand.LabelRef(label + "_end"))
	build.Label(label)
	body()
	build.SUBQ(operand.I32(step), left)
	build.CMPQ(left, operand.I32(step))
	build.JGE(operand.LabelRef(label))
	build.Label(label + "_end")
}

// spread fills a register with a float32 argument.
func (w width) spread(name string, i int) reg.Register {
	build.Load(build.Param(name), x(i))
	build.VBROADCASTSS(x(i), w.v(i))
	return w.v(i)
}

// foldHalves combines the parts of register i into its lowest 128 bits, with the help of a spare one.
func (w width) foldHalves(combine func(...operand.Op), i, spare int) {
	if w.spec == reg.S512 {
		build.VEXTRACTF64X4(operand.U8(1), w.v(i), y(spare))
		combine(y(spare), y(i), y(i))
	}
	build.VEXTRACTF128(operand.U8(1), y(i), x(spare))
	combine(x(spare), x(i), x(i))
}

// fold goes on to the lowest 32 bits.
func (w width) fold(combine func(...operand.Op), i, spare int) {
	w.foldHalves(combine, i, spare)
	for _, order := range []operand.U8{0x4e, 0xb1} {
		build.VPSHUFD(order, x(i), x(spare))
		combine(x(spare), x(i), x(i))
	}
}

func finish() {
	build.VZEROUPPER()
	build.RET()
}

func prefetch() {
	width{}.function("prefetch", "(data []byte)")
	data, end := base("data"), length("data")
	build.ADDQ(data, end)
	build.ANDQ(operand.I8(-64), data)
	build.Label("line")
	build.PREFETCHT0(at(data, 0))
	advance(64, data)
	build.CMPQ(data, end)
	build.JB(operand.LabelRef("line"))
	build.RET()
}

func prefetchRows() {
	width{}.function("prefetchRows", "(picks []uint32, rows []byte, stride, bytes int)")
	picks, left, rows, stride, bytes := base("picks"), length("picks"), base("rows"), integer("stride"), integer("bytes")
	repeat("pick", left, 1, func() {
		row, end := rowAt(at(picks, 0), rows, stride), build.GP64()
		build.LEAQ(operand.Mem{Base: row, Index: bytes, Scale: 1}, end)
		build.Label("line")
		build.PREFETCHT0(at(row, 0))
		advance(64, row)
		build.CMPQ(row, end)
		build.JB(operand.LabelRef("line"))
		advance(4, picks)
	})
	build.RET()
}

// rowAt returns the address of the row whose number is in memory.
func rowAt(number operand.Mem, rows, stride reg.Register) reg.Register {
	row := build.GP64()
	build.MOVLQZX(number, row)
	build.IMULQ(stride, row)
	build.ADDQ(rows, row)
	return row
}
