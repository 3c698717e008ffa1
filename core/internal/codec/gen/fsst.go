package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These repeat package codec's constants and the layout of its matcher. Its tests compare each
// kernel with a portable twin, and so fail if they drift.
const (
	escapeCode       = 0xFF
	stopByte         = 0xFE
	separatorByte    = 0xFF
	lanes            = 8
	laneTokens       = 16000/lanes + 64
	tokenLengthShift = 12
	slotBits         = 10
	slotMultiplier   = 0x3779B100

	longBytes   = 0
	longMasks   = longBytes + 8<<slotBits
	longTokens  = longMasks + 8<<slotBits
	shortTokens = longTokens + 2<<slotBits
)

const shortOnes = 0x0001000100010001

func widenCodes() {
	function("widenCodesAVX2", "(wide []uint16, codes []byte, count int) (plain bool)",
		"fills wide, a multiple of 16, from codes[1:]. It fails at an unknown code or an escaped 255.")
	wide, codes := base("wide"), base("codes")
	escape, failed, lastCode := broadcast(escapeCode*shortOnes), zeroVector(), argument("count")
	build.DECQ(lastCode)
	last := vectorOf(lastCode)
	build.VPBROADCASTW(last.AsX(), last)
	forEach(length("wide"), 16, func(offset reg.GPVirtual) {
		code, escaped, isEscape, unknown := build.YMM(), build.YMM(), build.YMM(), build.YMM()
		build.VPMOVZXBW(indexed(codes, offset, 1), escaped)
		build.VPMOVZXBW(indexed(codes, offset, 1).Offset(1), code)
		build.VPCMPEQW(escape, escaped, escaped)
		build.VPCMPEQW(escape, code, isEscape)
		build.VPCMPGTW(last, code, unknown)
		build.VPANDN(unknown, isEscape, unknown)
		build.VPBLENDVB(escaped, isEscape, unknown, unknown)
		build.VPOR(unknown, failed, failed)
		build.VPSRLW(imm(15), escaped, escaped)
		build.VPSLLW(imm(8), escaped, escaped)
		build.VPOR(escaped, code, code)
		build.VMOVDQU(code, indexed(wide, offset, 2))
	})
	plain := build.GP8()
	build.VPTEST(failed, failed)
	build.SETEQ(plain)
	build.Store(plain, build.Return("plain"))
	leave()
}

func expandCodes() {
	function("expandCodesAVX2", "(dst []byte, wide []uint16, symbols *[512]uint64, lengths *[512]uint8)",
		"writes each code's symbol, and replaces the code with where that starts.")
	const unrolled = 8
	dst, wide, symbols, lengths, written := base("dst"), base("wide"), argument("symbols"), argument("lengths"), zero()
	forEach(length("wide"), unrolled, func(offset reg.GPVirtual) {
		// It is faster to do the loads first, and then the stores to each buffer together.
		var words [unrolled]reg.VecVirtual
		starts := [unrolled + 1]reg.GPVirtual{written}
		slots := indexed(wide, offset, 2)
		for i := range words {
			code := build.GP64()
			words[i], starts[i+1] = build.XMM(), code
			build.MOVWQZX(slots.Offset(2*i), code)
			build.VMOVQ(indexed(symbols, code, 8), words[i])
			build.MOVBQZX(indexed(lengths, code, 1), code)
			build.ADDQ(starts[i], code)
		}
		for i := range words {
			build.MOVW(starts[i].As16(), slots.Offset(2*i))
		}
		for i, word := range words {
			build.VMOVQ(word, indexed(dst, starts[i], 1))
		}
		build.MOVQ(starts[unrolled], written)
	})
	build.RET()
}

func separateStrings() {
	function("separateStringsAVX2", "(dst, text []byte, ends []int, start int)",
		"is separateStringsPortable, but reads and writes up to 64 bytes too far.")
	dst, text, ends, start, position := base("dst"), base("text"), base("ends"), argument("start"), zero()
	forEach(length("ends"), 1, func(i reg.GPVirtual) {
		end := copyOf(indexed(ends, i, 8))
		build.SUBQ(start, end)
		copyUntil(dst, text, position, end)
		build.MOVB(imm(separatorByte), indexed(dst, end, 1))
		build.INCQ(dst)
		build.MOVQ(end, position)
	})
	leave()
}

func matchLanes() {
	function("matchLanesAVX2", "(tokens *uint16, text []byte, from *[8]int, matcher *uint64) (steps int)",
		"is matchLanesPortable. The pointers are to the first token and to the matcher's first word.")
	var in [lanes]reg.GPVirtual
	for lane := range in {
		in[lane] = base("text")
		build.ADDQ(at(argument("from"), 8*lane), in[lane])
	}
	matcher, tokens := argument("matcher"), argument("tokens")
	loop := place(newLabel("loop"))
	for lane := range in {
		matchStep(matcher, in[lane], at(tokens, 2*laneTokens*lane))
	}
	add(2, tokens)
	for lane := range in {
		build.CMPB(at(in[lane], 0), imm(stopByte))
		build.JNE(loop)
	}
	build.SUBQ(argument("tokens"), tokens)
	build.SHRQ(imm(1), tokens)
	build.Store(tokens, build.Return("steps"))
	build.RET()
}

