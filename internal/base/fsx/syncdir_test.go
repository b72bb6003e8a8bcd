//go:build linux

package fsx

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"
)

func TestSyncDirReportsWhatTheLenientOneForgives(t *testing.T) {
	dir := t.TempDir()
	fifo := filepath.Join(dir, "fifo") // it refuses a sync with EINVAL, as some file systems do for a folder
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	writer, err := syscall.Open(fifo, syscall.O_RDWR, 0) // without one, opening it would block
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Close(writer) })

	for _, c := range []struct {
		path            string
		strict, lenient error
	}{
		{dir, nil, nil},
		{filepath.Join(dir, "missing"), fs.ErrNotExist, fs.ErrNotExist},
		{fifo, syscall.EINVAL, nil},
	} {
		if err := SyncDir(c.path); !errors.Is(err, c.strict) {
			t.Errorf("SyncDir(%s): got %v, want %v", c.path, err, c.strict)
		}
		if err := SyncDirIfSupported(c.path); !errors.Is(err, c.lenient) {
			t.Errorf("SyncDirIfSupported(%s): got %v, want %v", c.path, err, c.lenient)
		}
	}
}
