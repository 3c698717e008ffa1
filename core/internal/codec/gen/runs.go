package main

import (
	"math/bits"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

const stepBytes = 2 * vectorBytes

func equalBytes() {
	function("equalBytesAVX2", "(a, b []byte, size int) int",
		"returns the bytes taken by the values of a that b repeats. len(a) is a multiple of 64.")
	forSize(laneTypes, func(lane laneType) {
		a, b, total := base("a"), base("b"), zero()
		forEach(length("a"), stepBytes, func(offset reg.GPVirtual) {
			for part := 0; part < stepBytes; part += vectorBytes {
				equal, count := build.YMM(), build.GP64()
				build.VMOVDQU(indexed(a, offset, 1).Offset(part), equal)
				lane.equal(indexed(b, offset, 1).Offset(part), equal, equal)
				build.VPMOVMSKB(equal, count.As32())
				build.POPCNTL(count.As32(), count.As32())
				build.ADDQ(count, total)
			}
		})
		build.Store(total, build.ReturnIndex(0))
	})
}

func expandRuns() {
	function("expandRunsAVX2", "(dst, runValues, runLengths []byte, size int) (runs, written int)",
		"stops at a run that is empty or ends within 64 bytes of the end of dst.")
	forSize(laneTypes, func(lane laneType) {
		dst, room, values, lengths := base("dst"), length("dst"), base("runValues"), base("runLengths")
		runs, written, done := zero(), zero(), newLabel("done")
		add(-stepBytes, room)
		forEach(length("runLengths"), 1, func(run reg.GPVirtual) {
			end, value := build.GP64(), build.YMM()
			build.MOVBQZX(indexed(lengths, run, 1), end)
			build.TESTQ(end, end)
			build.JZ(done)
			build.SHLQ(imm(bits.TrailingZeros(uint(lane.bytes))), end)
			build.ADDQ(written, end)
			build.CMPQ(end, room)
			build.JGT(done)
			lane.broadcast(indexed(values, run, lane.bytes), value)
			fill := place(newLabel("fill"))
			build.VMOVDQU(value, indexed(dst, written, 1))
			build.VMOVDQU(value, indexed(dst, written, 1).Offset(vectorBytes))
			add(stepBytes, written)
			build.CMPQ(written, end)
			build.JLT(fill)
			build.MOVQ(end, written)
			build.INCQ(runs)
		})
		place(done)
		build.Store(runs, build.Return("runs"))
		build.Store(written, build.Return("written"))
	})
}
