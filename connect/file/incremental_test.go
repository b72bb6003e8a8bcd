package file_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/parquet"
	"github.com/millrace/millrace/connect/xlsx"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

// A drop is a folder that files arrive in, and the state of the job that loads them.
type drop struct {
	*testing.T
	fileKind
	dir   string
	store stream.Store
}

type fileKind struct {
	source func(string, ...file.Option) stream.Stream[numbered]
	sink   func(string, ...file.Option) stream.Sink[numbered]
}

var fileKinds = map[string]fileKind{
	"csv":     {file.CSV[numbered], file.CSVSink[numbered]},
	"jsonl":   {file.JSONL[numbered], file.JSONLSink[numbered]},
	"parquet": {parquet.Read[numbered], parquet.Sink[numbered]},
	"xlsx":    {xlsx.Read[numbered], xlsx.Sink[numbered]},
}

func newDrop(t *testing.T, kind string) *drop {
	return &drop{t, fileKinds[kind], t.TempDir(), stream.Dir(t.TempDir())}
}

func inEachFormat(t *testing.T, test func(*drop)) {
	for kind := range fileKinds {
		t.Run(kind, func(t *testing.T) { test(newDrop(t, kind)) })
	}
}

func (d *drop) path(name string) string { return filepath.Join(d.dir, name) }

func (d *drop) put(name string, numbers ...int) {
	d.Helper()
	var rows []numbered
	for _, n := range numbers {
		rows = append(rows, numbered{n})
	}
	_, err := stream.FromSlice(rows).To(d.sink(d.path(name))).Run(d.Context())
	check.OK(d, err)
}

func (d *drop) putText(name, text string) {
	d.Helper()
	check.OK(d, os.WriteFile(d.path(name), []byte(text), 0o600))
}

func (d *drop) age(name string) {
	d.Helper()
	check.OK(d, os.Chtimes(d.path(name), time.Time{}, time.Now().Add(-2*time.Hour)))
}

func (d *drop) rows(opts ...file.Option) stream.Stream[numbered] {
	return d.source(d.path("*"), append(opts, file.Incremental(), file.Notify(nil))...)
}

func (d *drop) load(opts ...file.Option) (got []int, _ error) {
	_, err := d.rows(opts...).ForEach(func(_ context.Context, row numbered) error {
		got = append(got, row.N)
		return nil
	}).Run(d.Context(), stream.Checkpoint(d.store))
	return got, err
}

func (d *drop) wantNew(want string, opts ...file.Option) {
	d.Helper()
	if got, err := d.load(opts...); err != nil || fmt.Sprint(got) != want {
		d.Fatalf("got %v, %v; want %s", got, err, want)
	}
}

func TestIncrementalGivesEachFileOnce(t *testing.T) {
	inEachFormat(t, func(d *drop) {
		d.wantNew("[]")
		d.put("b", 1, 2)
		d.wantNew("[1 2]")
		d.wantNew("[]")
		d.put("a", 3) // it sorts before the one that is loaded
		d.put("c", 4, 5)
		d.wantNew("[3 4 5]")
		check.OK(d, os.Rename(d.path("b"), d.path("renamed")))
		d.wantNew("[]")
	})
}

func TestIncrementalGoesOnInAFileThatHasGrown(t *testing.T) {
	for _, kind := range []string{"csv", "jsonl"} {
		d := newDrop(t, kind)
		d.put("a", 1, 2)
		d.wantNew("[1 2]")
		d.put("a", 1, 2, 2, 3)
		d.wantNew("[2 3]")
		d.wantNew("[]")
	}
}

func TestChangedFileIsRefusedSkippedOrReloaded(t *testing.T) {
	inEachFormat(t, func(d *drop) {
		d.put("b", 1, 2)
		d.wantNew("[1 2]")
		d.put("a", 3)
		d.put("b", 10, 2, 4)
		got, err := d.load()
		check.Error(d, err, d.path("b"), "ReloadChanged")
		if got != nil {
			d.Errorf("%v were loaded before the refusal", got)
		}
		d.wantNew("[3]", file.SkipChanged())
		d.put("b", 100, 2, 4, 5)
		d.wantNew("[100 2 4 5]", file.ReloadChanged())
		d.wantNew("[]")
	})
}

