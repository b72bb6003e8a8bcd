package format_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	"github.com/millrace/millrace/internal/data/storage"
)

// A folder is read as "*.csv", a row to a chunk.
type folder struct {
	*testing.T
	dir       string
	keepTypes bool
	warnings  string
}

func (f *folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// write gives all files one time, so that only their content tells them apart.
func (f *folder) write(name, content string) {
	f.must(os.WriteFile(f.path(name), []byte(content), 0o600))
	f.must(os.Chtimes(f.path(name), time.Time{}, time.Unix(1e9, 0)))
}

func (f *folder) open(position []byte) (*format.Chunker, error) {
	in, err := format.Open(f.Context(), csvformat.Format, "*.csv", format.ReadOptions{Dir: f.dir, ChunkSize: 4, Notify: func(text string, warning bool) {
		if warning {
			f.warnings += text + "\n"
		}
	}})
	f.must(err)
	in.KeepTypes = f.keepTypes
	c, err := in.Chunks(f.Context(), position)
	if err == nil {
		f.Cleanup(c.Close)
	}
	return c, err
}

// readRows returns "file:line=value" for each row of at most so many chunks.
func readRows(t *testing.T, c *format.Chunker, chunks int) (string, error) {
	var rows []string
	var decoder format.RowDecoder
	for range chunks {
		chunk, err := c.Next(t.Context())
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = decoder.Decode(chunk, func(r *batch.Row) error {
				value, err := r.Values[0].AppendJSON(nil)
				if err != nil {
					value = fmt.Appendf(nil, "%q", r.Values[0].S)
				}
				rows = append(rows, fmt.Sprintf("%s:%d=%s", r.Shape.File[:1], r.Line, value))
				return nil
			}, func(bad format.BadRecord) error { return errors.New(bad.Reason) })
		}
		if err != nil {
			return "", err
		}
	}
	return strings.Join(rows, " "), nil
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // a buffer takes all
	w.Close()
	return packed.String()
}

func TestResumeGoesByContent(t *testing.T) {
	const b, c, d = "id\n10\n11\n", "id\n20\n21\n22", "id\n30\n"
	const rest = "c:3=21 c:4=22 d:2=30"
	for name, test := range map[string]struct {
		chunks        int // read before the change; by default all of b and one row of c
		change        func(*folder)
		want, warning string
		refusal       string
	}{
		"nothing":                  {change: func(*folder) {}, want: rest},
		"the same bytes, later":    {change: func(f *folder) { f.must(os.WriteFile(f.path("c.csv"), []byte(c), 0o600)) }, want: rest},
		"the same text, packed":    {change: func(f *folder) { f.write("b.csv", gzipped(b)); f.write("c.csv", gzipped(c)) }, want: rest},
		"an unread cell mended":    {change: func(f *folder) { f.write("c.csv", "id\n20\n2100\n22") }, want: "c:3=2100 c:4=22 d:2=30"},
		"an unread file removed":   {change: func(f *folder) { f.must(os.Remove(f.path("d.csv"))) }, want: "c:3=21 c:4=22"},
		"new files on both sides":  {change: func(f *folder) { f.write("a.csv", "id\n1\n"); f.write("e.csv", "id\n5\n") }, want: "c:3=21 c:4=22 a:2=1 d:2=30 e:2=5"},
		"a read file renamed":      {change: func(f *folder) { f.must(os.Rename(f.path("b.csv"), f.path("z.csv"))) }, want: rest},
		"the open file renamed":    {change: func(f *folder) { f.must(os.Rename(f.path("c.csv"), f.path("z.csv"))) }, want: "z:3=21 z:4=22 d:2=30"},
		"a read file removed":      {change: func(f *folder) { f.must(os.Remove(f.path("b.csv"))) }, want: rest, warning: "b.csv: the file is gone"},
		"a read file grown":        {change: func(f *folder) { f.write("b.csv", b+"12\n") }, want: rest, warning: "b.csv: the file has grown"},
		"a line after an open one": {chunks: 5, change: func(f *folder) { f.write("c.csv", c+"\r\n23\n") }, want: "c:5=23 d:2=30"},
		"a file after the end":     {chunks: 99, change: func(f *folder) { f.write("e.csv", "id\n5\n") }, warning: "e.csv: the file has come"},
		"a type kept": {
			change: func(f *folder) {
				f.write("d.csv", "id\nn/a\n")
				f.keepTypes = true
				f.write("e.csv", "id\n5\n")
				f.write("c.csv", "id\n20\n21\n")
			},
			want: `c:3=21 d:2="n/a" e:2=5`, warning: `column "id" is read with the type that it had`,
		},

		"a read cell of a read file":   {change: func(f *folder) { f.write("b.csv", "id\n10\n19\n") }, refusal: "b.csv has changed"},
		"a read cell of the open file": {change: func(f *folder) { f.write("c.csv", "id\n29\n21\n22") }, refusal: "c.csv has changed"},
		"the open file cut short":      {change: func(f *folder) { f.write("c.csv", "id\n2") }, refusal: "c.csv has changed"},
		"the open file removed":        {change: func(f *folder) { f.must(os.Remove(f.path("c.csv"))) }, refusal: "c.csv was half read"},
		"an open line continued":       {chunks: 5, change: func(f *folder) { f.write("c.csv", c+"2\n") }, refusal: "c.csv has changed"},
		"a type changed":               {change: func(f *folder) { f.write("d.csv", "id\nn/a\n") }, refusal: `column "id" now has another type`},
		"a column added":               {change: func(f *folder) { f.write("d.csv", "id,n\n30,1\n") }, refusal: "other columns"},
	} {
		t.Run(name, func(t *testing.T) {
			f := &folder{T: t, dir: t.TempDir()}
			f.write("b.csv", b)
			f.write("c.csv", c)
			f.write("d.csv", d)
			chunker, err := f.open(nil)
			f.must(err)
			_, err = readRows(t, chunker, max(test.chunks, 3))
			f.must(err)
			position := chunker.WholePosition(chunker.Position().Append(nil))
			chunker.Close()

			test.change(f)
			chunker, err = f.open(position)
			if test.refusal != "" {
				if fault.Find(err, fault.Stale) == nil || !strings.Contains(err.Error(), test.refusal) {
					t.Fatalf("got %v, want a refusal with %q", err, test.refusal)
				}
				return
			}
			f.must(err)
			got, err := readRows(t, chunker, 99)
			f.must(err)
			if got != test.want || !strings.Contains(f.warnings, test.warning) || test.warning == "" && f.warnings != "" {
				t.Errorf("got %q and the warnings %q, want %q and %q", got, f.warnings, test.want, test.warning)
			}
		})
	}
}

