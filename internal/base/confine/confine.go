// Package confine keeps the paths of workflow files within given folders.
//
// It judges names, since SQLite and the brokers' clients open files by name and
// an os.Root can leave nothing out. A step cannot change what a checked name
// leads to, as long as no step may make, copy or move a symbolic link.
package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/policy"
)

// A Fence says which paths are within reach. A nil one allows all. Its
// refusals are marked by policy.Permanent.
type Fence struct {
	folders, private []string // absolute, and without links
	// pinned has the private places and the links that lead to them.
	pinned []string
}

// New returns a fence around folders, less the private places, which need not
// exist yet. It returns nil if there are no folders.
func New(folders, private []string) (*Fence, error) {
	if len(folders) == 0 {
		return nil, nil
	}
	f := &Fence{}
	for _, place := range private {
		resolved, links, err := resolve(place)
		if err != nil {
			return nil, err
		}
		f.private = append(f.private, resolved)
		f.pinned = append(f.pinned, resolved)
		f.pinned = append(f.pinned, links...)
	}
	for _, folder := range folders {
		if info, err := os.Stat(folder); err != nil {
			return nil, fmt.Errorf("cannot confine files to %q; create that folder, or correct its name: %w", folder, err)
		} else if !info.IsDir() {
			return nil, fmt.Errorf("cannot confine files to %q, which is a file; name a folder", folder)
		}
		resolved, _, err := resolve(folder)
		if err != nil {
			return nil, err
		}
		if place := holder(f.private, resolved); place != "" {
			return nil, fmt.Errorf("cannot confine files to %q, since all of %s is kept from workflows; "+
				"allow another folder, or give the database a folder of its own", folder, place)
		}
		f.folders = append(f.folders, resolved)
	}
	return f, nil
}

// Path checks a path that starts at dir, and returns the one to use in its place.
func (f *Fence) Path(dir, path string) (string, error) {
	path = f.join(dir, path)
	if f == nil {
		return path, nil
	}
	target, _, err := resolve(path)
	if err == nil {
		err = f.admit(path, target)
	}
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		return path, nil
	}
	return f.Entry("", path) // a write may replace a link rather than follow it
}

// Check is Path for a clean path that needs no directory.
func (f *Fence) Check(path string) error {
	_, err := f.Path("", path)
	return err
}

// Entry is Path for what is to be removed, renamed or replaced with all that is
// in it. A link at the end of the path is not followed.
func (f *Fence) Entry(dir, path string) (string, error) {
	path = f.join(dir, path)
	if f == nil {
		return path, nil
	}
	parent, _, err := resolve(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	entry := filepath.Join(parent, filepath.Base(path))
	switch err := f.admit(path, entry); {
	case err != nil:
		return "", err
	case holder(f.folders, parent) == "":
		return "", refuse("%s is itself an allowed folder; name something inside it", path)
	case slices.ContainsFunc(f.pinned, func(place string) bool { return within(entry, place) }):
		return "", refuse("%s holds files that are kept from workflows, such as the journal; "+
			"name something else inside it", path)
	}
	return path, nil
}

// Join returns a path that starts at dir unless it is absolute. It checks nothing.
func Join(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// join takes ".." out behind a fence, where it must mean the same to the check and to the system.
func (f *Fence) join(dir, path string) string {
	path = Join(dir, path)
	if f == nil {
		return path
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return filepath.Clean(path)
}

func (f *Fence) admit(path, resolved string) error {
	switch {
	case holder(f.folders, resolved) == "":
		return refuse("%s leads outside the folders that workflows may use here; use a path in %s",
			path, strings.Join(f.folders, " or "))
	case holder(f.private, resolved) != "":
		return refuse("%s is among the files that are kept from workflows, such as the journal; use another path", path)
	}
	return nil
}

func refuse(format string, args ...any) error { return policy.Permanent(fmt.Errorf(format, args...)) }
