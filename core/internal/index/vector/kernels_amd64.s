#include "textflag.h"

// In each, n is a positive multiple of 16.

#define START \
	MOVQ   a+0(FP), SI  \
	MOVQ   b+8(FP), DI  \
	MOVQ   n+16(FP), CX \
	XORQ   AX, AX       \
	VXORPS Y0, Y0, Y0   \
	VXORPS Y1, Y1, Y1

#define NEXT \
	ADDQ $16, AX \
	CMPQ AX, CX  \
	JB   loop

// SUM adds the lanes of Y0 and Y1 into the lowest of X0.
#define SUM(ADD) \
	ADD          Y1, Y0, Y0    \
	VEXTRACTF128 $1, Y0, X1    \
	ADD          X1, X0, X0    \
	VPSHUFD      $0x4e, X0, X1 \
	ADD          X1, X0, X0    \
	VPSHUFD      $0xb1, X0, X1 \
	ADD          X1, X0, X0    \
	VZEROUPPER

TEXT ·dotAVX2(SB), NOSPLIT, $0-28
	START

loop:
	VMOVUPS     (SI)(AX*4), Y2
	VMOVUPS     32(SI)(AX*4), Y3
	VFMADD231PS (DI)(AX*4), Y2, Y0
	VFMADD231PS 32(DI)(AX*4), Y3, Y1
	NEXT
	SUM(VADDPS)
	MOVSS       X0, ret+24(FP)
	RET

TEXT ·squaredL2AVX2(SB), NOSPLIT, $0-28
	START

loop:
	VMOVUPS     (SI)(AX*4), Y2
	VMOVUPS     32(SI)(AX*4), Y3
	VSUBPS      (DI)(AX*4), Y2, Y2
	VSUBPS      32(DI)(AX*4), Y3, Y3
	VFMADD231PS Y2, Y2, Y0
	VFMADD231PS Y3, Y3, Y1
	NEXT
	SUM(VADDPS)
	MOVSS       X0, ret+24(FP)
	RET

TEXT ·squaredL2BytesAVX2(SB), NOSPLIT, $0-28
	START

loop:
	VPMOVZXBW (SI)(AX*1), Y2
	VPMOVZXBW (DI)(AX*1), Y3
	VPSUBW    Y3, Y2, Y2
	VPMADDWD  Y2, Y2, Y2
	VPADDD    Y2, Y0, Y0
	NEXT
	SUM(VPADDD)
	MOVSS     X0, ret+24(FP)
	RET
