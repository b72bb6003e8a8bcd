package fsx

import (
	"errors"
	"os"
	"runtime"
	"syscall"
)

// SyncDir makes the names in a folder durable, and reports every failure. It is
// for callers whose checkpoints are those names. Windows has no such call, so
// there it does nothing.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// SyncDirIfSupported is [SyncDir] for a folder of the user's outputs, which may be
// on a file system that cannot sync one, or be writable without being readable.
// It reports all other failures.
func SyncDirIfSupported(dir string) error {
	err := SyncDir(dir)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, os.ErrPermission) {
		return nil
	}
	return err
}
