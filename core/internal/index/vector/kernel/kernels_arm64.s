#include "textflag.h"

// Go's assembler lacks these. They take the numbers of registers, the destination first.
#define FADD4(d, n, m) WORD $(0x4E20D400 | (m<<16) | (n<<5) | d)
#define FSUB4(d, n, m) WORD $(0x4EA0D400 | (m<<16) | (n<<5) | d)
#define FMUL4(d, n, m) WORD $(0x6E20DC00 | (m<<16) | (n<<5) | d)
#define FADDP4(d, n, m) WORD $(0x6E20D400 | (m<<16) | (n<<5) | d)
#define FCMGT4(d, n, m) WORD $(0x6EA0E400 | (m<<16) | (n<<5) | d)
#define UABD16(d, n, m) WORD $(0x6E207400 | (m<<16) | (n<<5) | d)
#define UMULL_LOW(d, n, m) WORD $(0x2E20C000 | (m<<16) | (n<<5) | d)
#define UMULL_HIGH(d, n, m) WORD $(0x6E20C000 | (m<<16) | (n<<5) | d)
#define UADALP8(d, n) WORD $(0x6E606800 | (n<<5) | d)

#define CLEAR(v) VEOR v.B16, v.B16, v.B16

// SUM_FOUR leaves the sum of all lanes of V0 to V3 in F0.
#define SUM_FOUR FADD4(0, 0, 1); FADD4(2, 2, 3); FADD4(0, 0, 2); FADDP4(0, 0, 0); FADDP4(0, 0, 0)

// func dotNEON(a, b []float32) float32
TEXT ·dotNEON(SB), NOSPLIT, $0-52
	MOVD a_base+0(FP), R0
	MOVD a_len+8(FP), R2
	MOVD b_base+24(FP), R1
	CLEAR(V0)
	CLEAR(V1)
	CLEAR(V2)
	CLEAR(V3)

four:
	CMP    $16, R2
	BLT    one
	VLD1.P 64(R0), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P 64(R1), [V8.S4, V9.S4, V10.S4, V11.S4]
	VFMLA  V4.S4, V8.S4, V0.S4
	VFMLA  V5.S4, V9.S4, V1.S4
	VFMLA  V6.S4, V10.S4, V2.S4
	VFMLA  V7.S4, V11.S4, V3.S4
	SUB    $16, R2
	B      four

one:
	CBZ    R2, done
	VLD1.P 16(R0), [V4.S4]
	VLD1.P 16(R1), [V8.S4]
	VFMLA  V4.S4, V8.S4, V0.S4
	SUB    $4, R2
	B      one

done:
	SUM_FOUR
	FMOVS F0, ret+48(FP)
	RET

// func squaredL2NEON(a, b []float32) float32
TEXT ·squaredL2NEON(SB), NOSPLIT, $0-52
	MOVD a_base+0(FP), R0
	MOVD a_len+8(FP), R2
	MOVD b_base+24(FP), R1
	CLEAR(V0)
	CLEAR(V1)
	CLEAR(V2)
	CLEAR(V3)

four:
	CMP    $16, R2
	BLT    one
	VLD1.P 64(R0), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P 64(R1), [V8.S4, V9.S4, V10.S4, V11.S4]
	FSUB4(4, 4, 8)
	VFMLA  V4.S4, V4.S4, V0.S4
	FSUB4(5, 5, 9)
	VFMLA  V5.S4, V5.S4, V1.S4
	FSUB4(6, 6, 10)
	VFMLA  V6.S4, V6.S4, V2.S4
	FSUB4(7, 7, 11)
	VFMLA  V7.S4, V7.S4, V3.S4
	SUB    $16, R2
	B      four

one:
	CBZ    R2, done
	VLD1.P 16(R0), [V4.S4]
	VLD1.P 16(R1), [V8.S4]
	FSUB4(4, 4, 8)
	VFMLA  V4.S4, V4.S4, V0.S4
	SUB    $4, R2
	B      one

done:
	SUM_FOUR
	FMOVS F0, ret+48(FP)
	RET

// func squaredL2BytesNEON(a, b []byte) uint32
TEXT ·squaredL2BytesNEON(SB), NOSPLIT, $0-52
	MOVD a_base+0(FP), R0
	MOVD a_len+8(FP), R2
	MOVD b_base+24(FP), R1
	CLEAR(V0)
	CLEAR(V1)

next:
	CBZ    R2, done
	VLD1.P 16(R0), [V2.B16]
	VLD1.P 16(R1), [V3.B16]
	UABD16(2, 2, 3)
	UMULL_LOW(4, 2, 2)
	UMULL_HIGH(5, 2, 2)
	UADALP8(0, 4)
	UADALP8(1, 5)
	SUB    $16, R2
	B      next

done:
	VADD  V1.S4, V0.S4, V0.S4
	VADDV V0.S4, V0
	VMOV  V0.S[0], R0
	MOVW  R0, ret+48(FP)
	RET

