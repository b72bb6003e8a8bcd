package fs

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/base/fsx"
	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/policy"
)

// This file has what copying and moving do under overwrite: false.

func taken(path string) error {
	return policy.Permanent(fmt.Errorf("%s exists, and overwrite is false; choose another dst, or delete it first", path))
}

func copyNew(ctx context.Context, fence *confine.Fence, src, dst string) error {
	if err := checkFree(ctx, src, dst); err != nil {
		return err
	}
	info, err := os.Stat(src)
	if err != nil || !info.Mode().IsRegular() || exists(dst) {
		return copyTree(ctx, fence, src, dst)
	}
	hidden := filepath.Join(filepath.Dir(dst), ".millrace-"+rand.Text()+".tmp")
	defer os.Remove(hidden)
	if err := copyFile(ctx, src, hidden, info.Mode().Perm()); err != nil {
		return err
	}
	return renameNew(hidden, dst, func() error { return os.Rename(hidden, dst) })
}

func moveNew(ctx context.Context, fence *confine.Fence, src, dst string) error {
	if err := checkFree(ctx, src, dst); err != nil {
		return err
	}
	plainly := func() error { return move(ctx, fence, src, dst) }
	info, err := os.Lstat(src)
	if err != nil || !info.Mode().IsRegular() {
		return plainly()
	}
	if err := checkEntries(fence, src, dst); err != nil {
		return err
	}
	if exists(dst) { // this step has put it there, and was then cut off
		return os.Remove(src)
	}
	return renameNew(src, dst, plainly)
}

// renameNew goes by a hard link, which fails if another step has taken the name since it was checked.
// Where there can be no such link, it calls otherwise.
func renameNew(src, dst string, otherwise func() error) error {
	switch err := os.Link(src, dst); {
	case errors.Is(err, fs.ErrExist):
		return taken(dst)
	case err != nil:
		return otherwise()
	}
	_ = fsx.SyncDir(filepath.Dir(dst)) // some file systems refuse
	return os.Remove(src)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// checkFree refuses a transfer before it begins, if it would replace any file. After
// a crash, one that already has the right content is taken for the step's own work.
func checkFree(ctx context.Context, src, dst string) error {
	if !exists(dst) {
		return nil
	}
	children, err := os.ReadDir(src)
	if there, statErr := os.Stat(dst); err != nil || statErr != nil || !there.IsDir() {
		if env := backend.EnvOf(ctx); env != nil && env.AfterCrash() && isCopy(src, dst) {
			return nil
		}
		return taken(dst)
	}
	for _, child := range children {
		if err := checkFree(ctx, filepath.Join(src, child.Name()), filepath.Join(dst, child.Name())); err != nil {
			return err
		}
	}
	return nil
}

func isCopy(src, dst string) bool {
	sum := digest(src)
	return sum != nil && bytes.Equal(sum, digest(dst))
}

// digest returns nil for what is no readable file.
func digest(path string) []byte {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
