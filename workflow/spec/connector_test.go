package spec_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/sqldb"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

type square struct {
	N      int64  `json:"n"`
	Square int64  `json:"square"`
	Note   string `json:"note,omitempty"`
}

// squares is both a connector's settings and its source.
type squares struct {
	Count  int64 `json:"count" description:"How many."`
	OneWay bool  `json:"one_way,omitzero"`
	// FailAt is a number at which the first attempt fails, some checkpoints into the input.
	FailAt  int64 `json:"fail_at,omitzero"`
	Garbled bool  `json:"garbled,omitzero"`
}

func openSquares(_ context.Context, s squares) (stream.Source[square], error) { return s, nil }

func (s squares) Open(ctx context.Context, resume stream.Resume) (stream.Reader[square], error) {
	if s.OneWay && resume.Durable {
		return nil, stream.ErrCannotRewind
	}
	if workflow.Info(ctx).Attempt > 1 {
		s.FailAt = 0
	}
	last, _ := strconv.ParseInt(string(resume.Saved), 10, 64) // 0 at the start
	return &squareReader{s, last}, nil
}

type squareReader struct {
	squares
	last int64
}

func (r *squareReader) Read(_ context.Context, buf []square) (int, []byte, error) {
	if r.last == r.Count {
		return 0, nil, io.EOF
	}
	r.last++
	if r.FailAt > 0 {
		time.Sleep(time.Millisecond)
	}
	if r.last == r.FailAt {
		return 0, nil, errors.New("the line went dead")
	}
	buf[0] = square{N: r.last, Square: r.last * r.last}
	if r.Garbled {
		buf[0].Note = "\xff"
	}
	return 1, strconv.AppendInt(nil, r.last, 10), nil
}

func (*squareReader) Ack(context.Context, []byte) error { return nil }
func (*squareReader) Close() error                      { return nil }

// withConnectors has the source and the sink "squares". The sink is a table, which keeps the checkpoints.
func withConnectors(t *testing.T) (*world, func(query string) string) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "rows.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	type table struct {
		Table string `json:"table"`
	}
	w := newWorld(t,
		spec.Source("squares", openSquares, spec.Describe("The first squares.")),
		spec.Sink("squares", func(_ context.Context, to table) (stream.Sink[square], error) {
			return sqldb.Table[square](db, to.Table, sqldb.Upsert("n")), nil
		}),
		spec.Sink("log", func(_ context.Context, to table) (stream.Sink[square], error) {
			return sqldb.Table[square](db, to.Table), nil
		}))
	return w, func(query string) (answer string) {
		w.must(db.QueryRowContext(t.Context(), query).Scan(&answer))
		return answer
	}
}

func streamStep(config string) string {
	return `{steps: [{id: s, type: stream, retry: {max: 1, delay: 0s}, config: {checkpoint_every: 1ms, ` + config + `}}],
		inputs: {count: {type: integer, default: 200}}, outputs: {s: "${{ steps.s.output }}"}}`
}

func TestOwnConnectorsResumeExactlyOnce(t *testing.T) {
	w, ask := withConnectors(t)
	status := w.run(streamStep(`from: {squares: {count: "${{ inputs.count }}", fail_at: 150}}, stages: [filter: n > 1], to: {log: {table: t}}`), nil)
	w.wantOutputs(status, `{"s":{"outputs":[{"to":"log","written":199}],"read":200,"rejected":0,"written":199}}`)
	if got, want := ask("SELECT count(*) || ' ' || sum(square) FROM t"), fmt.Sprint(199, 200*201*401/6-1); got != want {
		t.Errorf("the table has %s, want %s", got, want)
	}
}

func TestOwnSinkKeepsTheStateOfAnIncrementalStep(t *testing.T) {
	w, ask := withConnectors(t)
	path := filepath.Join(t.TempDir(), "in.csv")
	flow := streamStep(fmt.Sprintf(`from: {csv: {path: %q, incremental: true}}, to: {log: {table: t}}`, path))
	for _, text := range []string{"n,square\n2,4\n", "n,square\n2,4\n3,9\n"} {
		w.must(os.WriteFile(path, []byte(text), 0o666))
		w.run(flow, nil)
	}
	if got := ask("SELECT group_concat(square) FROM t"); got != "4,9" {
		t.Errorf("the table has %s, want 4,9", got)
	}
}

