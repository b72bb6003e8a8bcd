package step_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/data/pipeline"
)

var update = flag.Bool("update", false, "write the checkpoint in testdata anew")

// A stoppedStep is what a crash leaves behind.
type stoppedStep struct {
	Frames [][]byte
	Hidden map[string][]byte
}

// The file in testdata stays as it is: later versions must still resume it.
func TestCheckpointOfVersion1Resumes(t *testing.T) {
	const path = "testdata/checkpoint-v1.json"
	const job = `from: {csv: in.csv}, on_bad_row: {to: {csv: bad}}, checkpoint_every: 1ns,
		stages: [{dedupe: placed}, {check: {dear: price < 400}}, {limit: 90}], to: [
		{csv: calls, stages: [{call: {action: a, into: size}}, {jq: "{id, size}"}]},
		{csv: sorted, stages: [{select: [price, note]}, {sort: price}]},
		{csv: sums, stages: [{aggregate: {by: region, values: {s: sum(price / 7), m: max(note), d: count_distinct(status)}}}]},
		{csv: windows, stages: [{aggregate: {values: {n: count()}, window: {size: 25s, time: id}}}]}]`
	start := func(store *crashingStore) (*bench, *pipeline.Progress) {
		b := newBench(t, someOrders(t, 120))
		b.env.Call = echo
		if err := os.Chtimes(filepath.Join(b.env.Dir, "in.csv"), time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
		return b, slowed(b, store)
	}
	if *update {
		store := &crashingStore{}
		b, progress := start(store)
		for progress.ResumedFrom < 20 {
			store.left = 1
			_, err := b.run(job)
			wantError(t, err, "crash")
		}
		stopped := stoppedStep{store.frames, map[string][]byte{}}
		for name := range strings.FieldsSeq(b.list()) {
			if name[0] == '.' {
				stopped.Hidden[name] = []byte(b.read(name))
			}
		}
		data, _ := json.MarshalIndent(stopped, "", "\t")
		if err := os.WriteFile(path, append(data, '\n'), 0o644); err != nil {
			t.Fatal(err)
		}
	}

	var stopped stoppedStep
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &stopped) != nil {
		t.Fatal("cannot read", path)
	}
	calm, _ := start(&crashingStore{left: 1 << 30})
	resumed, progress := start(&crashingStore{left: 1 << 30, frames: stopped.Frames})
	for name, content := range stopped.Hidden {
		resumed.write(name, string(content))
	}
	if got, want := resumed.mustRun(job), calm.mustRun(job); got != want || progress.ResumedFrom == 0 {
		t.Errorf("got %+v from row %d, want %+v", got, progress.ResumedFrom, want)
	}
	for name := range strings.FieldsSeq(calm.list()) {
		wantText(t, resumed.read(name), calm.read(name))
	}
}