func matchStep(matcher, in reg.GPVirtual, out operand.Mem) {
	word, slot, token := copyOf(at(in, 0)), build.GP64(), build.GP64()
	build.IMUL3L(operand.U32(slotMultiplier), word.As32(), slot.As32())
	build.MOVWLZX(word.As16(), token.As32())
	build.SHRL(imm(32-slotBits), slot.As32())
	build.MOVWLZX(indexed(matcher, token, 2).Offset(shortTokens), token.As32())
	build.XORQ(indexed(matcher, slot, 8).Offset(longBytes), word)
	build.TESTQ(word, indexed(matcher, slot, 8).Offset(longMasks))
	build.CMOVWEQ(indexed(matcher, slot, 2).Offset(longTokens), token.As16())
	build.MOVW(token.As16(), out)
	build.SHRL(imm(tokenLengthShift), token.As32())
	build.ADDQ(token, in)
}

func writeCodes() {
	function("writeCodesAVX2", "(dst []byte, tokens *uint16, count int, shuffles *[256][16]byte) (written int)",
		"turns a multiple of 32 tokens into codes, and writes up to 8 bytes too far.")
	dst, tokens, shuffles, escape := base("dst"), argument("tokens"), argument("shuffles"), broadcast(escapeCode*shortOnes)
	forEach(argument("count"), 32, func(offset reg.GPVirtual) {
		group, low, high, escapes := indexed(tokens, offset, 2), build.YMM(), build.YMM(), build.GP64()
		build.VMOVDQU(group, low)
		build.VMOVDQU(group.Offset(vectorBytes), high)
		build.VPSLLW(imm(7), low, low)
		build.VPSLLW(imm(7), high, high)
		build.VPACKSSWB(high, low, low)
		build.VPMOVMSKB(low, escapes.As32())
		var codes [4]reg.VecVirtual
		var counts [4]reg.GPVirtual
		// Packing swaps the middle quarters.
		for i, shift := range []int{0, 16, 8, 24} {
			entry := build.GP64()
			codes[i], counts[i] = build.XMM(), build.GP64()
			build.RORXL(imm((shift-4)&31), escapes.As32(), entry.As32())
			build.ANDL(operand.U32(0xFF<<4), entry.As32())
			build.POPCNTL(entry.As32(), counts[i].As32())
			build.VMOVDQU(group.Offset(16*i), codes[i])
			build.VPSLLW(imm(8), codes[i], codes[i])
			build.VPOR(escape.AsX(), codes[i], codes[i])
			build.VPSHUFB(indexed(shuffles, entry, 1), codes[i], codes[i])
		}
		for i := range codes {
			build.VMOVDQU(codes[i], at(dst, 0))
			build.LEAQ(indexed(dst, counts[i], 1).Offset(8), dst)
		}
	})
	build.SUBQ(base("dst"), dst)
	build.Store(dst, build.Return("written"))
	leave()
}

func findMarks() {
	function("findMarksAVX2", "(marks []uint16, codes []byte)",
		"lists where the marks are. It reads up to 64 bytes too far, and writes up to 40 entries too many.")
	const unrolled = 6
	marks, codes := base("marks"), base("codes")
	escape, stop := broadcast(escapeCode*byteOnes), broadcast(stopByte*byteOnes)
	forEach(length("codes"), stepBytes, func(offset reg.GPVirtual) {
		var halves [2]reg.GPVirtual
		for i := range halves {
			block, first, second := indexed(codes, offset, 1).Offset(i*vectorBytes), build.YMM(), build.YMM()
			halves[i] = build.GP64()
			build.VPCMPEQB(block, escape, first)
			build.VPCMPEQB(block.Offset(1), stop, second)
			build.VPAND(second, first, first)
			build.VPMOVMSKB(first, halves[i].As32())
		}
		found, count, next := halves[0], halves[1], copyOf(marks)
		build.SHLQ(imm(vectorBytes), halves[1])
		build.ORQ(halves[1], found)
		build.POPCNTQ(found, count)
		build.LEAQ(indexed(marks, count, 2), marks)
		// Writing spare entries is cheaper than a branch for each mark.
		more := place(newLabel("more"))
		for i := range unrolled {
			build.TZCNTQ(found, count)
			build.ADDL(offset.As32(), count.As32())
			build.MOVW(count.As16(), at(next, 2*i))
			build.BLSRQ(found, found)
		}
		build.LEAQ(at(next, 2*unrolled), next)
		build.JNZ(more)
	})
	leave()
}

func splitStrings() {
	function("splitStringsAVX2", "(dst, codes []byte, marks []uint16, ends []int, start int) (read int)",
		"is splitStringsPortable, but reads and writes up to 64 bytes too far.")
	codes, marks, ends, read := base("codes"), base("marks"), base("ends"), zero()
	// Both are displaced so that a position in codes indexes them.
	dst, start := base("dst"), argument("start")
	build.ADDQ(start, dst)
	forEach(length("ends"), 1, func(i reg.GPVirtual) {
		mark := build.GP64()
		build.MOVWQZX(indexed(marks, i, 2), mark)
		copyUntil(dst, codes, read, mark)
		build.LEAQ(at(mark, 2), read)
		build.ADDQ(start, mark)
		build.MOVQ(mark, indexed(ends, i, 8))
		add(-2, dst)
		add(-2, start)
	})
	build.Store(read, build.Return("read"))
	leave()
}

// copyUntil copies at least one step, and goes on until position has reached end.
func copyUntil(dst, src, position, end reg.GPVirtual) {
	more := place(newLabel("copy"))
	for part := 0; part < stepBytes; part += vectorBytes {
		v := build.YMM()
		build.VMOVDQU(indexed(src, position, 1).Offset(part), v)
		build.VMOVDQU(v, indexed(dst, position, 1).Offset(part))
	}
	add(stepBytes, position)
	build.CMPQ(position, end)
	build.JLT(more)
}
