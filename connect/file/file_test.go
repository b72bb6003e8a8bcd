package file_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/fp"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "in.csv")
	check.OK(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check.OK(t, err)
	return string(content)
}

type base struct{ ID uint64 }

type everything struct {
	base
	Text   string
	Flag   bool
	Small  int8
	Single float32
	At     time.Time
	For    time.Duration
	Host   netip.Addr
	Maybe  fp.Option[string]
	When   fp.Option[time.Time]
	Ptr    *int
	Left   chan int `csv:"-" json:"-"`
}

func TestRoundTrips(t *testing.T) {
	at := time.Date(2026, 3, 4, 5, 6, 7, 8, time.UTC)
	items := []everything{
		{base{math.MaxUint64}, " a,\"b\"\r\nc ", true, -128, 0.1, at, time.Minute, netip.MustParseAddr("::1"), fp.Some("007"), fp.Some(at), new(0), nil},
		{},
	}
	type format struct {
		sink   func(string, ...file.Option) stream.Sink[everything]
		source func(string, ...file.Option) stream.Stream[everything]
	}
	for name, f := range map[string]format{
		"a.csv": {file.CSVSink[everything], file.CSV[everything]}, "a.csv.gz": {file.CSVSink[everything], file.CSV[everything]},
		"a.jsonl.zst": {file.JSONLSink[everything], file.JSONL[everything]}, "a.json": {file.JSONSink[everything], file.JSON[everything]},
	} {
		for _, want := range [][]everything{items, nil} {
			path := filepath.Join(t.TempDir(), "new", name)
			_, err := stream.FromSlice(want).To(f.sink(path, file.CreateDirs())).Run(t.Context())
			check.OK(t, err)
			got, err := f.source(path, file.Notify(nil)).Collect(t.Context())
			if err != nil || len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, %v\nwant %+v", name, got, err, want)
			}
		}
	}
}

type point struct {
	Name string
	X    float64
	On   time.Time `csv:"on,optional"`
}

