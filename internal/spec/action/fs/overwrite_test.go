package fs

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestOverwriteFalseReplacesNothing(t *testing.T) {
	for _, name := range []string{"fs.copy", "fs.move"} {
		r := withTree(t)
		r.FailsForGood(name, `{src: d/a.csv, dst: d/b.txt, overwrite: false}`, "overwrite is false")
		r.FailsForGood(name, `{src: d/sub/c.csv, dst: d/b.txt, overwrite: false}`, "b.txt exists")
		r.WantFile("d/b.txt", "d/b.txt")
		r.Want(name, `{src: d/a.csv, dst: d/sub, overwrite: false}`, `{size: 7}`)
		r.WantFile("d/sub/a.csv", "d/a.csv")
		if exists(filepath.Join(r.Dir, "d/a.csv")) != (name == "fs.copy") {
			t.Errorf("%s has done the wrong thing with its source", name)
		}
		r.Want(name, `{src: d/b.txt, dst: d/sub/a.csv}`, `{}`)
		r.WantFile("d/sub/a.csv", "d/b.txt")
	}
}

func TestAFolderThatWouldReplaceAFileIsNotCopiedAtAll(t *testing.T) {
	r := withTree(t)
	r.Want("fs.write", `{path: e/sub/c.csv, content: mine, create_dirs: true}`, `{}`)
	r.FailsForGood("fs.copy", `{src: d, dst: e, overwrite: false}`, "c.csv exists")
	if exists(filepath.Join(r.Dir, "e/a.csv")) {
		t.Error("a part was copied")
	}
	r.Want("fs.delete", `{path: e/sub/c.csv}`, `{}`)
	r.Want("fs.copy", `{src: d, dst: e, overwrite: false}`, `{}`)
	r.WantFile("e/sub/c.csv", "d/sub/c.csv")
}

type afterCrash struct{ backend.Env }

func (afterCrash) AfterCrash() bool { return true }

func TestOverwriteFalseKnowsItsOwnWorkAfterACrash(t *testing.T) {
	dir := withTree(t).Dir
	src, dst := filepath.Join(dir, "d/a.csv"), filepath.Join(dir, "a.csv")
	check.OK(t, copyNew(t.Context(), nil, src, dst))
	check.Error(t, copyNew(t.Context(), nil, src, dst), "exists")
	check.Error(t, renameNew(src, dst, func() error { return os.Rename(src, dst) }), "exists")

	resumed := context.WithValue(t.Context(), backend.EnvKey{}, afterCrash{})
	check.Error(t, copyNew(resumed, nil, src, filepath.Join(dir, "d/b.txt")), "exists")
	check.OK(t, copyNew(resumed, nil, src, dst))
	check.OK(t, moveNew(resumed, nil, src, dst))
	if exists(src) || !exists(dst) {
		t.Error("the move was not finished")
	}
}
