package secret

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/millrace/millrace/internal/testutil/check"
)

func TestAReaderMasksAsTextDoesWhereverItIsCut(t *testing.T) {
	var m Masker
	m.AddToken("abab/abab")
	m.AddToken("b/ababcd")
	pieces := []string{"abab/abab", "abab%2Fabab", "ab", "/", "cd", " ", strings.Repeat("x", 30)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var text string
		for range random.IntN(40) {
			text += pieces[random.IntN(len(pieces))]
		}
		for _, cut := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			got := check.Must(io.ReadAll(m.Reader(cut(strings.NewReader(text)))))
			if string(got) != m.Text(text) {
				t.Fatalf("%q gives %q, want %q", text, got, m.Text(text))
			}
		}
	}
}
