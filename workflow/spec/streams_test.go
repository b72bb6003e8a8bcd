package spec_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

func (w *world) write(name, content string) {
	path := filepath.Join(w.dir, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o777))
	w.must(os.WriteFile(path, []byte(content), 0o666))
}

func TestAStreamStepReportsItsOwnStagesInRows(t *testing.T) {
	var ended notes
	w := newWorld(t, spec.ObserveStreams(stream.HookFunc(func(_ context.Context, e stream.Event) {
		if e.Kind == stream.EventEnded {
			fmt.Fprint(&ended, e.Job, " ", e.Report.Read, ";")
		}
	})))
	const rows = "{\"n\":1}\n{\"n\":2}\n{oops\n{\"n\":3}\n{\"n\":4}\n{\"n\":5}\n{\"n\":6}\n"
	w.write("in.jsonl", rows)
	run := w.start(w.parse(`
steps:
  - id: each
    type: loop
    config:
      over: "[1]"
      body:
        - id: load
          type: stream
          config:
            from: { jsonl: in.jsonl }
            stages:
              - filter: n > 1
              - call: { action: assert.equals, params: { expected: false, actual: "${{ row.n == 4 }}" } }
              - filter: n < 6
            to:
              - { jsonl: all.jsonl }
              - { csv: sum.csv, stages: [{ aggregate: { values: { n: sum(n) } } }] }
            on_bad_row: { to: { csv: bad.csv } }
`), nil)
	w.must(run.Wait(t.Context()))
	streams, err := run.Streams(t.Context())
	if w.must(err); len(streams) != 1 {
		t.Fatalf("got %+v", streams)
	}
	s := streams[0]
	got := []string{fmt.Sprint(s.Step, " ", s.State == workflow.Completed, s.Read, s.Written, s.Rejected)}
	for _, stage := range s.Stages {
		got = append(got, fmt.Sprint(stage.Name, " ", stage.In, stage.Out, stage.Rejected, stage.Errors))
	}
	const want = "each.iter_0.load true 7 4 2|from jsonl 0 6 1 0|filter 6 5 0 0|call 5 4 1 1|filter-2 4 3 0 0|" +
		"to jsonl 3 3 0 0|aggregate 3 1 0 0|to csv 1 1 0 0|bad rows to csv 2 2 0 0"
	if got := strings.Join(got, "|"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if source := s.Stages[0]; source.Done != int64(len(rows)) || source.Total != source.Done || s.LastCheckpoint.IsZero() {
		t.Errorf("got %+v", s)
	}
	if got := ended.String(); got != "flow/each.iter_N.load 7;" {
		t.Errorf("the hook got %q", got)
	}
}
