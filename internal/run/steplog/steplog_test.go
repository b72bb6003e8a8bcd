package steplog

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

func onEachShelf(t *testing.T, test func(*testing.T, Shelf)) {
	t.Run("memory", func(t *testing.T) { test(t, new(Memory)) })
	t.Run("folders", func(t *testing.T) { test(t, Folders(t.TempDir())) })
}

func writerOf(log Log, step string) *Writer {
	return NewWriter(log, Source{"run", step, 1, 0}, 0, slog.New(slog.DiscardHandler))
}

func say(log Log, step, text string) {
	w := writerOf(log, step)
	w.Write(Stdout, "", text)
	w.Close()
}

func read(t *testing.T, log Log, cursor string, limit int) (texts []string, page Page) {
	t.Helper()
	page, err := Read(log, Query{Cursor: cursor, Limit: limit, Wants: func(Source) bool { return true }})
	check.OK(t, err)
	for _, line := range page.Lines {
		texts = append(texts, line.Text)
	}
	return texts, page
}

func wantLines(t *testing.T, log Log, want ...string) {
	t.Helper()
	if got, _ := read(t, log, "", 100); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// wantEnds checks that the lines are the numbers below count, but for one mark that counts the rest.
func wantEnds(t *testing.T, texts []string, count int, owner string) {
	t.Helper()
	at := slices.IndexFunc(texts, func(text string) bool { return strings.HasPrefix(text, "…") })
	if at < 1 || at == len(texts)-1 {
		t.Fatalf("the mark is at %d of %d lines", at, len(texts))
	}
	leftOut := count - len(texts) + 1
	var want []string
	for i := range count {
		if i == at {
			want = append(want, fmt.Sprintf("… %d lines of %s are left out here …", leftOut, owner))
		} else if i < at || i >= at+leftOut {
			want = append(want, strconv.Itoa(i))
		}
	}
	if !slices.Equal(texts, want) {
		t.Errorf("got %q, want %q", texts, want)
	}
}

func TestPagesOfAnySizeGiveEachLineOnce(t *testing.T) {
	onEachShelf(t, func(t *testing.T, shelf Shelf) {
		log := shelf.Of("run")
		say(log, "a", "1\n2\n\n4\n")
		say(shelf.Of("run~child"), "b", "5")
		for limit := 1; limit < 7; limit++ {
			var all []string
			for page := (Page{IsFull: true}); page.IsFull; {
				var texts []string
				texts, page = read(t, log, page.Next, limit)
				all = append(all, texts...)
			}
			if !slices.Equal(all, []string{"1", "2", "", "4", "5"}) {
				t.Errorf("pages of %d gave %q", limit, all)
			}
		}
		_, err := Read(log, Query{Cursor: "1-2"})
		check.Error(t, err, "is not a cursor")
	})
}

func TestAnAttemptKeepsItsEndsAndAFollowerMissesNothing(t *testing.T) {
	onEachShelf(t, func(t *testing.T, shelf Shelf) {
		log := shelf.Of("run")
		w := writerOf(log, "loud")
		w.bounds.attempt = 400
		var page Page
		for i := range 100 {
			w.Write(Stdout, "", strconv.Itoa(i))
			w.flushLater()
			var texts []string
			if texts, page = read(t, log, page.Next, 100); !slices.Equal(texts, []string{strconv.Itoa(i)}) {
				t.Fatalf("after line %d the follower got %q", i, texts)
			}
		}
		before, _ := read(t, log, "", 100) // as a kill would leave it
		wantEnds(t, before, 100, "this attempt")
		w.Close()
		after, _ := read(t, log, "", 100)
		wantEnds(t, after, 100, "this attempt")
		if len(after) > 15 {
			t.Errorf("%d lines are kept", len(after))
		}
	})
}

func TestARunKeepsItsEnds(t *testing.T) {
	log := new(Memory).Of("run")
	for i := range 200 {
		w := writerOf(log, fmt.Sprint("turn", i))
		w.bounds.run = 500
		w.Write(Stdout, "", strconv.Itoa(i))
		w.Close()
	}
	texts, _ := read(t, log, "", 200)
	wantEnds(t, texts, 200, "the run")
	if len(texts) > 25 {
		t.Errorf("%d lines are kept", len(texts))
	}
}

func TestWritersDoNotDisturbEachOther(t *testing.T) {
	onEachShelf(t, func(t *testing.T, shelf Shelf) {
		var writers sync.WaitGroup
		for i := range 8 {
			writers.Go(func() {
				w := writerOf(shelf.Of("run"), strconv.Itoa(i))
				defer w.Close()
				for n := range 100 {
					w.Write(Stdout, "", strconv.Itoa(n))
				}
			})
		}
		writers.Wait()
		texts, page := read(t, shelf.Of("run"), "", 1000)
		next := map[string]int{}
		for _, line := range page.Lines {
			if line.Text != strconv.Itoa(next[line.Step]) {
				t.Fatalf("step %s has %s after %d lines", line.Step, line.Text, next[line.Step])
			}
			next[line.Step]++
		}
		if len(texts) != 800 {
			t.Errorf("got %d lines", len(texts))
		}
	})
}

func TestATornRecordCostsOnlyItself(t *testing.T) {
	log := Folder(t.TempDir())
	say(log, "a", "before")
	check.OK(t, log.add([]byte(`{"p":999,"x":"to`)))
	wantLines(t, log, "before")
	say(log, "a", "after")
	wantLines(t, log, "before", "after")
}

func TestLinesThatCannotBeStoredAreCounted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	check.OK(t, os.WriteFile(path, nil, 0o600))
	var warnings strings.Builder
	w := NewWriter(Folder(path), Source{"run", "a", 1, 0}, 0, slog.New(slog.NewTextHandler(&warnings, nil)))
	w.Write(Stdout, "", "one")
	w.Write(Stdout, "", "two")
	check.OK(t, os.Remove(path))
	w.Write(Stdout, "", "three")
	w.Close()
	wantLines(t, Folder(path), "… 2 lines of this attempt are left out here …", "three")
	if strings.Count(warnings.String(), "may lack lines") != 1 {
		t.Errorf("the warnings are %q", &warnings)
	}
}

func TestSweepRemovesOnlyTheLogsOfRunsThatAreGone(t *testing.T) {
	onEachShelf(t, func(t *testing.T, shelf Shelf) {
		say(shelf.Of("kept"), "a", "stays")
		say(shelf.Of("gone~child"), "a", "goes")
		check.OK(t, shelf.Sweep(func() ([]string, error) {
			say(shelf.Of("new"), "a", "came meanwhile")
			return []string{"kept"}, nil
		}))
		wantLines(t, shelf.Of("kept"), "stays")
		wantLines(t, shelf.Of("gone"))
		wantLines(t, shelf.Of("new"), "came meanwhile")
	})
}

func TestTextIsMadeHarmless(t *testing.T) {
	long := "x" + strings.Repeat("é", LongestLine/2)
	for text, want := range map[string][]string{
		"\x1b[1;31mred\x1b[0m\ttab":  {"red\ttab"},
		"\x1b]0;title\x07text\x1b(B": {"text"},
		"10%\r50%\r100%\r\ndone\r\n": {"100%", "done"},
		"\x00\xff\u009b\x08\x1b":     {"\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD"},
		long:                         {strings.TrimSuffix(long, "é"), "é"},
	} {
		log := new(Memory).Of("run")
		say(log, "a", text)
		wantLines(t, log, want...)
	}
}
