package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

// A feed is a file that grows, and a step's job that loads its new lines.
type feed struct {
	*world
	path string
}

func newFeed(w *world, text string) feed {
	f := feed{w, filepath.Join(w.TempDir(), "feed.txt")}
	f.holds(text)
	return f
}

func (f feed) holds(text string) {
	f.Helper()
	f.ok(os.WriteFile(f.path, []byte(text), 0o600))
}

// load returns the lines that were published. It calls each, which may be nil, for every line that is read.
func (f feed) load(c ctx, each func(line string) error) (string, error) {
	type row struct{ Line string }
	lines := stream.Map(file.Lines(f.path, file.Incremental()), func(_ ctx, line string) (row, error) {
		if each == nil {
			return row{line}, nil
		}
		return row{line}, each(line)
	})
	out := f.path + ".csv"
	job := lines.To(file.CSVSink[row](out, file.Header(false)))
	if _, err := job.Run(c, stream.Checkpoint(workflow.Checkpoints(c, "lines")), stream.JobName("feed")); err != nil {
		return "", err
	}
	published, err := os.ReadFile(out)
	return strings.Join(strings.Fields(string(published)), " "), err
}

var incrementalTests = map[string]func(*world){
	"an incremental state outlasts runs, engines and pruning, until it is reset": func(w *world) {
		f := newFeed(w, "a\nb\n")
		wf, reset := workflow.New[none]("feed"), workflow.New[none]("reset")
		load := workflow.Step(wf, "load", func(c ctx, _ none) (string, error) { return f.load(c, nil) })
		workflow.Step(reset, "reset", func(c ctx, _ none) (none, error) {
			return none{}, stream.ResetState(c, workflow.Checkpoints(c, "any name"), "feed")
		})
		e := w.open()
		equal(w, result(w, start(w, e, wf), load), "a b")
		_, err := e.Prune(w.ctx, time.Now().Add(time.Hour))
		w.ok(err)
		w.ok(e.Close())

		e = w.open()
		f.holds("a\nb\nc\n")
		equal(w, result(w, start(w, e, wf), load), "c")
		equal(w, result(w, start(w, e, wf), load), "")
		w.ok(start(w, e, reset).Wait(w.ctx))
		equal(w, result(w, start(w, e, wf), load), "a b c")
	},

	"an incremental load that failed is finished by another run": func(w *world) {
		f := newFeed(w, "a\nb\n")
		wf := workflow.New[none]("feed")
		load := workflow.Step(wf, "load", func(c ctx, _ none) (string, error) {
			call := w.called(c)
			return f.load(c, func(line string) error {
				if call == 1 && line == "b" {
					return errBoom
				}
				return nil
			})
		})
		e := w.open()
		w.ends(start(w, e, wf), workflow.Failed)
		f.holds("a\nb\nc\n")
		equal(w, result(w, start(w, e, wf), load), "a b c")
	},

	"a step that fails after its incremental load does not load again": func(w *world) {
		f := newFeed(w, "a\n")
		wf := workflow.New[none]("feed")
		load := workflow.Step(wf, "load", func(c ctx, _ none) (string, error) {
			lines, err := f.load(c, nil)
			if err == nil && w.called(c) == 1 {
				err = errBoom
			}
			return lines, err
		})
		e := w.open()
		run := start(w, e, wf)
		w.ends(run, workflow.Failed)
		f.holds("a\nb\n")
		w.ok(run.Retry(w.ctx))
		equal(w, result(w, run, load), "a") // a second load would replace the file, which no later step has seen
		equal(w, result(w, start(w, e, wf), load), "b")
	},

	"an incremental state is refused to a second run": func(w *world) {
		f := newFeed(w, "a\n")
		reading, proceed := make(chan none, 1), make(chan none)
		wf := workflow.New[none]("feed")
		load := workflow.Step(wf, "load", func(c ctx, _ none) (string, error) {
			return f.load(c, func(string) error {
				reading <- none{}
				select {
				case <-proceed:
				case <-c.Done():
				}
				return c.Err()
			})
		})
		e := w.open()
		first := start(w, e, wf)
		w.until(func() bool { w.sleep(1); return len(reading) == 1 })
		w.says(w.failure(start(w, e, wf)), "another run is using it")
		close(proceed)
		equal(w, result(w, first, load), "a")
	},
}
