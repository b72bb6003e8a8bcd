package file_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

// spell writes the numbers from 1 to 300, with bad in place of 290 unless it is empty.
func spell(head, format, separator, tail, bad string) string {
	var rows []string
	for n := 1; n <= 300; n++ {
		rows = append(rows, fmt.Sprintf(format, n))
	}
	if bad != "" {
		rows[289] = bad
	}
	return head + strings.Join(rows, separator) + tail
}

// runSlowly takes long enough for checkpoints to fall between the items.
func runSlowly(t *testing.T, from stream.Stream[numbered], to stream.Sink[numbered], store stream.Store) (stream.Report, error) {
	slow := from.Filter(func(numbered) bool {
		time.Sleep(200 * time.Microsecond)
		return true
	})
	return slow.To(to).Run(t.Context(), stream.Checkpoint(store), stream.CheckpointEvery(time.Millisecond))
}

func TestMendedRowIsResumed(t *testing.T) {
	for name, format := range map[string]struct {
		source                          func(string, ...file.Option) stream.Stream[numbered]
		head, row, separator, tail, bad string
	}{
		"csv":   {file.CSV[numbered], "n\r\n", "%d", "\r\n", "\r\n", "x"},
		"jsonl": {file.JSONL[numbered], "", `{"n":%d}`, "\n", "", `{"n":`},
		"json":  {file.JSON[numbered], "[\n", `{"n":%d}`, ",\n", "]", `{"n":[]}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := write(t, spell(format.head, format.row, format.separator, format.tail, format.bad))
			out, store := path+".out", stream.Dir(t.TempDir())
			_, err := runSlowly(t, format.source(path, file.Notify(nil)), file.CSVSink[numbered](out), store)
			if _, ok := errors.AsType[*file.BadRow](err); !ok {
				t.Fatalf("got %v", err)
			}
			check.OK(t, os.WriteFile(path, []byte(spell(format.head, format.row, format.separator, format.tail, "")), 0o600))
			report, err := runSlowly(t, format.source(path), file.CSVSink[numbered](out), store)
			check.OK(t, err)
			if got := read(t, out); got != spell("N\n", "%d", "\n", "\n", "") || !report.Resumed {
				t.Errorf("resumed: %v; got %q", report.Resumed, got)
			}
		})
	}
}

func TestGlobLeavesOutTheJobsOwnParts(t *testing.T) {
	path := write(t, spell("n\n", "%d", "\n", "\n", "x"))
	dir, store := filepath.Dir(path), stream.Dir(t.TempDir())
	run := func() error {
		from := file.CSV[numbered](filepath.Join(dir, "*.csv"), file.Notify(nil))
		_, err := runSlowly(t, from, file.CSVSink[numbered](filepath.Join(dir, "out.csv"), file.Numbered(), file.Header(false)), store)
		return err
	}
	if run() == nil {
		t.Fatal("the bad row passed")
	}
	check.OK(t, os.WriteFile(path, []byte(spell("n\n", "%d", "\n", "\n", "")), 0o600))
	check.OK(t, run())
	parts, _ := filepath.Glob(filepath.Join(dir, "out-*.csv"))
	var got string
	for _, part := range parts {
		got += read(t, part)
	}
	if got != spell("", "%d", "\n", "\n", "") {
		t.Errorf("the parts hold %q", got)
	}
}

type refusingSink struct{}

func (s refusingSink) Open(context.Context, stream.Resume) (stream.Writer[numbered], error) {
	return s, nil
}
func (refusingSink) Write(context.Context, numbered) error         { return nil }
func (refusingSink) Prepare(context.Context, bool) ([]byte, error) { return nil, nil }
func (refusingSink) Commit(context.Context) error                  { return errors.ErrUnsupported }
func (refusingSink) Close() error                                  { return nil }

func TestFileIsPublishedAfterOtherSinks(t *testing.T) {
	out := write(t, "earlier")
	rows := file.CSV[numbered](write(t, "n\n1\n"))
	_, err := stream.Together(rows.To(file.CSVSink[numbered](out)), rows.To(refusingSink{})).Run(t.Context())
	if got := read(t, out); !errors.Is(err, errors.ErrUnsupported) || got != "earlier" {
		t.Errorf("got %v, and the file holds %q", err, got)
	}
}
