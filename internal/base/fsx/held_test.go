package fsx_test

import (
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/base/fsx"
)

func TestHeld(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	want := func(want bool) {
		t.Helper()
		if held, err := fsx.IsLocked(path); held != want || err != nil {
			t.Fatalf("got %v, %v; want %v", held, err, want)
		}
	}
	want(false)
	f, err := fsx.OpenLocked(path, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	want(true)
	f.Close()
	want(false)
}
