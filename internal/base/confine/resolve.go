package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const mostLinks = 64

// resolve returns where a path leads, and the links on the way. Unlike
// filepath.EvalSymlinks it goes on past what does not exist, as creating the file would.
func resolve(path string) (at string, links []string, err error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", nil, err
	}
	at, rest := split("", absolute)
	for len(rest) > 0 {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, isLink := readLink(next)
		if !isLink {
			at = next
			continue
		}
		links = append(links, next)
		if len(links) > mostLinks {
			return "", nil, refuse("%s leads through too many symbolic links; look for a loop among them", path)
		}
		var first []string
		at, first = split(at, target)
		rest = append(first, rest...)
	}
	return at, links, nil
}

// split returns where a path starts, which for a relative one is dir, and its parts.
func split(dir, path string) (start string, parts []string) {
	volume := filepath.VolumeName(path)
	path = filepath.ToSlash(path[len(volume):])
	if volume != "" {
		dir = volume + string(filepath.Separator)
	} else if strings.HasPrefix(path, "/") {
		dir = filepath.VolumeName(dir) + string(filepath.Separator)
	}
	return dir, strings.Split(path, "/")
}

func readLink(path string) (target string, ok bool) {
	if info, err := os.Lstat(path); err != nil || !IsLink(info.Mode()) {
		return "", false
	}
	target, err := os.Readlink(path)
	return target, err == nil
}

// IsLink reports whether a file may be a symbolic link, or one of Windows's junctions.
func IsLink(mode fs.FileMode) bool { return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

// holder returns the first of places that is path or holds it, or "".
func holder(places []string, path string) string {
	for _, place := range places {
		if within(place, path) {
			return place
		}
	}
	return ""
}

// within compares files as well as names, since a file system may ignore letter case.
func within(outer, path string) bool {
	if relative, err := filepath.Rel(outer, path); err == nil && filepath.IsLocal(relative) {
		return true
	}
	info, err := os.Lstat(outer)
	for ; err == nil; path = filepath.Dir(path) {
		if other, err := os.Lstat(path); err == nil && os.SameFile(info, other) {
			return true
		}
		if filepath.Dir(path) == path {
			break
		}
	}
	return false
}