func TestFooterIsReadAgainWhenItsFileHasGrown(t *testing.T) {
	for _, c := range []struct{ kind, name string }{{"csv", "a"}, {"csv", "a.gz"}, {"xlsx", "a"}} {
		d, footer := newDrop(t, c.kind), file.SkipFooter(1)
		d.put(c.name, 1, 2)
		d.wantNew("[1]", footer)
		d.put(c.name, 1, 2, 3, 6)
		d.wantNew("[2 3]", footer)
		d.put(c.name, 1, 2, 3, 4, 10)
		d.wantNew("[4]", footer)
		d.age(c.name)
		d.wantNew("[]", footer)

		away := filepath.Join(t.TempDir(), "away")
		check.OK(d, os.Rename(d.path(c.name), away))
		d.wantNew("[]", footer)
		check.OK(d, os.Rename(away, d.path("back")))
		d.wantNew("[]", footer, file.OnLoaded(func(paths []string) error {
			if len(paths) > 0 {
				t.Errorf("%q count as loaded again", paths)
			}
			return nil
		}))
	}
}

func TestRowAboveAnUnfinishedFooterIsNotLost(t *testing.T) {
	d := newDrop(t, "csv")
	d.putText("a", "n\n1\n2\nTotal")
	d.wantNew("[1]", file.SkipFooter(1))
	d.age("a")
	d.wantNew("[2]", file.SkipFooter(1))
}

func TestGuessedNotesAreReadAgainWhenTheirFileChanges(t *testing.T) {
	d := newDrop(t, "csv")
	d.putText("a", "n,v\n1,a\n\nSource: ERP\n")
	d.wantNew("[1]")
	d.age("a")
	d.wantNew("[]")
	d.putText("a", "n,v\n1,a\n2,b\n\nSource: ERP\n")
	d.wantNew("[2]")
}

func TestFileThatGaveNoRowIsReadFromItsStart(t *testing.T) {
	units := []file.Option{file.SkipAfterHeader(1)}
	for name, c := range map[string]struct {
		first, then string
		opts        []file.Option
	}{
		"a header":       {"n,v\n", "n,v\nno,kg\n1,2\n", units},
		"a blank line":   {"n,v\n\n", "n,v\n\nno,kg\n1,2\n", units},
		"a title":        {"N\n", "N\n\nn,v,w\n1,2,3\n", nil},
		"another header": {"n,v\n", "n,w\n1,2\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrop(t, "csv")
			d.putText("a", c.first)
			d.wantNew("[]", c.opts...)
			d.putText("a", c.then)
			d.wantNew("[1]", c.opts...)
			d.wantNew("[]", c.opts...)
		})
	}
}

func TestLoadedFileMayTakeTheNameOfOneWithoutRows(t *testing.T) {
	d := newDrop(t, "csv")
	d.putText("a", "n\n")
	d.putText("b", "n\n1\n")
	d.wantNew("[1]")
	check.OK(d, os.Rename(d.path("b"), d.path("a")))
	d.wantNew("[]")
}

func TestSkippedFileStaysSkippedWhenRenamed(t *testing.T) {
	inEachFormat(t, func(d *drop) {
		skip := file.SkipChanged()
		d.put("a", 1, 2)
		d.wantNew("[1 2]", skip)
		d.put("a", 1, 3)
		d.wantNew("[]", skip)
		check.OK(d, os.Rename(d.path("a"), d.path("b")))
		d.put("a", 4, 5)
		d.wantNew("[4 5]", skip)
		d.put("b", 1, 6)
		d.wantNew("[]", skip)
		check.OK(d, os.Rename(d.path("b"), d.path("c")))
		d.age("c")
		d.wantNew("[]", skip)
		d.wantNew("[1 6]", file.ReloadChanged())
		d.wantNew("[]")
	})
}

