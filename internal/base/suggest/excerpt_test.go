package suggest

import (
	"strings"
	"testing"
)

func TestExcerptsNeverHoldPartOfAWord(t *testing.T) {
	const secret = "ZQZQZQZQZQ"
	for n := excerptSize - 20; n < excerptSize+5; n++ {
		filler := strings.Repeat(". ", excerptSize)[:n]
		for _, excerpt := range []string{FirstOf([]byte(filler + secret + filler)), LastOf([]byte(filler + secret + filler))} {
			if rest := strings.ReplaceAll(excerpt, secret, ""); strings.ContainsAny(rest, "ZQ") || !strings.Contains(rest, "…") || len(rest) < excerptSize/2 {
				t.Fatalf("after %d bytes: %q", n, excerpt)
			}
		}
	}
}
