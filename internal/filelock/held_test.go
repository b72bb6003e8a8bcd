package filelock_test

import (
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/filelock"
)

func TestHeld(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	want := func(want bool) {
		t.Helper()
		if held, err := filelock.Held(path); held != want || err != nil {
			t.Fatalf("got %v, %v; want %v", held, err, want)
		}
	}
	want(false)
	f, err := filelock.Open(path, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	want(true)
	f.Close()
	want(false)
}
