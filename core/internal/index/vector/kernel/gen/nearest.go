package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A tile is six rows against two registers of centroids, whose scores fill twelve registers.
const tileRows = 6

func (w width) score(row, half int) reg.Register { return w.v(2*row + half) }

// scoreTiles is described with its portable twin.
func (w width) scoreTiles() {
	w.function("scoreTiles", "(leaders, rows, groups []float32, stride, dim int)")
	leaders, left, tile, stride := base("leaders"), length("leaders"), base("rows"), integer("stride")
	build.SHLQ(operand.U8(2), stride)
	first, end := base("groups"), length("groups")
	build.LEAQ(operand.Mem{Base: first, Index: end, Scale: 4}, end)
	threeRows := build.GP64()
	build.LEAQ(operand.Mem{Base: stride, Index: stride, Scale: 2}, threeRows)
	repeat("tile", left, tileRows*2*w.bytes/4, func() {
		group := copyOf(first)
		build.Label("group")
		for row := range tileRows {
			build.VMOVUPS(at(group, 0), w.score(row, 0))
			build.VMOVUPS(at(group, w.bytes), w.score(row, 1))
		}
		advance(2*w.bytes, group)
		upper, lower, dims := copyOf(tile), copyOf(tile), integer("dim")
		build.ADDQ(threeRows, lower)
		repeat("several", dims, 4, func() { w.accumulate(4, group, upper, lower, stride) })
		repeat("single", dims, 1, func() { w.accumulate(1, group, upper, lower, stride) })
		w.challenge(leaders, group)
		advance(2*w.bytes, group)
		build.CMPQ(group, end)
		build.JB(operand.LabelRef("group"))
		build.LEAQ(operand.Mem{Base: tile, Index: threeRows, Scale: 2}, tile)
		advance(tileRows*2*w.bytes, leaders)
	})
	finish()
}

// accumulate takes the products of some dimensions from the scores.
func (w width) accumulate(dims int, group, upper, lower, stride reg.Register) {
	for dim := range dims {
		build.VMOVUPS(at(group, 2*dim*w.bytes), w.v(12))
		build.VMOVUPS(at(group, (2*dim+1)*w.bytes), w.v(13))
		for row := range tileRows {
			value := at([]reg.Register{upper, lower}[row/3], 4*dim)
			if row%3 > 0 {
				value = value.Idx(stride, uint8(row%3))
			}
			build.VBROADCASTSS(value, w.v(14))
			build.VFNMADD231PS(w.v(12), w.v(14), w.score(row, 0))
			build.VFNMADD231PS(w.v(13), w.v(14), w.score(row, 1))
		}
	}
	advance(2*dims*w.bytes, group)
	advance(4*dims, upper, lower)
}

// challenge lets each score replace its lane's leader. The sign of their difference serves as the mask, which
// keeps the multipliers free, and since numbers rise from group to group the newer one is the greater.
func (w width) challenge(leaders, numbers reg.Register) {
	best, number, wins := w.v(12), w.v(13), w.v(14)
	for row := range tileRows {
		build.VMOVUPS(at(leaders, 2*row*w.bytes), best)
		build.VMOVUPS(at(leaders, (2*row+1)*w.bytes), number)
		for half := range 2 {
			build.VSUBPS(best, w.score(row, half), wins)
			build.VMINPS(best, w.score(row, half), best)
			build.VPSRAD(operand.U8(31), wins, wins)
			build.VANDPS(at(numbers, half*w.bytes), wins, wins)
			build.VPMAXUD(wins, number, number)
		}
		build.VMOVUPS(best, at(leaders, 2*row*w.bytes))
		build.VMOVUPS(number, at(leaders, (2*row+1)*w.bytes))
	}
}

// pickBest takes the lowest number among the lanes that have a row's lowest score.
func (w width) pickBest() {
	w.function("pickBest", "(nearest []uint32, leaders []float32)")
	nearest, left, leaders := base("nearest"), length("nearest"), base("leaders")
	repeat("row", left, 1, func() {
		build.VMOVUPS(at(leaders, 0), w.v(0))
		w.fold(build.VMINPS, 0, 1)
		build.VBROADCASTSS(x(0), w.v(0))
		build.VSUBPS(at(leaders, 0), w.v(0), w.v(0))
		build.VPSRAD(operand.U8(31), w.v(0), w.v(0))
		build.VORPS(at(leaders, w.bytes), w.v(0), w.v(0))
		w.fold(build.VPMINUD, 0, 1)
		build.VMOVSS(x(0), at(nearest, 0))
		advance(4, nearest)
		advance(2*w.bytes, leaders)
	})
	finish()
}