// func subtractNEON(dst, a, b []float32)
TEXT ·subtractNEON(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R3
	MOVD a_base+24(FP), R1
	MOVD b_base+48(FP), R2

next:
	CBZ    R3, done
	VLD1.P 16(R1), [V0.S4]
	VLD1.P 16(R2), [V1.S4]
	FSUB4(0, 0, 1)
	VST1.P [V0.S4], 16(R0)
	SUB    $4, R3
	B      next

done:
	RET

// func multiplyNEON(dst, a, b []float32)
TEXT ·multiplyNEON(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R3
	MOVD a_base+24(FP), R1
	MOVD b_base+48(FP), R2

next:
	CBZ    R3, done
	VLD1.P 16(R1), [V0.S4]
	VLD1.P 16(R2), [V1.S4]
	FMUL4(0, 0, 1)
	VST1.P [V0.S4], 16(R0)
	SUB    $4, R3
	B      next

done:
	RET

// func addDifferenceNEON(dst, a, b []float32)
TEXT ·addDifferenceNEON(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R3
	MOVD a_base+24(FP), R1
	MOVD b_base+48(FP), R2

next:
	CBZ    R3, done
	VLD1.P 16(R1), [V0.S4]
	VLD1.P 16(R2), [V1.S4]
	VLD1   (R0), [V2.S4]
	FSUB4(0, 0, 1)
	FADD4(0, 0, 2)
	VST1.P [V0.S4], 16(R0)
	SUB    $4, R3
	B      next

done:
	RET

// SCORE takes a row's next number times the centroids' coordinates, in V12 and V13, from the row's two scores.
#define SCORE(row, first, second) \
	VLD1R.P 4(row), [V14.S4]; \
	VFMLS   V12.S4, V14.S4, first.S4; \
	VFMLS   V13.S4, V14.S4, second.S4

// LEAD puts a register of scores, by its name and number, among the leaders in V14 and V15.
#define LEAD(scores, n, centroids) \
	FCMGT4(16, 14, n); \
	VBIT V16.B16, scores.B16, V14.B16; \
	VBIT V16.B16, centroids.B16, V15.B16

#define LEAD_ROW(first, m, second, n) \
	VLD1   (R15), [V14.S4, V15.S4]; \
	LEAD(first, m, V12); \
	LEAD(second, n, V13); \
	VST1.P [V14.S4, V15.S4], 32(R15)

// func scoreTilesNEON(leaders, rows, groups []float32, stride, dim int)
TEXT ·scoreTilesNEON(SB), NOSPLIT, $0-88
	MOVD leaders_base+0(FP), R0
	MOVD leaders_len+8(FP), R1
	MOVD rows_base+24(FP), R2
	MOVD groups_base+48(FP), R3
	MOVD groups_len+56(FP), R4
	MOVD stride+72(FP), R5
	MOVD dim+80(FP), R6
	ADD  R1<<2, R0, R1
	ADD  R4<<2, R3, R4
	LSL  $2, R5

tile:
	MOVD R3, R7

group:
	// Each of the six rows starts from the biases.
	VLD1   (R7), [V0.S4, V1.S4]
	VLD1   (R7), [V2.S4, V3.S4]
	VLD1   (R7), [V4.S4, V5.S4]
	VLD1   (R7), [V6.S4, V7.S4]
	VLD1   (R7), [V8.S4, V9.S4]
	VLD1.P 32(R7), [V10.S4, V11.S4]
	MOVD   R2, R8
	ADD    R5, R8, R9
	ADD    R5, R9, R10
	ADD    R5, R10, R11
	ADD    R5, R11, R12
	ADD    R5, R12, R13
	MOVD   R6, R14

dimension:
	VLD1.P 32(R7), [V12.S4, V13.S4]
	SCORE(R8, V0, V1)
	SCORE(R9, V2, V3)
	SCORE(R10, V4, V5)
	SCORE(R11, V6, V7)
	SCORE(R12, V8, V9)
	SCORE(R13, V10, V11)
	SUB    $1, R14
	CBNZ   R14, dimension

	VLD1.P 32(R7), [V12.S4, V13.S4]
	MOVD   R0, R15
	LEAD_ROW(V0, 0, V1, 1)
	LEAD_ROW(V2, 2, V3, 3)
	LEAD_ROW(V4, 4, V5, 5)
	LEAD_ROW(V6, 6, V7, 7)
	LEAD_ROW(V8, 8, V9, 9)
	LEAD_ROW(V10, 10, V11, 11)
	CMP    R4, R7
	BLO    group

	ADD  R5<<2, R2
	ADD  R5<<1, R2
	MOVD R15, R0
	CMP  R1, R0
	BLO  tile
	RET

// func prefetch(data []byte)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVD data_base+0(FP), R0
	MOVD data_len+8(FP), R1

next:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	SUBS $64, R1
	BGT  next
	RET
