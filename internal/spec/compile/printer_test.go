package compile

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/spec/secret"
)

func newTestPrinter(secrets ...string) (*printer, *[]string) {
	masker, emitted := new(secret.Masker), new([]string)
	for _, value := range secrets {
		masker.Add("SECRET", value)
	}
	return &printer{masker: masker, emit: func(text string) { *emitted = append(*emitted, text) }}, emitted
}

func TestASecretIsMaskedWhereverWritesAndPausesDivideIt(t *testing.T) {
	const text = "a hush-hush b\nc two\nrows é\n"
	for at := range len(text) {
		synctest.Test(t, func(t *testing.T) {
			p, emitted := newTestPrinter("hush-hush", "two\nrows")
			_, _ = p.Write([]byte(text[:at]))
			time.Sleep(2 * linePatience)
			_, _ = p.Write([]byte(text[at:]))
			p.Close()
			if got := strings.ReplaceAll(strings.Join(*emitted, ""), "\n", ""); got != "a *** bc *** é" {
				t.Errorf("divided at %d, it gave %q", at, *emitted)
			}
		})
	}
}

func TestLinesAreEmittedAsTheyCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, emitted := newTestPrinter("hush-hush")
		_, _ = p.Write([]byte("hush\x1b[0m-hush\n10%\r20%"))
		if !slices.Equal(*emitted, []string{"***\n"}) {
			t.Errorf("at once it gave %q", *emitted)
		}
		time.Sleep(2 * linePatience)
		_, _ = p.Write([]byte("\r30%!"))
		time.Sleep(2 * linePatience)
		_, _ = p.Write([]byte("\n"))
		p.Close()
		if !slices.Equal(*emitted, []string{"***\n", "20%", "30%!"}) {
			t.Errorf("in the end it gave %q", *emitted)
		}
	})
}

func TestASecretInALongLineIsMasked(t *testing.T) {
	p, emitted := newTestPrinter("hush-hush")
	for chunk := range slices.Chunk([]byte(strings.Repeat("hush-hush.", 5000)), 1001) {
		_, _ = p.Write(chunk)
	}
	p.Close()
	if got := strings.Join(*emitted, ""); got != strings.Repeat("***.", 5000) || len(*emitted) < 2 {
		t.Errorf("got %d bytes in %d pieces", len(got), len(*emitted))
	}
}
