//go:build !purego

#include "textflag.h"

// SPREAD copies the low byte of AX to all 16 bytes of x.
#define SPREAD(x) \
	MOVQ      AX, x; \
	PUNPCKLBW x, x;  \
	PUNPCKLBW x, x;  \
	PSHUFL    $0, x, x

// MARK16 stores 16 bits at out(DI) for the 16 bytes at in(SI).
#define MARK16(in, out) \
	MOVOU    in(SI), X4; \
	MOVO     X4, X5;     \
	MOVO     X4, X6;     \
	MOVO     X4, X7;     \
	PCMPEQB  X0, X4;     \
	PCMPEQB  X1, X5;     \
	PCMPEQB  X2, X6;     \
	PCMPEQB  X3, X7;     \
	POR      X5, X4;     \
	POR      X7, X6;     \
	POR      X6, X4;     \
	PMOVMSKB X4, AX;     \
	MOVW     AX, out(DI)

// func markBlocks(marks []uint64, data []byte, a, b byte)
TEXT ·markBlocks(SB), NOSPLIT, $0-50
	MOVQ    marks_base+0(FP), DI
	MOVQ    marks_len+8(FP), CX
	MOVQ    data_base+24(FP), SI
	MOVBLZX a+48(FP), AX
	SPREAD(X0)
	MOVBLZX b+49(FP), AX
	SPREAD(X1)
	MOVL    $10, AX
	SPREAD(X2)
	MOVL    $13, AX
	SPREAD(X3)
	TESTQ   CX, CX
	JZ      done

block:
	MARK16(0, 0)
	MARK16(16, 2)
	MARK16(32, 4)
	MARK16(48, 6)
	ADDQ $64, SI
	ADDQ $8, DI
	DECQ CX
	JNZ  block

done:
	RET
