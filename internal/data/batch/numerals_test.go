package batch

import (
	"math/big"
	"math/rand/v2"
	"regexp"
	"testing"
)

func TestNumeralsInPlaceMatchBigRat(t *testing.T) {
	const rows, alphabet = 200_000, "01234567890123456789012345678900..--/:e\xb0\xae\x1e"
	random := rand.New(rand.NewPCG(5, 6))
	var text []byte
	var cuts Cuts
	var all []int32
	for i := range int32(rows) {
		cuts.Firsts, cuts.Offsets, all = append(cuts.Firsts, i), append(cuts.Offsets, uint32(len(text))), append(all, i)
		choices := []int{10, 34, len(alphabet)}[random.IntN(3)]
		for range random.IntN(19) {
			text = append(text, alphabet[random.IntN(choices)])
		}
		text = append(text, alphabet[random.IntN(len(alphabet))]) // what lies between cells must not matter
	}
	cuts.Text, cuts.Offsets = string(text), append(cuts.Offsets, uint32(len(text)))
	out, isLeft := &Numbers{make([]int64, rows), make([]Form, rows)}, map[int32]bool{}
	for _, i := range cuts.parse(out, all, nil) {
		isLeft[i] = true
	}
	short := regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d{1,7})?$`)
	for _, i := range all[16:] {
		cell := cuts.Text[cuts.Offsets[i] : cuts.Offsets[i+1]-1]
		want, _ := new(big.Rat).SetString(cell)
		switch {
		case cell == "":
			if out.Forms[i] != NullForm {
				t.Fatal("an empty cell is not null")
			}
		case isLeft[i]:
			if short.MatchString(cell) && len(cell) <= 16 {
				t.Fatalf("%q is left to the slow way", cell)
			}
		case !short.MatchString(cell) || want.Cmp(big.NewRat(out.Bits[i], tens[out.Forms[i]])) != 0:
			t.Fatalf("%q reads as %d with %d decimals", cell, out.Bits[i], out.Forms[i])
		}
	}
}
