package storage

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Resolve returns the absolute path of the destination, past any symbolic link.
func (t Target) Resolve() string {
	path := t.Path
	if !IsLocal(path) {
		return path
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
	}
	return path
}

// Makes reports whether a path is the destination, or one of its numbered files.
func (t Target) Makes(path string) bool {
	if t.Path == "-" {
		return false
	}
	if !IsLocal(t.Path) || !IsLocal(path) {
		_, ours, _ := strings.Cut(t.Path, "://")
		_, theirs, _ := strings.Cut(path, "://")
		_, isPart := PartNumber(ours, theirs)
		return schemeOf(path) == schemeOf(t.Path) && (theirs == ours || t.Numbered && isPart)
	}
	dir, name := filepath.Split(t.Resolve())
	otherDir, otherName := filepath.Split(Target{Path: path}.Resolve())
	_, isPart := PartNumber(name, otherName)
	if otherName != name && (!t.Numbered || !isPart) {
		return false
	}
	ours, ourErr := os.Stat(dir)
	theirs, theirErr := os.Stat(otherDir)
	return ourErr == nil && theirErr == nil && os.SameFile(ours, theirs)
}

func hidden(path, suffix string) string {
	dir, name := filepath.Split(path)
	if len(name) > 120 { // leaves room within the usual limit of 255
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return filepath.Join(dir, "."+name+".millrace-"+suffix)
}

func (f *localOutput) destination() string {
	if f.target.Numbered {
		return PartPath(f.path, f.state.part)
	}
	return f.path
}
