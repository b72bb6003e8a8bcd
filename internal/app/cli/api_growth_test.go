package cli

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/firstrelease"
)

// TestAPI holds the code to the record, and so would not notice a line that was deleted from both.
func TestTheAPIRecordHasOnlyGrown(t *testing.T) {
	read := func(files fs.FS) surface {
		promises := surface{}
		for line := range strings.Lines(string(check.Must(fs.ReadFile(files, apiRecord)))) {
			promises[strings.TrimSpace(line)] = true
		}
		return promises
	}
	first, now := read(firstrelease.Files(t, apiRecord)), read(os.DirFS(repoRoot))
	if gone := first.without(now); gone != "" {
		t.Errorf("the first release promised these, and %s no longer does; restore them:\n%s", apiRecord, gone)
	}
}
