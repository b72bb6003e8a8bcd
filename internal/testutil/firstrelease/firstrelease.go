// Package firstrelease gives tests the source of the first release, from the history of the repository.
package firstrelease

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

const commit = "dc217b89cd4f52e533dd350451cdff84da1e71cd"

// Files returns the given paths of that release, or all. It skips the test where there is
// no history, as in a shallow clone or the module cache.
func Files(t *testing.T, paths ...string) fs.FS {
	t.Helper()
	git := func(args ...string) *exec.Cmd { return exec.CommandContext(t.Context(), "git", args...) }
	if said, err := git("cat-file", "-e", commit).CombinedOutput(); err != nil {
		t.Skipf("the first release is commit %.7s, which git does not find here (%v); use a full clone\n%s", commit, err, said)
	}
	root, err := git("rev-parse", "--show-toplevel").Output()
	check.OK(t, err)

	archive := git(append([]string{"archive", "--format=zip", "-0", commit}, paths...)...)
	archive.Dir = strings.TrimSpace(string(root))
	archive.Stderr = t.Output()
	data, err := archive.Output()
	check.OK(t, err)
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	check.OK(t, err)
	return files
}
