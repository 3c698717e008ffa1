#include "go_asm.h"
#include "textflag.h"

// SHIFT moves two words left, or right by a negative count. Go's assembler lacks it. It takes the numbers of registers.
#define SHIFT(d, by) WORD $(0x6EE04400 | (by<<16) | (d<<5) | d)

#define SHIFT_FOUR(by) SHIFT(0, by); SHIFT(1, by); SHIFT(2, by); SHIFT(3, by)

#define MASK_FOUR(mask) \
	VAND mask.B16, V0.B16, V0.B16; \
	VAND mask.B16, V1.B16, V1.B16; \
	VAND mask.B16, V2.B16, V2.B16; \
	VAND mask.B16, V3.B16, V3.B16

// UNITE_FOUR adds the bits of V0 to V3 to V4 to V7.
#define UNITE_FOUR \
	VORR V0.B16, V4.B16, V4.B16; \
	VORR V1.B16, V5.B16, V5.B16; \
	VORR V2.B16, V6.B16, V6.B16; \
	VORR V3.B16, V7.B16, V7.B16

// PLACEMENT loads that at R1: its rows into R2 and R3, its shifts into R4 and R5, and its masks into V18 and V19.
#define PLACEMENT \
	MOVD rowPlacement_first(R1), R2; \
	MOVD rowPlacement_next(R1), R3; \
	MOVD rowPlacement_shift(R1), R4; \
	MOVD rowPlacement_overflow(R1), R5; \
	MOVD rowPlacement_lowMask(R1), R6; \
	MOVD rowPlacement_highMask(R1), R7; \
	VDUP R6, V18.D2; \
	VDUP R7, V19.D2

// func packRowNEON(values *[128]byte, p *rowPlacement)
TEXT ·packRowNEON(SB), NOSPLIT, $0-16
	MOVD values+0(FP), R0
	MOVD p+8(FP), R1
	PLACEMENT
	NEG  R5, R5
	VDUP R4, V16.D2
	VDUP R5, V17.D2
	MOVD $2, R8

half:
	VLD1   (R0), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1   (R2), [V4.D2, V5.D2, V6.D2, V7.D2]
	MASK_FOUR(V18)
	SHIFT_FOUR(16)
	UNITE_FOUR
	VST1.P [V4.D2, V5.D2, V6.D2, V7.D2], 64(R2)
	VLD1.P 64(R0), [V0.D2, V1.D2, V2.D2, V3.D2]
	CBZ    R7, fits
	MASK_FOUR(V19)
	SHIFT_FOUR(17)
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R3)

fits:
	SUB  $1, R8
	CBNZ R8, half
	RET

// func unpackRowNEON(values *[128]byte, p *rowPlacement)
TEXT ·unpackRowNEON(SB), NOSPLIT, $0-16
	MOVD values+0(FP), R0
	MOVD p+8(FP), R1
	PLACEMENT
	NEG  R4, R4
	VDUP R4, V16.D2
	VDUP R5, V17.D2
	MOVD $2, R8

half:
	VLD1.P 64(R2), [V0.D2, V1.D2, V2.D2, V3.D2]
	SHIFT_FOUR(16)
	VAND   V18.B16, V0.B16, V4.B16
	VAND   V18.B16, V1.B16, V5.B16
	VAND   V18.B16, V2.B16, V6.B16
	VAND   V18.B16, V3.B16, V7.B16
	VLD1.P 64(R3), [V0.D2, V1.D2, V2.D2, V3.D2]
	SHIFT_FOUR(17)
	MASK_FOUR(V19)
	UNITE_FOUR
	VST1.P [V4.D2, V5.D2, V6.D2, V7.D2], 64(R0)
	SUB    $1, R8
	CBNZ   R8, half
	RET

// func unionNEON(values []byte) uint64
TEXT ·unionNEON(SB), NOSPLIT, $0-32
	MOVD  values_base+0(FP), R0
	MOVD  values_len+8(FP), R1
	VMOVI $0, V4.B16
	VMOVI $0, V5.B16
	VMOVI $0, V6.B16
	VMOVI $0, V7.B16

next:
	CBZ    R1, done
	VLD1.P 64(R0), [V0.D2, V1.D2, V2.D2, V3.D2]
	UNITE_FOUR
	SUB    $64, R1
	B      next

done:
	VORR V5.B16, V4.B16, V4.B16
	VORR V7.B16, V6.B16, V6.B16
	VORR V6.B16, V4.B16, V4.B16
	VMOV V4.D[0], R0
	VMOV V4.D[1], R1
	ORR  R1, R0
	MOVD R0, ret+24(FP)
	RET

// func widenCodesNEON(wide []uint16, codes []byte, count int) (plain bool)
TEXT ·widenCodesNEON(SB), NOSPLIT, $0-57
	MOVD  wide_base+0(FP), R0
	MOVD  wide_len+8(FP), R1
	MOVD  codes_base+24(FP), R2
	MOVD  count+48(FP), R4
	ADD   $1, R2, R3
	VDUP  R4, V16.B16
	VMOVI $255, V17.B16
	VMOVI $0, V18.B16

next:
	CBZ    R1, done
	VLD1.P 16(R2), [V0.B16]
	VLD1.P 16(R3), [V1.B16]

	// V0 marks the codes that follow an escape, V2 the escapes, and V3 the codes that are no symbol's.
	VCMEQ V17.B16, V0.B16, V0.B16
	VCMEQ V17.B16, V1.B16, V2.B16
	VUMAX V16.B16, V1.B16, V3.B16
	VCMEQ V1.B16, V3.B16, V3.B16

	// After an escape, only 255 is refused. Elsewhere, it is the only one of V3 that is not.
	VAND V0.B16, V3.B16, V4.B16
	VEOR V4.B16, V3.B16, V3.B16
	VEOR V2.B16, V3.B16, V3.B16
	VORR V3.B16, V18.B16, V18.B16

	VUSHR  $7, V0.B16, V0.B16
	VZIP1  V0.B16, V1.B16, V4.B16
	VZIP2  V0.B16, V1.B16, V5.B16
	VST1.P [V4.B16, V5.B16], 32(R0)
	SUB    $16, R1
	B      next

done:
	VMOV V18.D[0], R0
	VMOV V18.D[1], R1
	ORR  R1, R0
	CMP  $0, R0
	CSET EQ, R0
	MOVB R0, plain+56(FP)
	RET

// EXPAND_CODE writes the symbol of the code in a register, and stores where that starts in place of the code.
#define EXPAND_CODE(code) \
	FMOVD  (R3)(code<<3), F0; \
	MOVBU  (R4)(code), code;  \
	MOVH.P R5, 2(R1);         \
	FMOVD  F0, (R0)(R5);      \
	ADD    code, R5

// func expandCodesNEON(dst []byte, wide []uint16, symbols *[512]uint64, lengths *[512]uint8)
TEXT ·expandCodesNEON(SB), NOSPLIT, $0-64
	MOVD dst_base+0(FP), R0
	MOVD wide_base+24(FP), R1
	MOVD wide_len+32(FP), R2
	MOVD symbols+48(FP), R3
	MOVD lengths+56(FP), R4
	MOVD $0, R5

next:
	CBZ   R2, done
	MOVHU (R1), R6
	MOVHU 2(R1), R7
	MOVHU 4(R1), R8
	MOVHU 6(R1), R9
	EXPAND_CODE(R6)
	EXPAND_CODE(R7)
	EXPAND_CODE(R8)
	EXPAND_CODE(R9)
	SUB   $4, R2
	B     next

done:
	RET
