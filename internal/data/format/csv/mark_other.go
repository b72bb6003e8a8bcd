//go:build !amd64 || purego

package csv

func markBlocks(marks []uint64, data []byte, a, b byte) { markWords(marks, data, a, b) }
