// Command gen writes the AVX2 kernels of package codec. Run it with `go generate` in that package.
//
// The kernels check nothing: their Go callers see to every length and to the slack they need.
package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const vectorBytes = 32

func main() {
	pack()
	unpack()
	unionOfWords()
	equalBytes()
	expandRuns()
	packBits()
	unpackBits()
	widenCodes()
	expandCodes()
	separateStrings()
	matchLanes()
	writeCodes()
	findMarks()
	splitStrings()
	build.Generate()
}

func function(name, signature, doc string) {
	build.TEXT(name, build.NOSPLIT, "func"+signature)
	build.Doc(name + " " + doc)
	build.Pragma("noescape")
}

func argument(name string) reg.GPVirtual {
	r := build.GP64()
	build.Load(build.Param(name), r)
	return r
}

func base(slice string) reg.GPVirtual {
	r := build.GP64()
	build.Load(build.Param(slice).Base(), r)
	return r
}

func length(slice string) reg.GPVirtual {
	r := build.GP64()
	build.Load(build.Param(slice).Len(), r)
	return r
}

func zero() reg.GPVirtual {
	r := build.GP64()
	build.XORL(r.As32(), r.As32())
	return r
}

func copyOf(value operand.Op) reg.GPVirtual {
	r := build.GP64()
	build.MOVQ(value, r)
	return r
}

func at(pointer reg.Register, displacement int) operand.Mem {
	return operand.Mem{Base: pointer, Disp: displacement}
}

func indexed(pointer, index reg.Register, scale int) operand.Mem {
	return operand.Mem{Base: pointer, Index: index, Scale: uint8(scale)}
}

func imm(value int) operand.Constant { return operand.Imm(uint64(value)) }

func add(value int, to reg.Register) { build.ADDQ(operand.I32(value), to) }

func vectorOf(word reg.Register) reg.VecVirtual {
	v := build.YMM()
	build.VMOVQ(word, v.AsX())
	return v
}

func broadcast(word uint64) reg.VecVirtual {
	v := vectorOf(copyOf(operand.U64(word)))
	build.VPBROADCASTQ(v.AsX(), v)
	return v
}

func zeroVector() reg.VecVirtual {
	v := build.YMM()
	build.VPXOR(v, v, v)
	return v
}

func leave() {
	build.VZEROUPPER()
	build.RET()
}

var labels int

func newLabel(name string) operand.LabelRef {
	labels++
	return operand.LabelRef(fmt.Sprintf("%s%d", name, labels))
}

func place(label operand.LabelRef) operand.LabelRef {
	build.Label(string(label))
	return label
}

// forEach runs body with an index that goes from 0 by step while it is below limit.
func forEach(limit operand.Op, step int, body func(index reg.GPVirtual)) {
	index, test := zero(), newLabel("test")
	build.JMP(test)
	loop := place(newLabel("loop"))
	body(index)
	add(step, index)
	place(test)
	build.CMPQ(index, limit)
	build.JLT(loop)
}

// laneType holds the instructions that differ with the size of a value.
type laneType struct {
	bytes                        int
	equal, shiftLeft, shiftRight func(a, b, result operand.Op)
	broadcast                    func(operands ...operand.Op)
}

func threeOperands(instruction func(...operand.Op)) func(a, b, result operand.Op) {
	return func(a, b, result operand.Op) { instruction(a, b, result) }
}

var laneTypes = []laneType{
	{1, threeOperands(build.VPCMPEQB), nil, nil, build.VPBROADCASTB},
	{2, threeOperands(build.VPCMPEQW), threeOperands(build.VPSLLW), threeOperands(build.VPSRLW), build.VPBROADCASTW},
	{4, threeOperands(build.VPCMPEQD), threeOperands(build.VPSLLD), threeOperands(build.VPSRLD), build.VPBROADCASTD},
	{8, threeOperands(build.VPCMPEQQ), threeOperands(build.VPSLLQ), threeOperands(build.VPSRLQ), build.VPBROADCASTQ},
}

// forSize emits body once for each type, and runs the one that the size argument names.
func forSize(types []laneType, body func(laneType)) {
	for i, lane := range types {
		other := newLabel("otherSize")
		if i == len(types)-1 {
			body(lane)
			leave()
			return
		}
		build.CMPQ(argument("size"), imm(lane.bytes))
		build.JNE(other)
		body(lane)
		leave()
		place(other)
	}
}
