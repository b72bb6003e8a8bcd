#include "go_asm.h"
#include "textflag.h"

// func prefetch(words []uint64, places []Place, lastWord int, toWrite bool)
TEXT ·prefetch(SB), NOSPLIT, $0-57
	MOVQ words_base+0(FP), AX
	MOVQ places_base+24(FP), SI
	MOVQ places_len+32(FP), CX
	MOVQ lastWord+48(FP), DX
	LEAQ (AX)(DX*8), DX
	TESTQ CX, CX
	JZ   done
	CMPB toWrite+56(FP), $0
	JNE  write

read:
	MOVL (SI), BX
	PREFETCHT0 (AX)(BX*8)
	PREFETCHT0 (DX)(BX*8)
	ADDQ $4, SI
	DECQ CX
	JNZ  read
	RET

write:
	MOVL (SI), BX
	LONG $0xD80C0D0F // PREFETCHW (AX)(BX*8)
	LONG $0xDA0C0D0F // PREFETCHW (DX)(BX*8)
	ADDQ $4, SI
	DECQ CX
	JNZ  write

done:
	RET

// func prefetchRecords(entries []entry, records string)
TEXT ·prefetchRecords(SB), NOSPLIT, $0-40
	MOVQ entries_base+0(FP), SI
	MOVQ entries_len+8(FP), CX
	MOVQ records_base+24(FP), AX
	MOVQ $64, DI
	TESTQ CX, CX
	JZ   done

next:
	MOVQ entry_place(SI), BX
	MOVQ BX, DX
	SHRQ $const_sizeBits, BX
	ADDQ AX, BX
	ANDQ $const_sizeMask, DX
	CMPQ DX, DI
	CMOVQHI DI, DX
	PREFETCHT0 (BX)
	PREFETCHT0 -1(BX)(DX*1)
	ADDQ $entry__size, SI
	DECQ CX
	JNZ  next

done:
	RET
