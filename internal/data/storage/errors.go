package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/base/suggest"
)

func invalid(cause, cure string) error {
	return &fault.Error{Kind: fault.Invalid, Cause: cause, Cure: cure}
}

// reasonOf leaves out the path that the system's errors repeat.
func reasonOf(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err.Error()
	}
	return err.Error()
}

// Explain words a failure to read the file, and says what to do.
func (e Entry) Explain(err error) error {
	if stale := fault.Find(err, fault.Stale); stale != nil {
		return stale
	}
	reason, cure := reasonOf(err), ""
	_, hasOwnCure := errors.AsType[*fault.Error](err)
	switch {
	case hasOwnCure:
		reason = err.Error()
	case errors.Is(err, fs.ErrNotExist):
		dir, _ := filepath.Abs(filepath.Dir(e.Path))
		reason, cure = "there is no such file in "+dir, "check the path"+SuggestFile(filepath.Base(e.Path), namesIn(dir))
	case errors.Is(err, fs.ErrPermission):
		cure = "give this user the right to read it"
	}
	return &fault.Error{Cause: fmt.Sprintf("cannot read %s: %s", e.Name, reason), Cure: cure, Err: err}
}

// SuggestFile returns the end of a message that offers the nearest of names, or "".
func SuggestFile(name string, names []string) string {
	near := suggest.Nearest(name, names)
	if near == "" || !strings.EqualFold(filepath.Ext(near), filepath.Ext(name)) {
		return ""
	}
	return fmt.Sprintf(" (did you mean %s?)", near)
}

func (f *localOutput) explain(err error) error { return f.target.explain(f.path, err) }

// explain words a failure to write at a path. It names the destination, not the hidden file, and says what to do.
func (t Target) explain(path string, err error) error {
	if err == nil || fault.Find(err, fault.Stale) != nil {
		return err
	}
	name, dir, reason := t.Path, filepath.Dir(path), reasonOf(err)
	if name == "-" {
		name = "to standard output"
	}
	var cure fault.Message
	switch {
	case errors.Is(err, fsx.ErrLocked):
		reason = "another job or sink is writing it"
		cure = fault.Messagef("wait for that to end, or choose another path")
	case errors.Is(err, fs.ErrNotExist):
		reason = "there is no folder " + dir
		cure = fault.Messagef("create it, or set %s", fault.Set("create_dirs", true))
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		cure = fault.Messagef("let this user write in %s, or choose another path", dir)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		cure = fault.Messagef("make room or choose another path, then run the job again")
	case errors.Is(err, syscall.ENOTDIR):
		cure = fault.Messagef("check the folders in the path")
	}
	explained := t.Wording.Errorf(0, fmt.Sprintf("cannot write %s: %s", name, reason), "%s", cure)
	explained.Err = err
	return explained
}
