package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/orders"
	"github.com/millrace/millrace/stream"
)

var errCrash = errors.New("crash")

// A crashingStore is a log that fails after a number of checkpoints, in turn
// just before and just after storing the next.
type crashingStore struct {
	frames  [][]byte
	left    int
	crashes int
}

func (s *crashingStore) OpenLog(context.Context, string) (stream.Log, error) { return s, nil }
func (s *crashingStore) Close() error                                        { return nil }

func (s *crashingStore) Frames(context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, frame := range s.frames {
			if !yield(frame, nil) {
				return
			}
		}
	}
}

func (s *crashingStore) Append(_ context.Context, _ uint64, frame []byte, full bool) error {
	if s.left--; s.left >= 0 || s.crashes%2 == 1 {
		if full {
			s.frames = nil
		}
		s.frames = append(s.frames, bytes.Clone(frame))
	}
	if s.left < 0 {
		s.crashes++
		return errCrash
	}
	return nil
}

func someOrders(t testing.TB, rows int) files {
	var csv strings.Builder
	if err := orders.Write(&csv, rows, 1); err != nil {
		t.Fatal(err)
	}
	return files{"in.csv": csv.String(), "regions.csv": shop["regions.csv"]}
}

// slowed makes a step last for many checkpoints, however fast the machine is.
func slowed(b *bench, store stream.Store) *Progress {
	last := new(Progress)
	b.chunkSize, b.env.Store = 1000, store
	b.env.Progress = func(p Progress) {
		*last = p
		time.Sleep(time.Millisecond)
	}
	return last
}

func echo(_ context.Context, c Call) ([]byte, error) { return fmt.Append(nil, len(c.Row)), nil }

func TestEachStageResumes(t *testing.T) {
	const everyMeasure = `values: {n: count(), s: sum(price / 7), m: mean(quantity), lo: min(price), hi: max(note), a: first(id), z: last(note), d: count_distinct(placed)}`
	for name, job := range map[string]string{
		"stateless": `stages: [{filter: quantity > 1}, {check: {dear: price < 400}}, {set: {w: 'split(note, " ")'}}, {explode: w}, {drop: note},
			{lookup: {from: {csv: regions.csv}, on: region, missing: keep}}, {rename: {w: word}}], to: {json: out}`,
		"dedupe":    `stages: [{dedupe: [placed]}], to: {csv: out}`,
		"aggregate": `stages: [{aggregate: {by: [region, quantity], ` + everyMeasure + `}}], to: {csv: out}`,
		"window":    `stages: [{aggregate: {by: status, ` + everyMeasure + `, window: {size: 100s, time: id + quantity * 10, lateness: 20s}}}], to: {csv: out}`,
		"sort":      `stages: [{sort: {by: [region, -quantity], memory: 4KB}}], to: {csv: out}`,
		"chained":   `stages: [{sort: note}, {dedupe: placed}, {aggregate: {by: customer, values: {s: sum(price / 7)}}}, {sort: -s}, {limit: 300}, {sort: customer}], to: {csv: out}`,
		"limit":     `stages: [{limit: 1200}], to: {jsonl: out}`,
		"jq":        `stages: [{jq: "{id, price}"}], to: {csv: out}`,
		"call":      `stages: [{filter: quantity == 1}, {call: {action: a, into: size, workers: 3}}], to: {csv: out}`,
		"outputs":   `to: [{csv: a, stages: [{dedupe: customer}, {limit: 700}]}, {csv: out, stages: [{check: {dear: price < 400}}, {sort: price}]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			job = `from: {csv: in.csv}, on_bad_row: {to: {csv: bad}}, checkpoint_every: 1ns, ` + job
			calm, rough, store := newBench(t, someOrders(t, 1500)), newBench(t, someOrders(t, 1500)), &crashingStore{}
			calm.chunkSize, calm.env.Call, rough.env.Call = 1000, echo, echo
			want := calm.mustRun(job)

			progress, midway := slowed(rough, store), 0
			for {
				store.left = 2 + 3*store.crashes
				got, err := rough.run(job)
				if progress.ResumedFrom > 0 && progress.ResumedFrom < want.Read {
					midway++
				}
				if err == nil {
					if got != want {
						t.Errorf("got %+v, want %+v", got, want)
					}
					break
				}
				if !errors.Is(err, errCrash) || store.crashes > 1000 {
					t.Fatal(err)
				}
				if _, err := os.Stat(filepath.Join(rough.env.Dir, "out")); err == nil {
					t.Fatal("the output is there before the end")
				}
			}
			if midway == 0 {
				t.Error("no run went on from the middle of the input")
			}
			wantText(t, rough.list(), calm.list())
			for name := range strings.FieldsSeq(calm.list()) {
				wantText(t, rough.read(name), calm.read(name))
			}
		})
	}
}

func TestResumeRefusesChanges(t *testing.T) {
	const job = `from: {csv: in.csv}, to: {csv: out}, checkpoint_every: 1ns,
		stages: [{lookup: {from: {csv: regions.csv}, on: region, missing: keep}}, {dedupe: id}]`
	for _, changed := range []string{"in.csv", "regions.csv", "dedupe"} {
		b, store := newBench(t, someOrders(t, 1500)), &crashingStore{}
		for progress := slowed(b, store); progress.ResumedFrom == 0; {
			store.left = 1
			_, err := b.run(job)
			wantError(t, err, "crash")
		}
		again := strings.Replace(job, changed+": id", changed+": note", 1)
		if again == job {
			b.write(changed, b.read(changed)+"\n")
		}
		store.left = 1000
		_, err := b.run(again)
		t.Run(changed, func(t *testing.T) { wantError(t, err, "has changed", "--fresh") })
	}
}

func TestCallKeysSurviveACrash(t *testing.T) {
	b, store := newBench(t, someOrders(t, 200)), &crashingStore{}
	slowed(b, store)
	var mu sync.Mutex
	keys, rows := map[string]string{}, map[string]string{}
	b.env.Call = func(_ context.Context, c Call) ([]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		if key, again := keys[string(c.Row)]; again && key != c.Key {
			t.Errorf("the row %s has two keys", c.Row)
		}
		keys[string(c.Row)], rows[c.Key] = c.Key, string(c.Row)
		return nil, nil
	}
	for err := errCrash; err != nil; {
		store.left = 2
		if _, err = b.run(`from: {csv: in.csv}, stages: [{call: {action: a, workers: 4}}], to: {csv: out}, checkpoint_every: 1ns`); err != nil && !errors.Is(err, errCrash) {
			t.Fatal(err)
		}
	}
	if len(keys) != 200 || len(rows) != 200 || store.crashes == 0 {
		t.Errorf("%d rows and %d keys after %d crashes, want 200 of each", len(keys), len(rows), store.crashes)
	}
}

func TestCallsAfterASortAreCheckpointed(t *testing.T) {
	b, store := newBench(t, someOrders(t, 200)), &crashingStore{left: 1 << 30}
	b.env.Store = store
	var calls atomic.Int64
	const job = `from: {csv: in.csv}, stages: [{sort: price}, {call: {action: a}}], to: {csv: out}, checkpoint_every: 1ms`
	b.env.Call = func(context.Context, Call) ([]byte, error) {
		time.Sleep(time.Millisecond)
		if calls.Add(1) == 190 {
			return nil, errCrash
		}
		return nil, nil
	}
	_, err := b.run(job)
	wantError(t, err, "crash")
	if result := b.mustRun(job); result.Written != 200 || calls.Load() >= 390 {
		t.Errorf("%d calls for %d rows", calls.Load(), result.Written)
	}
}
