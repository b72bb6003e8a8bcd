package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestLocalListsAndOpens(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "[odd]")
	check.OK(t, os.MkdirAll(filepath.Join(dir, "folder.csv"), 0o700))
	for _, name := range []string{"b.csv", "a.csv", ".hidden.csv", "out.csv", "c.txt"} {
		check.OK(t, os.WriteFile(filepath.Join(dir, name), []byte("in "+name), 0o600))
	}
	search := Search{Pattern: "*.csv", Dir: dir, Skip: func(path string) bool { return filepath.Base(path) == "out.csv" }}
	store := Access{}.For(search.Pattern)
	entries, err := store.List(t.Context(), search)
	check.OK(t, err)
	for i, entry := range entries {
		if entry.Modified.IsZero() {
			t.Errorf("%s has no time", entry.Name)
		}
		entries[i].Modified = time.Time{}
	}
	want := []Entry{
		{Name: "a.csv", Path: filepath.Join(dir, "a.csv"), Size: 8},
		{Name: "b.csv", Path: filepath.Join(dir, "b.csv"), Size: 8},
	}
	if !slices.Equal(entries, want) {
		t.Fatalf("got %v, want %v", entries, want)
	}
	f, err := store.Open(t.Context(), entries[1])
	check.OK(t, err)
	defer f.Close()
	part, _ := io.ReadAll(io.NewSectionReader(f, 3, f.Version().Size))
	whole, _ := io.ReadAll(f)
	if string(part) != "b.csv" || string(whole) != "in b.csv" {
		t.Errorf("read %q and %q", part, whole)
	}

	for pattern, cure := range map[string]string{
		"outt.csv": "check the path (did you mean out.csv?)",
		"*.json":   "check the pattern (a relative one starts at " + dir + ")",
	} {
		_, err := store.List(t.Context(), Search{Pattern: pattern, Dir: dir})
		if found, ok := errors.AsType[*fault.Error](err); !ok || found.Cure != cure || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s gives %v, want the cure %q", pattern, err, cure)
		}
	}
}
