package fsx

import (
	"errors"
	"io/fs"
	"os"
)

// ErrLocked means that another open file, in this process or another, holds the lock.
var ErrLocked = errors.New("the file is locked by another holder")

// TryLock takes an exclusive lock on f without waiting. Closing f releases it.
func TryLock(f *os.File) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var lockErr error
	if err := conn.Control(func(fd uintptr) { lockErr = tryLock(fd) }); err != nil {
		return err
	}
	if lockErr != nil && !errors.Is(lockErr, ErrLocked) {
		return &fs.PathError{Op: "lock", Path: f.Name(), Err: lockErr}
	}
	return lockErr
}

// OpenLocked opens or creates the file at path for reading and writing, and locks
// it. The holder may remove the file before closing it: OpenLocked notices that it
// has locked a file that lost its name, and tries again.
func OpenLocked(path string, perm fs.FileMode) (*os.File, error) {
	for {
		f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, perm)
		if err != nil {
			return nil, err
		}
		named, err := lockNamed(f)
		if named {
			return f, nil
		}
		_ = f.Close() // nothing was written
		if err != nil {
			return nil, err
		}
	}
}

// lockNamed locks f and reports whether it still has its name.
func lockNamed(f *os.File) (bool, error) {
	if err := TryLock(f); err != nil {
		return false, err
	}
	locked, err := f.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Stat(f.Name())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && os.SameFile(locked, named), err
}
