package step_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/step"
	"github.com/millrace/millrace/internal/testutil/orders"
	"github.com/millrace/millrace/stream"
)

var errCrash = errors.New("crash")

// A crashingStore is a log that fails after a number of checkpoints, in turn
// just before and just after storing the next.
type crashingStore struct {
	frames  [][]byte
	left    int
	crashes int
	// early, if set, tells the checkpoints that do not count.
	early func() bool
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
	if s.early == nil || !s.early() {
		s.left--
	}
	if s.left >= 0 || s.crashes%2 == 1 {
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
func slowed(b *bench, store stream.Store) *pipeline.Progress {
	last := new(pipeline.Progress)
	b.env.ChunkSize, b.env.Store = 1000, store
	b.env.Progress = func(p pipeline.Progress) {
		*last = p
		time.Sleep(time.Millisecond)
	}
	return last
}

func echo(_ context.Context, c step.Call) ([]byte, error) { return fmt.Append(nil, len(c.Row)), nil }

func TestEachStageResumes(t *testing.T) {
	const everyMeasure = `values: {n: count(), s: sum(price / 7), m: mean(quantity), lo: min(price), hi: max(note), a: first(id), z: last(note), d: count_distinct(placed),
		md: median(price), q: "quantile(price / 7, 0.9)", sd: stddev(price), c: "corr(price, quantity)", l: list(quantity)}`
	for name, job := range map[string]string{
		"stateless": `stages: [{filter: quantity > 1}, {check: {dear: price < 400}}, {set: {w: 'split(note, " ")'}}, {explode: w}, {drop: note},
			{lookup: {from: {csv: regions.csv}, on: region, missing: keep}}, {rename: {w: word}}], to: {json: out}`,
		"dedupe":    `stages: [{dedupe: [placed]}], to: {csv: out}`,
		"aggregate": `stages: [{aggregate: {by: [region, quantity], ` + everyMeasure + `}}], to: {csv: out}`,
		"window":    `stages: [{aggregate: {by: status, ` + everyMeasure + `, window: {size: 100s, time: id + quantity * 10, lateness: 20s}}}], to: {csv: out}`,
		"sort":      `stages: [{sort: {by: [region, -quantity], memory: 4KB}}], to: {csv: out}`,
		"chained":   `stages: [{sort: note}, {dedupe: placed}, {aggregate: {by: customer, values: {s: sum(price / 7)}}}, {sort: -s}, {limit: 300}, {sort: customer}], to: {csv: out}`,
		"join": `stages: [{join: {from: {csv: in.csv}, stages: [{filter: id % 3 == 0}, {select: [id, price]}, {set: {id: id * 2 % 1900}}],
			on: id, how: full, prefix: p_}}], to: {csv: out}`,
		"top": `stages: [{top: {n: 3, order: [-quantity], by: [region, status]}}], to: {csv: out}`,
		"over": `stages: [{over: {by: [region, quantity], order: -price, ` + everyMeasure + `}},
			{over: {by: status, values: {i: row_number(), p: lag(note), all: sum(price)}}}], to: {csv: out}`,
		"pivot":           `stages: [{pivot: {by: quantity, column: region, value: median(price)}}], to: {csv: out}`,
		"medians on disk": `stages: [{aggregate: {by: region, values: {m: median(price), l: list(note)}}}], to: {csv: out}, memory: 8KB`,

		"unpivot": `stages: [{unpivot: {keep: id}}], to: {csv: out}`,
		"flatten": `stages: [{jq: '{id, of: {(.region): {price}}}'}, {flatten: true}], to: {csv: out}`,
		"limit":   `stages: [{limit: 1200}], to: {jsonl: out}`,
		"jq":      `stages: [{jq: "{id, price}"}], to: {csv: out}`,
		"call":    `stages: [{filter: quantity == 1}, {call: {action: a, into: size, workers: 3}}], to: {csv: out}`,
		"outputs": `to: [{csv: a, stages: [{dedupe: customer}, {limit: 700}]}, {csv: out, stages: [{check: {dear: price < 400}}, {sort: price}]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantResumes(t, someOrders(t, 1500), `from: {csv: in.csv}, `+job)
		})
	}
}

func TestEachInputAndOutputResumes(t *testing.T) {
	b := newBench(t, someOrders(t, 1500))
	b.mustRun(`from: {csv: in.csv}, to: [{csv: csv.gz}, {jsonl: jsonl.zst}, {json: json}]`)
	csv := b.read("in.csv")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(csv)
	for job, inputs := range map[string]files{
		`from: {csv: in}, to: {csv: out.zst}`:                        {"in": b.read("csv.gz")},
		`from: {jsonl: in}, to: {json: out.gz}`:                      {"in": b.read("jsonl.zst")},
		`from: {json: in}, to: {csv: {path: out, bom: true}}`:        {"in": b.read("json")},
		`from: {lines: in}, to: {lines: out}`:                        {"in": "\ufeff" + strings.ReplaceAll(csv, "\n", "\r\n")},
		`from: {csv: {path: "in*", skip_footer: 1}}, to: {csv: out}`: {"in1": "Orders\n\n" + csv, "in2": utf16},
	} {
		t.Run(job, func(t *testing.T) {
			t.Parallel()
			wantResumes(t, inputs, job)
		})
	}
}

// wantResumes wants the same files from a step that crashes again and again as from one that is left alone.
func wantResumes(t *testing.T, inputs files, job string) {
	job += `, on_bad_row: {to: {csv: bad}}, checkpoint_every: 1ns`
	calm := newBench(t, inputs)
	calm.env.ChunkSize, calm.env.Call = 1000, echo
	want := calm.mustRun(job)
	// On a busy machine, all the input can be read between two checkpoints.
	for range 20 {
		rough := newBench(t, inputs)
		rough.env.Call = echo
		midway := runThroughCrashes(rough, job, want)
		wantText(t, rough.list(), calm.list())
		for name := range strings.FieldsSeq(calm.list()) {
			wantText(t, rough.unpack(name), calm.unpack(name))
		}
		if midway {
			return
		}
	}
	t.Error("no run went on from the middle of the input")
}

func runThroughCrashes(b *bench, job string, want pipeline.Result) (midway bool) {
	store, before := &crashingStore{}, b.list()
	for progress := slowed(b, store); ; {
		store.left = 2 + 3*store.crashes
		got, err := b.run(job)
		midway = midway || progress.ResumedFrom > 0 && progress.ResumedFrom < want.Read
		if err == nil {
			if got != want {
				b.Errorf("got %+v, want %+v", got, want)
			}
			return midway
		}
		if !errors.Is(err, errCrash) || store.crashes > 1000 {
			b.Fatal(err)
		}
		shown := slices.DeleteFunc(strings.Fields(b.list()), func(name string) bool { return name[0] == '.' })
		if strings.Join(shown, " ") != before {
			b.Fatalf("an output is among %q before the end", shown)
		}
	}
}

// unpack is read for a file that may be compressed.
func (b *bench) unpack(name string) string {
	var content io.Reader = strings.NewReader(b.read(name))
	var err error
	switch filepath.Ext(name) {
	case ".gz":
		content, err = gzip.NewReader(content)
	case ".zst":
		content, err = zstd.NewReader(content, zstd.WithDecoderConcurrency(1))
	}
	var text strings.Builder
	if err == nil {
		_, err = io.Copy(&text, content)
	}
	if err != nil {
		b.Fatal(name, err)
	}
	return text.String()
}

func TestResumeRefusesChanges(t *testing.T) {
	const job = `from: {csv: in.csv}, to: {csv: out}, checkpoint_every: 1ns,
		stages: [{lookup: {from: {csv: regions.csv}, on: region, missing: keep}}, {dedupe: id}]`
	for _, changed := range []string{"in.csv", "regions.csv", "dedupe"} {
		b, store := newBench(t, someOrders(t, 5000)), &crashingStore{left: 2}
		slowed(b, store)
		var rows atomic.Int64
		slow := b.env.Progress
		b.env.Progress = func(p pipeline.Progress) { rows.Store(p.Rows); slow(p) }
		store.early = func() bool { return rows.Load() == 0 }
		_, err := b.run(job)
		wantError(t, err, "crash")
		again := strings.Replace(job, changed+": id", changed+": note", 1)
		if again == job {
			b.write(changed, strings.Replace(b.read(changed), "\n", "\r\n", 1))
		}
		store.left = 1000
		_, err = b.run(again)
		t.Run(changed, func(t *testing.T) { wantError(t, err, "has changed", "--fresh") })
	}
}

func TestCallKeysSurviveACrash(t *testing.T) {
	b, store := newBench(t, someOrders(t, 200)), &crashingStore{}
	slowed(b, store)
	var mu sync.Mutex
	keys, rows := map[string]string{}, map[string]string{}
	b.env.Call = func(_ context.Context, c step.Call) ([]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		if key, again := keys[string(c.Row)]; again && key != c.Key {
			t.Errorf("the row %s has two keys", c.Row)
		} else if again && !c.Repeated {
			t.Errorf("the second call for %s is not marked as one", c.Row)
		}
		keys[string(c.Row)], rows[c.Key] = c.Key, string(c.Row)
		return nil, nil
	}
	for err := errCrash; err != nil; {
		store.left = 2 + store.crashes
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
	b.env.Call = func(context.Context, step.Call) ([]byte, error) {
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
