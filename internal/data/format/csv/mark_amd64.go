//go:build !purego

package csv

// markBlocks is markWords with SSE2, which every amd64 processor has.
//
//go:noescape
func markBlocks(marks []uint64, data []byte, a, b byte)
