package storage

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/stream"
)

// A job's working files lie hidden beside its output, as .OUTPUT.millrace-OWNER-PURPOSE.partial.
// The owner is the job's identity, after oneOff if it keeps no checkpoints.
const (
	workingSuffix = ".partial"
	oneOff        = "once_"
)

func ownerOf(resume stream.Resume) string {
	if resume.Durable {
		return resume.Job
	}
	return oneOff + resume.Job
}

func workingPath(output, owner, purpose string) string {
	return hidden(output, owner+"-"+purpose+workingSuffix)
}

func (f *localOutput) partial() string { return workingPath(f.path, f.owner, fmt.Sprint(f.state.part)) }

// Scratch returns a path for a job's working file: beside the destination if that is a local
// file, and else in WorkDir or, for want of that, the system's temporary folder.
func (t Target) Scratch(resume stream.Resume, name string) string {
	return workingPath(t.workplace(), ownerOf(resume), name)
}

// Scratches returns the paths of the working files that a job has now, by name.
func (t Target) Scratches(resume stream.Resume) map[string]string {
	paths := map[string]string{}
	for _, file := range workingFiles(t.workplace()) {
		if file.owner == ownerOf(resume) {
			paths[file.purpose] = file.path
		}
	}
	return paths
}

// WorkingPrefix returns how the paths of the working files of a job with checkpoints begin.
func (t Target) WorkingPrefix(job string) string { return hidden(t.workplace(), job+"-") }

// workplace returns the path beside which working files lie.
func (t Target) workplace() string {
	path := t.Resolve()
	info, err := os.Stat(path)
	isStream := t.Path == "-" || err == nil && !info.Mode().IsRegular()
	switch {
	case IsLocal(t.Path) && !isStream:
		return path
	case IsLocal(t.Path) && t.WorkDir == "": // where the first release kept the rows of a sort
		return filepath.Join(os.TempDir(), "millrace")
	}
	sum := sha256.Sum256([]byte(t.Path)) // a step may have several outputs
	return filepath.Join(cmp.Or(t.WorkDir, os.TempDir()), fmt.Sprintf("output-%x", sum[:8]))
}

// makeWorkDir creates WorkDir, and makes the names on the way to it durable.
func (t Target) makeWorkDir() error {
	existing := t.WorkDir
	for !exists(existing) {
		existing = filepath.Dir(existing)
	}
	err := os.MkdirAll(t.WorkDir, 0o700)
	for dir := t.WorkDir; dir != existing && err == nil; dir = filepath.Dir(dir) {
		err = fsx.SyncDirIfSupported(filepath.Dir(dir))
	}
	return err
}

type workingFile struct{ path, owner, purpose string }

// workingFiles lists what all jobs have beside an output.
func workingFiles(output string) (files []workingFile) {
	dir, prefix := filepath.Split(hidden(output, ""))
	entries, _ := os.ReadDir(dir) // what cannot be listed is only litter
	for _, entry := range entries {
		rest, hasPrefix := strings.CutPrefix(entry.Name(), prefix)
		rest, hasSuffix := strings.CutSuffix(rest, workingSuffix)
		if hasPrefix && hasSuffix {
			owner, purpose, _ := strings.Cut(rest, "-")
			files = append(files, workingFile{filepath.Join(dir, entry.Name()), owner, purpose})
		}
	}
	return files
}

// sweep removes the files that no resume can need: those of other jobs without
// checkpoints, which cannot be running while this one has the lock, and any part
// that this job began after its last checkpoint.
func (f *localOutput) sweep() {
	for _, file := range workingFiles(f.path) {
		isPart := strings.Trim(file.purpose, "0123456789") == ""
		unsaved := file.owner == f.owner && isPart && (file.path != f.partial() || f.state.size == 0 && !f.state.complete)
		if unsaved || file.owner != f.owner && strings.HasPrefix(file.owner, oneOff) {
			os.Remove(file.path)
		}
	}
}

// Discard removes the working files of jobs that will never go on.
func (t Target) Discard(jobs []string) error {
	output := t.workplace()
	var errs []error
	for _, file := range workingFiles(output) {
		if slices.Contains(jobs, file.owner) {
			errs = append(errs, os.Remove(file.path))
		}
	}
	if path := hidden(output, "lock"); exists(path) { // a kill leaves it
		if lock, err := fsx.OpenLocked(path, 0o666); err == nil {
			errs = append(errs, unlock(lock))
		}
	}
	return errors.Join(errs...)
}

func unlock(lock *os.File) error {
	removed := os.Remove(lock.Name()) == nil
	err := lock.Close()
	if !removed {
		os.Remove(lock.Name()) // Windows keeps an open file
	}
	return err
}
