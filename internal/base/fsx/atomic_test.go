package fsx

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAWholeWriteShows(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	for _, c := range []struct {
		content, want string
		err           error
	}{{"first", "first", nil}, {"half", "first", io.ErrUnexpectedEOF}, {"second", "second", nil}} {
		err := WriteAtomic(path, 0, func(w io.Writer) error {
			_, err := io.WriteString(w, c.content)
			if early, _ := os.ReadFile(path); string(early) == c.content {
				t.Errorf("%s shows before it is complete", early)
			}
			return errors.Join(err, c.err)
		})
		got, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(dir); !errors.Is(err, c.err) || string(got) != c.want || len(files) != 1 {
			t.Errorf("writing %s gave %v, and left %s in %v", c.content, err, got, files)
		}
	}
}
