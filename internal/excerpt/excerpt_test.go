package excerpt

import (
	"strings"
	"testing"
)

func TestExcerptsNeverHoldPartOfAWord(t *testing.T) {
	const secret = "ZQZQZQZQZQ"
	for n := size - 20; n < size+5; n++ {
		filler := strings.Repeat(". ", size)[:n]
		for _, excerpt := range []string{Head([]byte(filler + secret + filler)), Tail([]byte(filler + secret + filler))} {
			if rest := strings.ReplaceAll(excerpt, secret, ""); strings.ContainsAny(rest, "ZQ") || !strings.Contains(rest, "…") || len(rest) < size/2 {
				t.Fatalf("after %d bytes: %q", n, excerpt)
			}
		}
	}
}
