package csv

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMarksMatchAPlainLoop(t *testing.T) {
	random, data := rand.New(rand.NewPCG(1, 2)), make([]byte, blockSize*50)
	want, blocks, words := make([]marks, 50), make([]marks, 50), make([]marks, 50)
	for i := range data {
		data[i] = ",\"\r\n\x00\xac-a\x8a"[random.IntN(9)]
		switch m, bit := &want[i/blockSize], uint64(1)<<(i%blockSize); data[i] {
		case ',':
			m.delimiters |= bit
		case '"':
			m.quotes |= bit
		case '\r', '\n':
			m.breaks |= bit
		}
	}
	markBlocks(blocks, data, ',', '"')
	markWords(words, data, ',', '"')
	if !slices.Equal(blocks, want) || !slices.Equal(words, want) {
		t.Error("the marks differ")
	}
}

func TestBitsAreListed(t *testing.T) {
	random, words := rand.New(rand.NewPCG(1, 2)), []uint64{0, 1<<64 - 1, 0, 0xFF, 0x1FF}
	for range 100 {
		words = append(words, random.Uint64()>>random.IntN(64))
	}
	want := make([]uint32, len(words)*blockSize)
	want = want[:listBitsPlainly(want, words, 65)]
	if got := appendBits(nil, words, 65); !slices.Equal(got, want) || got[0] != 65+blockSize {
		t.Errorf("got %v, want %v", got, want)
	}
}
