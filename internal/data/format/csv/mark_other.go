//go:build !amd64 || purego

package csv

func markBlocks(blocks []marks, data []byte, delimiter, quote byte) {
	markWords(blocks, data, delimiter, quote)
}

func listBits(room []uint32, words []uint64, base uint32) int {
	return listBitsPlainly(room, words, base)
}
