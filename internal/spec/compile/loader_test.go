package compile

import (
	"errors"
	"os"
	"testing"

	"github.com/millrace/millrace/internal/run/core"
)

// Package spec tests what the steps do.

func newLoader(t testing.TB) *Loader {
	l, err := New(Config{})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestStoredSource(t *testing.T) {
	l := newLoader(t)
	stored, err := os.ReadFile("testdata/source-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	if w, err := l.Restore(stored); err != nil || w.File.Name != "hello" || w.File.Find("a") == nil {
		t.Errorf("version 1 gave %+v, %v", w, err)
	}
	for source, want := range map[string]error{`{"version":2,"text":{}}`: core.ErrNewer, `{"ver`: core.ErrDamaged} {
		if _, err := l.Restore([]byte(source)); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", source, err, want)
		}
	}
}
