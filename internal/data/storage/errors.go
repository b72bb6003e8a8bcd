package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/fsx"
)

type writeError struct {
	text  string
	cause error
}

func (e *writeError) Error() string { return e.text }
func (e *writeError) Unwrap() error { return e.cause }

// explain names the destination, not the hidden file, and says what to do.
func (f *File) explain(err error) error {
	if err == nil || fault.Find(err, fault.Stale) != nil {
		return err
	}
	name, dir, reason := f.target.Path, filepath.Dir(f.path), err.Error()
	if name == "-" {
		name = "to standard output"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		reason = pathErr.Err.Error()
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		reason = linkErr.Err.Error()
	}
	switch {
	case errors.Is(err, fsx.ErrLocked):
		reason = "another job or sink is writing it; wait for that to end, or choose another path"
	case errors.Is(err, fs.ErrNotExist):
		reason = fmt.Sprintf("there is no folder %s; create it, or set create_dirs: true (CreateDirs in Go)", dir)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		reason += fmt.Sprintf("; let this user write in %s, or choose another path", dir)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		reason += "; make room or choose another path, then run the job again"
	case errors.Is(err, syscall.ENOTDIR):
		reason += "; check the folders in the path"
	}
	return &writeError{fmt.Sprintf("cannot write %s: %s", name, reason), err}
}
