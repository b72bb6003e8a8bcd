package file_test

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/internal/testutil/check"
)

type identified struct{ ID int }

func TestEndingsAndMembersThatAreLeftOutGetWarnings(t *testing.T) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, content := range map[string]string{"a.csv": "id\n1\n", "notes.txt": "id\n9\n"} {
		check.Must(io.WriteString(check.Must(w.Create(name)), content))
	}
	check.OK(t, w.Close())
	in, out := filepath.Join(t.TempDir(), "in.zip"), filepath.Join(t.TempDir(), "out.xlsx")
	check.OK(t, os.WriteFile(in, archive.Bytes(), 0o600))
	var warnings string
	notify := file.Notify(func(text string, _ bool) { warnings += text + "\n" })
	check.Must(file.CSV[identified](in, notify).To(file.CSVSink[identified](out, notify)).Run(t.Context()))
	check.Must(file.CSV[identified](out, notify).Collect(t.Context()))
	for _, want := range []string{"notes.txt", "Members", "out.xlsx is written as csv", "out.xlsx is read as csv"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("the warnings lack %q: %s", want, warnings)
		}
	}
	if got := check.Must(file.CSV[identified](in, file.Members("*.txt")).Collect(t.Context())); len(got) != 1 || got[0].ID != 9 {
		t.Errorf("the member that is asked for gives %v", got)
	}
}