func TestReadOptions(t *testing.T) {
	want := []point{{"é", 1234.5, time.Date(2026, 4, 3, 0, 0, 0, 0, time.UTC)}}
	for content, opts := range map[string][]file.Option{
		"é:1234.5:2026-04-03":                             {file.Header(false), file.Delimiter(':')},
		"1234.5,é,03/04/2026":                             {file.Columns("x", "name", "on"), file.DayFirst()},
		"a,b,c\nname,x,on\n\xe9,\"1,234.5\",04/03/2026":   {file.SkipRows(1), file.Encoding("latin1"), file.Thousands(','), file.MonthFirst()},
		"name,x,on\n,m,\né,\"1234,5\",2026-04-03,9\nT,1,": {file.SkipAfterHeader(1), file.SkipFooter(1), file.Decimal(','), file.Ragged()},
	} {
		got, err := file.CSV[point](write(t, content), opts...).Collect(t.Context())
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", content, got, err)
		}
	}
	got, err := file.CSV[point](write(t, "name,x,on\n\"a ,1,n/a"), file.Quotes(false), file.Trim(false), file.NullValues("n/a")).Collect(t.Context())
	if err != nil || !slices.Equal(got, []point{{Name: `"a `, X: 1}}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEmptyFilesAndLongRows(t *testing.T) {
	empty := write(t, "")
	_, err := file.CSV[point](empty, file.Stage(stream.Name("points"))).Collect(t.Context())
	check.Error(t, err, `stage "points"`, "AllowEmpty")
	_, err = file.CSV[point](empty, file.AllowEmpty()).Collect(t.Context())
	check.OK(t, err)
	_, err = file.Lines(write(t, strings.Repeat("x", 4<<20)+"\n"), file.MaxRowBytes(1000)).Collect(t.Context())
	check.Error(t, err, "MaxRowBytes")
}

func TestNumberedOutput(t *testing.T) {
	dir := t.TempDir()
	_, err := stream.FromSlice([]string{"a"}).To(file.LinesSink(filepath.Join(dir, "out.txt"), file.Numbered())).Run(t.Context())
	if check.OK(t, err); read(t, filepath.Join(dir, "out-000001.txt")) != "a\n" {
		t.Error("the numbered file does not hold the item")
	}
}

func TestMessagesNameGoOptions(t *testing.T) {
	for content, want := range map[string][]string{
		"":                             {"empty", "AllowEmpty()"},
		"name,y\n":                     {`no column "X"`, "optional"},
		"name,x\na,1\nb,\n":            {"in.csv:3:", `column "x"`, "fp.Option"},
		"name,x\na,1\nb,n/a\n":         {"in.csv:3:", `NullValues("n/a")`, "use a string field"},
		"name,x\na,\"1,234\"\n":        {"Decimal(',')", "Thousands(',')"},
		"name,x,on\na,1,03/04/2026\n":  {"DayFirst()"},
		"name,x\na,1\nb,2\nTotal,3\n":  {"SkipFooter(1)"},
		"name,x\na,1\nb,2,3\nc,4\nd,5": {"Ragged()"},
	} {
		_, err := file.CSV[point](write(t, content)).Collect(t.Context())
		check.Error(t, err, want...)
	}
}

func TestShortYears(t *testing.T) {
	got, err := file.CSV[point](write(t, "name,x,on\na,1,14-Mar-26"), file.EarliestYear(1900)).Collect(t.Context())
	if err != nil || len(got) != 1 || got[0].On != time.Date(1926, 3, 14, 0, 0, 0, 0, time.UTC) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestJSONThatMissesItsFields(t *testing.T) {
	type day struct{ TempMax, Rain float64 }
	var said []string
	notify := file.Notify(func(text string, _ bool) { said = append(said, text) })
	_, err := file.JSONL[day](write(t, `{"temp_max": 1, "rain": "n/a"}`), notify).Collect(t.Context())
	check.Error(t, err, "in.csv:1:", `holds a JSON string`, "change the field's type")
	if len(said) != 2 || !strings.Contains(said[0], "ending .csv") || !strings.Contains(said[1], `TempMax; tag the field json:"temp_max"`) {
		t.Errorf("said %q", said)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	path := write(t, "a\n300\n")
	_, err := file.CSV[int](path).Collect(t.Context())
	check.Error(t, err, "must be structs")
	_, err = file.CSV[struct{ A []int }](path).Collect(t.Context())
	check.Error(t, err, "field A", `csv:"-"`)
	_, err = file.JSONL[point](path, file.Delimiter(';')).Collect(t.Context())
	check.Error(t, err, "Delimiter does not apply to reading jsonl")
	_, err = file.CSV[struct{ A int8 }](path).Collect(t.Context())
	if bad, ok := errors.AsType[*file.BadRow](err); !ok || bad.Line != 2 || bad.Text != "300" {
		t.Errorf("got %v, want a bad row", err)
	}
	_, err = file.Lines(path, file.DeadLetter(nil)).Collect(t.Context())
	check.Error(t, err, "DeadLetter is nil")
	_, err = file.Lines(path, file.DeadLetter(file.JSONLSink[file.BadRow](path+".bad")), file.OnBadRow(func(*file.BadRow) error { return nil })).Collect(t.Context())
	check.Error(t, err, "give one of them")
	if _, err = file.Lines("-").Collect(t.Context(), stream.Checkpoint(stream.Dir(t.TempDir()))); !errors.Is(err, stream.ErrCannotRewind) {
		t.Errorf("got %v for standard input", err)
	}
	_, err = stream.FromSlice([]string{"a\nb"}).To(file.LinesSink(path)).Run(t.Context())
	if check.Error(t, err, "line break"); read(t, path) != "a\n300\n" {
		t.Error("the old output was harmed")
	}
}

type touchy struct{}

func (*touchy) UnmarshalText([]byte) error { panic("touched") }

func TestPanicInUnmarshalFailsTheJob(t *testing.T) {
	_, err := file.CSV[struct{ A touchy }](write(t, "a\nb\n")).Collect(t.Context())
	if _, ok := errors.AsType[*stream.PanicError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestWriteOptions(t *testing.T) {
	type note struct{ A, B string }
	path, warnings := filepath.Join(t.TempDir(), "out.csv"), 0
	for want, opts := range map[string][]file.Option{
		"A,B\n'=1+1,'@SUM(A1)\n":  {file.Notify(func(string, bool) { warnings++ })},
		"\ufeff=1+1;@SUM(A1)\r\n": {file.EscapeFormulas(false), file.Header(false), file.Delimiter(';'), file.CRLF(), file.BOM()},
	} {
		_, err := stream.FromSlice([]note{{"=1+1", "@SUM(A1)"}}).To(file.CSVSink[note](path, opts...)).Run(t.Context())
		if check.OK(t, err); read(t, path) != want {
			t.Errorf("got %q, want %q", read(t, path), want)
		}
	}
	if warnings != 1 {
		t.Errorf("%d warnings, want 1", warnings)
	}
}

type numbered struct{ N int }

func manyRows(n int) string {
	var content strings.Builder
	content.WriteString("N\n")
	for i := range n {
		fmt.Fprintln(&content, i)
	}
	return content.String()
}

func TestRejectedStructsAsCSV(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rejected.csv")
	refuse := func(context.Context, base) error { return errors.New("no") }
	_, err := stream.FromSlice([]base{{7}}).ForEach(refuse, stream.Name("send"), stream.DeadLetter(file.CSVSink[stream.Rejected[base]](path))).Run(t.Context())
	if check.OK(t, err); read(t, path) != "ID,stage,reason\n7,send,no\n" {
		t.Errorf("got %q", read(t, path))
	}
}

const resumedRows = 120_000 // several chunks

func TestResumesExactlyOnce(t *testing.T) {
	copyWithFailures(t, file.OnBadRow(func(*file.BadRow) error { return nil }))
}

func TestBadRowsAreSetAsideExactlyOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bad.jsonl")
	report := copyWithFailures(t, file.DeadLetter(file.JSONLSink[file.BadRow](path)))
	bad, err := file.JSONL[file.BadRow](path).Collect(t.Context())
	check.OK(t, err)
	want := strings.Count(manyRows(resumedRows), "000\n")
	if want == 0 || len(bad) != want || report.Rejected != int64(want) || report.Read != int64(resumedRows+want) {
		t.Errorf("%d rows set aside, %d rejected and %d read; want %d bad rows", len(bad), report.Rejected, report.Read, want)
	}
	for i, row := range bad {
		if row.Text != "bad" || row.Reason == "" || i > 0 && row.Line <= bad[i-1].Line {
			t.Fatalf("bad row %d is %+v", i, row)
		}
	}
}

// copyWithFailures copies a file with bad rows, in a job that fails and resumes several times.
func copyWithFailures(t *testing.T, badRows file.Option) (report stream.Report) {
	content := manyRows(resumedRows)
	in, dir, errStop := write(t, strings.ReplaceAll(content, "000\n", "000\nbad\n")), t.TempDir(), errors.New("stop")
	out, seen, runs := filepath.Join(dir, "out.csv.gz"), 0, 0
	for err := errStop; errors.Is(err, errStop); runs++ {
		stopAt, checkpointed := seen+25_000, make(chan struct{}, 1)
		source := file.CSV[numbered](in, badRows)
		items := stream.Map(source, func(_ context.Context, item numbered) (numbered, error) {
			if seen++; seen > stopAt {
				select {
				case <-checkpointed:
					return item, errStop
				default:
					time.Sleep(10 * time.Microsecond)
				}
			}
			return item, nil
		})
		report, err = items.To(file.CSVSink[numbered](out)).Run(t.Context(), stream.Checkpoint(stream.Dir(dir)), stream.CheckpointEvery(time.Nanosecond),
			stream.Observe(stream.HookFunc(func(_ context.Context, e stream.Event) {
				if e.Kind == stream.EventCheckpointed && e.Report.Read > int64(runs+1)*20_000 && len(checkpointed) == 0 {
					checkpointed <- struct{}{}
				}
			})))
		if !errors.Is(err, errStop) {
			check.OK(t, err)
		}
	}
	got, err := file.Lines(out).Collect(t.Context())
	if check.OK(t, err); strings.Join(got, "\n")+"\n" != content {
		t.Error("the output differs from the input")
	}
	if runs < 3 {
		t.Errorf("only %d runs", runs)
	}
	return report
}

func TestCSVAllocatesNothingPerRow(t *testing.T) {
	const rows = 100_000
	job := file.CSV[numbered](write(t, manyRows(rows))).To(file.CSVSink[numbered](filepath.Join(t.TempDir(), "out.csv")))
	allocations := testing.AllocsPerRun(1, func() {
		_, err := job.Run(t.Context())
		check.OK(t, err)
	})
	if allocations > rows/10 {
		t.Errorf("%v allocations for %d rows", allocations, rows)
	}
}
