package csv

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMarksMatchAPlainLoop(t *testing.T) {
	random, data := rand.New(rand.NewPCG(1, 2)), make([]byte, 64*50)
	for i := range data {
		data[i] = ",\"\r\n\x00\xac-a\x8a"[random.IntN(9)]
	}
	want, blocks, words := make([]uint64, 50), make([]uint64, 50), make([]uint64, 50)
	for i, c := range data {
		if strings.IndexByte(",\"\r\n", c) >= 0 {
			want[i/64] |= 1 << (i % 64)
		}
	}
	markBlocks(blocks, data, ',', '"')
	markWords(words, data, ',', '"')
	if !slices.Equal(blocks, want) || !slices.Equal(words, want) {
		t.Error("the marks differ")
	}
}
