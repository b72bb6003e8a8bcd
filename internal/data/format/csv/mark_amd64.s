//go:build !purego

#include "textflag.h"

// SPREAD copies the low byte of AX to all 32 bytes of y, whose lower half is x.
#define SPREAD(x, y) \
	VMOVD        AX, x; \
	VPBROADCASTB x, y

// MARK32 stores half of each field at out(DI), for the 32 bytes at in(SI).
#define MARK32(in, out) \
	VMOVDQU   in(SI), Y4;      \
	VPCMPEQB  Y0, Y4, Y5;      \
	VPCMPEQB  Y1, Y4, Y6;      \
	VPCMPEQB  Y2, Y4, Y7;      \
	VPCMPEQB  Y3, Y4, Y4;      \
	VPOR      Y7, Y6, Y6;      \
	VPMOVMSKB Y5, AX;          \
	VPMOVMSKB Y6, BX;          \
	VPMOVMSKB Y4, DX;          \
	MOVL      AX, out(DI);     \
	MOVL      BX, (out+8)(DI); \
	MOVL      DX, (out+16)(DI)

// func markAVX2(blocks []marks, data []byte, delimiter, quote byte)
TEXT ·markAVX2(SB), NOSPLIT, $0-50
	MOVQ    blocks_base+0(FP), DI
	MOVQ    blocks_len+8(FP), CX
	MOVQ    data_base+24(FP), SI
	MOVBLZX delimiter+48(FP), AX
	SPREAD(X0, Y0)
	MOVL    $'\n', AX
	SPREAD(X1, Y1)
	MOVL    $'\r', AX
	SPREAD(X2, Y2)
	MOVBLZX quote+49(FP), AX
	SPREAD(X3, Y3)
	TESTQ   CX, CX
	JZ      done

block:
	MARK32(0, 0)
	MARK32(32, 4)
	ADDQ $64, SI
	ADDQ $24, DI
	DECQ CX
	JNZ  block

done:
	VZEROUPPER
	RET

// LIST stores at out(R9) the place of the lowest bit of AX, and clears that bit.
#define LIST(out) \
	TZCNTQ AX, BX; \
	BLSRQ  AX, AX; \
	ADDL   DX, BX; \
	MOVL   BX, out(R9)

// Bits are listed eight at a time, since the end of a loop is hard to
// predict. The next word overwrites what is listed beyond the last.
//
// func listBitsBMI(room []uint32, words []uint64, base uint32) int
TEXT ·listBitsBMI(SB), NOSPLIT, $0-64
	MOVQ  room_base+0(FP), DI
	MOVQ  words_base+24(FP), SI
	MOVQ  words_len+32(FP), CX
	MOVL  base+48(FP), DX
	XORL  R8, R8
	TESTQ CX, CX
	JZ    done

word:
	MOVQ    (SI), AX
	LEAQ    (DI)(R8*4), R9
	POPCNTQ AX, R10
	ADDQ    R10, R8

eight:
	LIST(0)
	LIST(4)
	LIST(8)
	LIST(12)
	LIST(16)
	LIST(20)
	LIST(24)
	LIST(28)
	ADDQ $32, R9
	SUBQ $8, R10
	JG   eight
	ADDQ $8, SI
	ADDL $64, DX
	DECQ CX
	JNZ  word

done:
	MOVQ R8, ret+56(FP)
	RET
