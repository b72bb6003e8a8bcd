package charset

import (
	"io"
	"strings"
	"testing"
)

func TestBytesBecomeText(t *testing.T) {
	for _, test := range []struct{ label, data, want string }{
		{"latin1", "\xe9\x80", "é€"},
		{"shift_jis", "\x93\xfa", "日"},
		{"utf-16le", "\xfe\xff\x00\xfc", "ü"},
		{"utf-8", "\xff", "\xff"},
		{"unheard-of", "\xe9", "\xe9"},
	} {
		if got := string(Decode(test.label, []byte(test.data))); got != test.want {
			t.Errorf("%q in %s gives %q, want %q", test.data, test.label, got, test.want)
		}
	}
	if TrimMark("\ufeffa") != "a" || TrimMark("a") != "a" || string(TrimMark([]byte("\xef\xbb\xbf"))) != "" {
		t.Error("the mark is not trimmed")
	}
}

func TestNamesAreForgiven(t *testing.T) {
	for _, name := range []string{"Latin-2", "iso_8859_2"} {
		e, err := Named(name)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(e.Reader(strings.NewReader("\xb3"))); string(got) != "ł" {
			t.Errorf("%s gives %q", name, got)
		}
	}
	if _, err := Named("iso-2022-kr"); err == nil {
		t.Error("an encoding that would replace all text is accepted")
	}
}
