package fs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/policy"
)

const maxEntries = 100_000

type description struct {
	Name        string `json:"name,omitempty"`
	Path        string `json:"path"`
	Size        int64  `json:"size"`
	ModifiedAt  string `json:"modified_at"`
	IsDir       bool   `json:"is_dir"`
	Permissions string `json:"permissions,omitempty"`
}

func describe(path string, info fs.FileInfo) description {
	return description{
		Path: path, Size: info.Size(), ModifiedAt: info.ModTime().UTC().Format(time.RFC3339), IsDir: info.IsDir(),
	}
}

func stat(_ context.Context, call *action.Call, o options) (any, error) {
	target, err := call.Path(o.path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(target)
	if err != nil {
		return nil, explain(err, call, o.path)
	}
	d := describe(o.path, info)
	d.Permissions = fmt.Sprintf("%04o", info.Mode().Perm())
	return d, nil
}

func list(ctx context.Context, call *action.Call, o options) (any, error) {
	top, err := call.Path(o.path)
	if err != nil {
		return nil, err
	}
	entries, recursive := []description{}, call.Bool("recursive", false)
	var visit func(dir string) error
	visit = func(dir string) error {
		children, err := os.ReadDir(filepath.Join(top, dir))
		err = errors.Join(err, context.Cause(ctx))
		if err != nil {
			return err
		}
		for _, child := range children {
			relative := path.Join(dir, child.Name())
			if child.IsDir() && call.Fence.Check(filepath.Join(top, relative)) != nil {
				continue
			}
			if matches(o.pattern, relative) {
				// A file that has gone since the folder was read is left out.
				if info, err := child.Info(); err == nil {
					d := describe(filepath.Join(o.path, relative), info)
					d.Name = child.Name()
					entries = append(entries, d)
				} else if !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
			if len(entries) > maxEntries {
				return policy.Permanent(fmt.Errorf("%s has more than the limit of %d entries; "+
					"narrow the list with pattern", o.path, maxEntries))
			}
			if recursive && child.IsDir() {
				if err := visit(relative); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := visit(""); err != nil {
		return nil, explain(err, call, o.path)
	}
	return map[string]any{"path": o.path, "entries": entries}, nil
}

// matches compares a pattern with the name, or if it has a slash with the whole relative path.
func matches(pattern, relative string) bool {
	if !strings.Contains(pattern, "/") {
		relative = path.Base(relative)
	}
	matched, _ := path.Match(pattern, relative) // decode has checked it
	return matched || pattern == ""
}

// remove succeeds if there is nothing to delete, so that it can run again after a crash.
func remove(_ context.Context, call *action.Call, o options) (any, error) {
	target, err := call.Fence.Entry(call.Dir, o.path)
	if err != nil {
		return nil, err
	}
	target = filepath.Clean(target)
	info, err := os.Lstat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return map[string]any{"path": o.path, "deleted": false}, nil
	case err != nil:
	case info.IsDir() && (filepath.Dir(target) == target || contains(target, filepath.Clean(call.Dir))):
		err = policy.Permanent(fmt.Errorf("%s holds the run's own directory, so it is not deleted; "+
			"name what is inside it", o.path))
	case call.Bool("recursive", false):
		err = os.RemoveAll(target)
	default:
		err = os.Remove(target)
		if errors.Is(err, fs.ErrExist) {
			err = policy.Permanent(fmt.Errorf("the folder %s is not empty; "+
				"set recursive: true to delete all that is in it", o.path))
		}
	}
	if err != nil {
		return nil, err
	}
	return map[string]any{"path": o.path, "deleted": true}, nil
}

// contains reports whether path, which need not exist, is outer or lies within
// it, whatever links lead there.
func contains(outer, path string) bool {
	info, err := os.Stat(outer)
	if err != nil {
		return false
	}
	path, _ = filepath.Abs(path)
	for ; ; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if other, err := os.Stat(path); err == nil && os.SameFile(info, other) {
			return true
		}
		if filepath.Dir(path) == path {
			return false
		}
	}
}