func TestLiveFileMayOnlyGrow(t *testing.T) {
	old := "id\n" + strings.Repeat("10\n", 100_000)
	writeAt := func(f *folder, text string, offset int) {
		file, err := os.OpenFile(f.path("a.csv"), os.O_WRONLY, 0)
		f.must(err)
		defer file.Close()
		_, err = file.WriteAt([]byte(text), int64(offset))
		f.must(err)
	}
	for name, test := range map[string]struct {
		change func(*folder)
		rows   int // 0 if reading must fail
	}{
		"grown":     {func(f *folder) { writeAt(f, "11\n", len(old)) }, 100_001},
		"touched":   {func(f *folder) { f.must(os.Chtimes(f.path("a.csv"), time.Time{}, time.Now())) }, 100_000},
		"rewritten": {func(f *folder) { f.write("a.csv", strings.ReplaceAll(old, "10", "200")) }, 0},
		"cut short": {func(f *folder) { f.must(os.Truncate(f.path("a.csv"), 150_000)) }, 0},
		"one cell":  {func(f *folder) { writeAt(f, "9", 3) }, 0},
		"replaced": {func(f *folder) {
			f.write("next", "id\n1\n")
			f.must(os.Rename(f.path("next"), f.path("a.csv")))
		}, 100_000},
		"size and time kept": {func(f *folder) {
			changed := func() int64 {
				info, err := os.Stat(f.path("a.csv"))
				f.must(err)
				return storage.ChangeTime(info)
			}
			before := changed()
			if before == 0 {
				f.Skip("this system keeps no time of change")
			}
			for changed() == before { // the clock of files is coarse
				f.write("a.csv", strings.ReplaceAll(old, "10", "20"))
			}
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := &folder{T: t, dir: t.TempDir()}
			f.write("a.csv", old)
			chunker, err := f.open(nil)
			f.must(err)
			_, err = readRows(t, chunker, 1)
			f.must(err)
			test.change(f)
			chunker.UseFullChunks()
			got, err := readRows(t, chunker, 99)
			if test.rows == 0 && fault.Find(err, fault.Stale) == nil || test.rows > 0 && 1+strings.Count(got, "=") != test.rows {
				t.Errorf("got %d rows and %v, want %d", 1+strings.Count(got, "="), err, test.rows)
			}
		})
	}
}