func TestSettleLeavesAFreshFile(t *testing.T) {
	inEachFormat(t, func(d *drop) {
		d.put("fresh", 1)
		d.put("old", 2)
		d.age("old")
		d.wantNew("[2]", file.Settle(time.Hour))
		d.age("fresh")
		d.wantNew("[1]", file.Settle(time.Hour))
	})
}

func TestUnfinishedLineWaitsUnlessSettleIsZero(t *testing.T) {
	d := newDrop(t, "csv")
	d.putText("a", "n\n1\n2")
	d.wantNew("[1]")
	d.putText("a", "n\n1\n23\n4")
	d.wantNew("[23]")
	d.wantNew("[4]", file.Settle(0))
}

func TestOnLoadedGetsItsFilesUntilItSucceeds(t *testing.T) {
	inEachFormat(t, func(d *drop) {
		var told []string
		failure := errors.New("the archive is full")
		onLoaded := file.OnLoaded(func(paths []string) error {
			told = paths
			return failure
		})
		d.put("a", 1)
		d.put("b", 2)
		got, err := d.load(onLoaded)
		if !errors.Is(err, failure) || fmt.Sprint(got) != "[1 2]" {
			d.Fatalf("got %v, %v", got, err)
		}
		check.Error(d, err, "outputs are published", "next run")
		told, failure = nil, nil
		d.wantNew("[]", onLoaded)
		if !slices.Equal(told, []string{d.path("a"), d.path("b")}) {
			d.Errorf("after the failure it got %q", told)
		}
		d.put("c", 3)
		d.wantNew("[3]", onLoaded)
		if !slices.Equal(told, []string{d.path("c")}) {
			d.Errorf("with one new file it got %q", told)
		}
	})
}

func TestIncrementalRunThatFailedIsFinishedByTheNext(t *testing.T) {
	inEachFormat(t, func(d *drop) {
		var want []int
		for n := range 60 {
			want = append(want, n)
		}
		d.put("b", want[:20]...)
		d.put("c", want[20:50]...)
		out, failAt := filepath.Join(d.TempDir(), "out.csv"), 40
		rows := stream.Map(d.rows(), func(_ context.Context, row numbered) (numbered, error) {
			if row.N == failAt {
				return row, errors.ErrUnsupported
			}
			return row, nil
		})
		if _, err := runSlowly(d.T, rows, file.CSVSink[numbered](out), d.store); !errors.Is(err, errors.ErrUnsupported) {
			d.Fatalf("got %v", err)
		}
		failAt = -1
		d.put("a", want[50:]...)
		_, err := runSlowly(d.T, rows, file.CSVSink[numbered](out), d.store)
		check.OK(d, err)
		var got []int
		for _, row := range check.Must(file.CSV[numbered](out).Collect(d.Context())) {
			got = append(got, row.N)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			d.Errorf("got %v", got)
		}
		d.wantNew("[]")
	})
}

func TestIncrementalSetsABadRowAsideOnce(t *testing.T) {
	d, aside := newDrop(t, "csv"), filepath.Join(t.TempDir(), "bad.jsonl")
	deadLetter := file.DeadLetter(file.JSONLSink[file.BadRow](aside))
	for _, run := range []struct{ text, good, bad string }{
		{"n\n1\nx\n", "[1]", "x"},
		{"n\n1\nx\ny\n2\n", "[2]", "y"},
	} {
		d.putText("a", run.text)
		d.wantNew(run.good, deadLetter)
		if bad := check.Must(file.JSONL[file.BadRow](aside).Collect(t.Context())); len(bad) != 1 || bad[0].Text != run.bad {
			t.Errorf("got %v, want the row %s", bad, run.bad)
		}
	}
}

func TestIncrementalMistakesAreRefused(t *testing.T) {
	d := newDrop(t, "csv")
	d.put("a", 1)
	for _, option := range []file.Option{
		file.ReloadChanged(), file.SkipChanged(), file.Settle(0), file.OnLoaded(func([]string) error { return nil }),
	} {
		_, err := d.source(d.path("a"), option).Collect(t.Context())
		check.Error(t, err, "need Incremental")
	}
	d.wantNew("[1]")
	d.dir = t.TempDir()
	_, err := d.load()
	check.Error(t, err, d.dir, "ResetState")
}