func TestOwnSourceAsALookupAndRowsThatDoNotFit(t *testing.T) {
	w, ask := withConnectors(t)
	w.must(os.WriteFile(filepath.Join(w.dir, "in.jsonl"), []byte(`{"n":2}`+"\n"+`{"n":"3"}`+"\n"+`{"n":4,"other":1}`+"\n"+`{"n":null}`), 0o600))
	status := w.run(streamStep(`from: {jsonl: in.jsonl}, stages: [lookup: {from: {squares: {count: 9}}, on: n, missing: keep}],
		to: {squares: {table: t}}, on_bad_row: {to: {csv: bad.csv}}`), nil)
	w.wantOutputs(status, `{"s":{"outputs":[{"to":"squares","written":1}],"read":4,"rejected":3,"written":1}}`)
	bad, err := os.ReadFile(filepath.Join(w.dir, "bad.csv"))
	w.must(err)
	if got := ask("SELECT n || ' ' || square FROM t"); got != "2 4" || !strings.Contains(string(bad), "in.jsonl,3,write") {
		t.Errorf("the table has %s, and the bad rows are %s", got, bad)
	}
}

func TestOwnSourceThatCannotRewind(t *testing.T) {
	w, _ := withConnectors(t)
	w.wantOutputs(w.run(streamStep(`from: {squares: {count: 3, one_way: true}}, to: {csv: out.csv}`), nil), `{"s":{"outputs":[{"to":"csv","written":3}],"read":3,"rejected":0,"written":3}}`)
	for settings, want := range map[string]string{"one_way: true, fail_at: 150": "cannot rewind", "garbled: true": "not UTF-8"} {
		status := w.run(streamStep(`from: {squares: {count: 200, `+settings+`}}, to: {csv: out.csv}`), nil)
		if !strings.Contains(fmt.Sprint(status.Error), want) {
			t.Errorf("with %s the run ends in %v", settings, status.Error)
		}
	}
}

func TestOwnConnectorsAreCheckedAndDescribed(t *testing.T) {
	w, _ := withConnectors(t)
	for from, want := range map[string]string{
		`squares: {cuont: 1}`: `did you mean "count"`, `squares: {}`: `needs "count"`, `squares: {count: many}`: "whole number",
		`sqares: {count: 1}`: `did you mean "squares"`, `log: {table: t}`: "cannot be used in from",
	} {
		_, err := w.loader.Parse("flow.yaml", []byte(streamStep(`from: {`+from+`}, to: {csv: out}`)))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %q", from, err, want)
		}
	}
	schema, err := w.loader.Schema()
	if err != nil || !strings.Contains(string(schema), "The first squares.") || !strings.Contains(string(schema), "How many.") {
		t.Errorf("the schema does not describe the source (error: %v)", err)
	}
	for _, options := range [][]spec.Option{
		{spec.Source("csv", openSquares)},
		{spec.Source("a", openSquares), spec.Source("a", openSquares)},
	} {
		if _, err := spec.NewLoader(options...); !strings.Contains(fmt.Sprint(err), "already is a connector") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOwnSinkGetsNoAlteredValue(t *testing.T) {
	type reading struct {
		Level float64   `json:"level"`
		At    time.Time `json:"at"`
		Note  *string   `json:"note"`
	}
	const at = `"at":"2026-03-04T05:06:07Z"`
	w := newWorld(t, spec.Sink("levels", func(ctx context.Context, _ struct{}) (stream.Sink[reading], error) {
		return file.JSONLSink[reading](filepath.Join(spec.CallOf(ctx).Dir, "out.jsonl")), nil
	}))
	rows := []string{`{"Level":0.10,` + at + `}`, `{"level":9007199254740993,` + at + `}`, `{"level":1,"at":null}`, `{` + at + `}`}
	check.OK(t, os.WriteFile(filepath.Join(w.dir, "in.jsonl"), []byte(strings.Join(rows, "\n")), 0o600))
	status := w.run(streamStep(`from: {jsonl: in.jsonl}, to: {levels: {}}, on_bad_row: skip`), nil)
	w.wantOutputs(status, `{"s":{"outputs":[{"to":"levels","written":1}],"read":4,"rejected":3,"written":1}}`)
	if got := string(check.Must(os.ReadFile(filepath.Join(w.dir, "out.jsonl")))); got != `{"level":0.1,`+at+`,"note":null}`+"\n" {
		t.Errorf("the sink got %s", got)
	}
}

func TestOwnSourceHasColumnsAndBadRows(t *testing.T) {
	w, _ := withConnectors(t)
	status := w.run(streamStep(`from: {squares: {count: 2, garbled: true}}, stages: [filter: sqare > 0], to: {csv: out.csv}, on_bad_row: skip`), nil)
	w.wantOutputs(status, `{"s":{"outputs":[{"to":"csv","written":0}],"read":2,"rejected":2,"written":0}}`)
	if log := w.log.String(); !strings.Contains(log, "sqare") || !strings.Contains(log, "not UTF-8") {
		t.Errorf("the warnings are %s", log)
	}
}
