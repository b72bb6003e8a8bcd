package files

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/data/format/lines"
	"github.com/millrace/millrace/stream"
)

// The stored file is the position after "a". Later versions must still go on from it.
func TestPositionOfVersion1(t *testing.T) {
	saved, _ := os.ReadFile("../../file/testdata/position-v1.bin")
	t.Chdir(t.TempDir())
	if os.WriteFile("in", []byte("a\nb\n"), 0o644) != nil || os.Chtimes("in", time.Time{}, time.Unix(1e9, 0)) != nil {
		t.Fatal("cannot write the input")
	}
	s := &source[string]{format: lines.Format, path: "in"}
	s.parser, _ = lineParser(nil)
	r, err := s.Open(t.Context(), stream.Resume{Saved: saved, Durable: true})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	buf := make([]string, 1)
	if _, _, err := r.Read(t.Context(), buf); err != nil || buf[0] != "b" {
		t.Errorf("got %q, %v", buf, err)
	}

	_, err = s.Open(t.Context(), stream.Resume{Saved: []byte{99}})
	if err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer position gives %v", err)
	}
}
