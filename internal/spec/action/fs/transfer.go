package fs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/spec/action"
	"github.com/millrace/millrace/policy"
)

type transferFunc func(ctx context.Context, fence *confine.Fence, src, dst string) error

// transfer makes an action of two ways to do its work: one that replaces files, and one that refuses to.
func transfer(replacing, sparing transferFunc) runFunc {
	return func(ctx context.Context, call *action.Call, _ options) (any, error) {
		do := replacing
		if !call.Bool("overwrite", true) {
			do = sparing
		}
		src, dst := call.String("src", ""), call.String("dst", "")
		from, srcErr := call.Path(src)
		to, dstErr := call.Path(dst)
		if err := cmp.Or(srcErr, dstErr); err != nil {
			return nil, err
		}
		info, err := os.Stat(from)
		if err != nil {
			return nil, explain(err, call, src)
		}
		if there, err := os.Stat(to); !info.IsDir() && (err == nil && there.IsDir() || strings.HasSuffix(dst, "/")) {
			dst = filepath.Join(dst, filepath.Base(src))
			to = filepath.Join(to, filepath.Base(src))
		}
		from = filepath.Clean(from)
		to = filepath.Clean(to)
		if contains(from, to) {
			return nil, policy.Permanent(fmt.Errorf("dst (%s) is src (%s) or lies inside it; choose another", dst, src))
		}
		if err := checkTree(call.Fence, from, to); err != nil {
			return nil, err
		}
		size, err := sizeOf(from, info)
		if err == nil {
			err = ensureParent(call, to)
		}
		if err == nil {
			err = do(ctx, call.Fence, from, to)
		}
		if err != nil {
			return nil, err
		}
		return map[string]any{"src": src, "dst": dst, "size": size, "is_dir": info.IsDir()}, nil
	}
}

// checkTree refuses a transfer before it begins, if any part of it would cross the fence.
func checkTree(fence *confine.Fence, src, dst string) error {
	if fence == nil {
		return nil
	}
	if err := cmp.Or(fence.Check(src), fence.Check(dst)); err != nil {
		return err
	}
	if info, err := os.Stat(src); err != nil || !info.IsDir() {
		return err
	}
	children, err := os.ReadDir(src)
	for _, child := range children {
		from := filepath.Join(src, child.Name())
		if confine.IsLink(child.Type()) {
			return linkStays(from)
		}
		if err := checkTree(fence, from, filepath.Join(dst, child.Name())); err != nil {
			return err
		}
	}
	return err
}

func linkStays(path string) error {
	return policy.Permanent(fmt.Errorf("%s is a symbolic link, and where files are confined links stay in place; "+
		"name the files themselves", path))
}

func sizeOf(path string, info fs.FileInfo) (total int64, err error) {
	if !info.IsDir() {
		return info.Size(), nil
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			info, err = entry.Info()
			if err == nil {
				total += info.Size()
			}
		}
		return err
	})
	return total, err
}

// copyTree replaces each file in one step and merges folders, so that it can run again.
func copyTree(ctx context.Context, fence *confine.Fence, src, dst string) error {
	if err := cmp.Or(fence.Check(src), fence.Check(dst)); err != nil { // src may have grown since checkTree
		return err
	}
	info, err := os.Stat(src)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return copyFile(ctx, src, dst, info.Mode().Perm())
	case !info.IsDir():
		return policy.Permanent(fmt.Errorf("%s is not a file or a folder, so it cannot be copied", src))
	}
	children, err := os.ReadDir(src)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dst, info.Mode().Perm()|0o700); err != nil {
		return err
	}
	for _, child := range children {
		from, to := filepath.Join(src, child.Name()), filepath.Join(dst, child.Name())
		if child.Type() == fs.ModeSymlink && fence == nil {
			err = copyLink(from, to)
		} else {
			err = copyTree(ctx, fence, from, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(ctx context.Context, src, dst string, mode fs.FileMode) error {
	from, err := os.Open(src)
	if err != nil {
		return err
	}
	defer from.Close()
	return fsx.WriteAtomic(dst, mode, func(to io.Writer) error {
		for ctx.Err() == nil {
			if _, err := io.CopyN(to, from, 32<<20); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
}

func copyLink(src, dst string) error {
	target, err := os.Readlink(src)
	if err != nil {
		return err
	}
	if err := os.Remove(dst); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Symlink(target, dst)
}

func move(ctx context.Context, fence *confine.Fence, src, dst string) error {
	if there, err := os.Stat(dst); err == nil && there.IsDir() {
		return policy.Permanent(fmt.Errorf("the folder %s exists; give dst as the full new path, or delete it first", dst))
	}
	if err := checkEntries(fence, src, dst); err != nil {
		return err
	}
	if info, err := os.Lstat(src); err == nil && fence != nil && confine.IsLink(info.Mode()) {
		return linkStays(src)
	}
	err := os.Rename(src, dst)
	if crossesDevices(err) {
		err = copyTree(ctx, fence, src, dst)
		if err == nil {
			err = os.RemoveAll(src)
		}
	}
	_ = fsx.SyncDir(filepath.Dir(dst)) // some file systems refuse
	return err
}

// checkEntries refuses to change a name that lies beyond the fence, wherever it leads.
func checkEntries(fence *confine.Fence, paths ...string) error {
	for _, path := range paths {
		if _, err := fence.Entry("", path); err != nil {
			return err
		}
	}
	return nil
}

func crossesDevices(err error) bool {
	const notSameDevice = syscall.Errno(17) // Windows's name for it
	return errors.Is(err, syscall.EXDEV) || runtime.GOOS == "windows" && errors.Is(err, notSameDevice)
}
