//go:build !purego

package csv

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

func markBlocks(blocks []marks, data []byte, delimiter, quote byte) {
	if hasVectors {
		markAVX2(blocks, data, delimiter, quote)
	} else {
		markWords(blocks, data, delimiter, quote)
	}
}

func listBits(room []uint32, words []uint64, base uint32) int {
	if hasVectors {
		return listBitsBMI(room, words, base)
	}
	return listBitsPlainly(room, words, base)
}

//go:noescape
func markAVX2(blocks []marks, data []byte, delimiter, quote byte)

//go:noescape
func listBitsBMI(room []uint32, words []uint64, base uint32) int
