package fsx

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteAtomic replaces the file at path with what fill writes, unless fill fails. A
// perm of zero keeps the permissions of the file that is there. A symbolic link
// is followed, and a device or a pipe is written in place.
func WriteAtomic(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	if old, err := os.Stat(path); err == nil {
		if !old.Mode().IsRegular() {
			return writeInPlace(path, fill)
		}
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
		if perm == 0 {
			perm = old.Mode().Perm()
		}
	}
	dir := filepath.Dir(path)
	temporary := filepath.Join(dir, ".millrace-"+rand.Text()+".tmp")
	err := create(temporary, perm, fill)
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // it may never have been made
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == temporary {
			pathErr.Path = path
		}
		return err
	}
	_ = SyncDir(dir) // the file is in place, and some file systems refuse
	return nil
}

func create(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	initial := fs.FileMode(0o666)
	if perm != 0 {
		initial = perm
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, initial)
	if err != nil {
		return err
	}
	if perm != 0 {
		err = f.Chmod(perm) // past the umask
	}
	if err == nil {
		err = fill(f)
	}
	if err == nil {
		err = f.Sync()
	}
	return closing(f, err)
}

func writeInPlace(path string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return closing(f, fill(f))
}

func closing(f *os.File, err error) error {
	closeErr := f.Close()
	if err == nil {
		return closeErr
	}
	return err
}
