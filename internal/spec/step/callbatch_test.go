package step_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/step"
)

// A doubler answers a batch with twice the n of each row. It fails for 13, and leaves 77 out.
type doubler struct {
	t    testing.TB
	mu   sync.Mutex
	sent map[string][]int // by key
}

func newDoubler(b *bench) *doubler {
	d := &doubler{t: b, sent: map[string][]int{}}
	b.env.Call = d.call
	return d
}

func (d *doubler) call(_ context.Context, c step.Call) ([]byte, error) {
	var rows []struct{ N int }
	if err := json.Unmarshal(c.Rows, &rows); err != nil {
		return nil, err
	}
	numbers, doubles := []int{}, []int{}
	for _, row := range rows {
		numbers = append(numbers, row.N)
		if row.N != 77 {
			doubles = append(doubles, 2*row.N)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if before, again := d.sent[c.Key]; again && !slices.Equal(before, numbers) {
		d.t.Errorf("one key has the rows %v and %v", before, numbers)
	}
	d.sent[c.Key] = numbers
	if slices.Contains(numbers, 13) {
		return nil, errors.New("unlucky")
	}
	return json.Marshal(map[string][]int{"all": doubles})
}

func (d *doubler) batches() (all [][]int) {
	for _, numbers := range d.sent {
		all = append(all, numbers)
	}
	slices.SortFunc(all, slices.Compare)
	return all
}

func numbered(rows int) string {
	text := []byte("n\n")
	for n := range rows {
		text = fmt.Appendln(text, n+1)
	}
	return string(text)
}

func TestBatchesAreFullAndTheSameThroughCrashes(t *testing.T) {
	for seed, size := range []int{1, 2, 7, 30, 1000} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			var in strings.Builder
			var good []int
			reasons := map[int]string{}
			for n := 1; n <= 200; n++ { // rows differ in their keys, and are long enough for many chunks
				fmt.Fprintf(&in, `{"n":%d,"pad%d":%q}`+"\n", n, n%3, strings.Repeat("x", random.IntN(1500)))
				if n%11 == 0 {
					reasons[n] = "eleven"
				} else if n%5 != 0 {
					good = append(good, n)
				}
			}
			batches, out, bad := slices.Collect(slices.Chunk(good, size)), "n,twice\n", ""
			for _, rows := range batches {
				for _, n := range rows {
					if slices.Contains(rows, 13) {
						reasons[n] = "a failed: unlucky"
					} else {
						out += fmt.Sprintf("%d,%d\n", n, 2*n)
					}
				}
			}
			for n := range 201 {
				if reason, isBad := reasons[n]; isBad {
					bad += fmt.Sprintf("%d,%s\n", n, reason)
				}
			}
			b := newBench(t, files{"in": in.String()})
			d := newDoubler(b)
			runThroughCrashes(b, fmt.Sprintf(`from: {jsonl: in}, to: {csv: out}, on_bad_row: {to: {jsonl: bad}}, checkpoint_every: 1ns,
				stages: [{check: {eleven: n %% 11 != 0}}, {filter: n %% 5 != 0},
				{call: {action: a, batch: %d, items: output.all, into: twice, workers: 3}}, {select: [n, twice]}]`, size),
				pipeline.Result{Read: 200, Written: int64(strings.Count(out, "\n") - 1), Rejected: int64(len(reasons))})
			wantText(t, b.read("out"), out)
			wantText(t, fmt.Sprint(d.batches()), fmt.Sprint(batches))
			b.env.Store = nil
			b.mustRun(`from: {jsonl: bad}, stages: [{select: [line, reason]}], to: {csv: {path: why, header: false}}`)
			wantText(t, b.read("why"), bad)
		})
	}
}

func TestBatchesAmongOtherStages(t *testing.T) {
	const call = `{call: {action: a, batch: 4, items: output.all, into: m, workers: 2}}`
	for job, want := range map[string]string{
		`stages: [{limit: 6}, CALL], to: {csv: out}`:                                     "n,m|1,2|2,4|3,6|4,8|5,10|6,12",
		`stages: [CALL, {limit: 2}], to: {csv: out}`:                                     "n,m|1,2|2,4",
		`stages: [{sort: -n}, {filter: n > 7}, CALL, {sort: m}], to: {csv: out}`:         "n,m|8,16|9,18|10,20",
		`stages: [{filter: n > 99}, CALL], to: {csv: out}`:                               "n,m",
		`stages: [CALL, {filter: n > 7}, {set: {n: m}}, CALL], to: {csv: out}`:           "n,m|16,32|18,36|20,40",
		`to: [{csv: a, stages: [{sort: n}]}, {csv: out, stages: [{limit: 1}, CALL]}]`:    "n,m|1,2",
		`to: [{csv: out, stages: [{filter: n > 8}, CALL]}, {csv: a, stages: [CALL]}]`:    "n,m|9,18|10,20",
		`stages: [CALL, {aggregate: {values: {s: sum(m), c: count()}}}], to: {csv: out}`: "s,c|110,10",
	} {
		b := newBench(t, files{"in.csv": numbered(10)})
		newDoubler(b)
		b.mustRun(`from: {csv: in.csv}, ` + strings.ReplaceAll(job, "CALL", call))
		wantText(t, b.read("out"), lines(want))
	}
}

func TestWaitingRowsKeepTheirTypesThroughCrashes(t *testing.T) {
	const job = `from: {csv: {path: "in*", types: {p: "decimal(9,2)", d: date}}}, to: [{jsonl: out}, {csv: b, stages: [CALL]}],
		stages: [CALL, {set: {q: p * 2, next: 'd + duration("24h")'}}, {check: {odd: n % 9 != 0}}], on_bad_row: {to: {csv: bad}}, checkpoint_every: 1ns`
	in := "n,p,d,note\n"
	for n := 100; n < 170; n++ {
		in += fmt.Sprintf("%d,%d.50,04.03.20%d,%s\n", n, n, n-90, strings.Repeat("x", 900))
	}
	inputs := files{"in1": strings.ReplaceAll(in, "04.", "14."), "in2": strings.ReplaceAll(in, "04.", "24.")}
	calm, rough := newBench(t, inputs), newBench(t, inputs)
	newDoubler(calm)
	newDoubler(rough)
	text := strings.ReplaceAll(job, "CALL", `{call: {action: a, batch: 17}}`)
	runThroughCrashes(rough, text, calm.mustRun(text))
	wantText(t, rough.read("out"), calm.read("out"))
	wantText(t, rough.read("b"), calm.read("b"))
	wantText(t, rough.read("bad"), calm.read("bad"))
}

func TestWrongItemsMakeBadRows(t *testing.T) {
	for items, want := range map[string]string{
		"output.all":  "items gave a list of 1 for a batch of 2",
		"output":      "items gave a map; it must give a list",
		"output.list": `items: output has no key "list"`,
	} {
		b := newBench(t, files{"in.csv": lines("n|1|77")})
		newDoubler(b)
		job := `from: {csv: in.csv}, to: {csv: out}, stages: [{call: {action: a, batch: 2, items: ` + items + `}}]`
		_, err := b.run(job)
		wantError(t, err, "in.csv:2", want)
		if result := b.mustRun(job + ", on_bad_row: skip"); result.Rejected != 2 {
			t.Errorf("got %+v", result)
		}
	}
}

func TestBatchesOverlapAndCountAsOneCall(t *testing.T) {
	for settings, want := range map[string]time.Duration{"workers: 4": 2 * time.Second, "workers: 8, rate: 1/m": 7*time.Minute + time.Second} {
		synctest.Test(t, func(t *testing.T) {
			b := newBench(t, files{"in.csv": "n\n" + strings.Repeat(strings.Repeat("x", 3000)+"\n", 80)})
			b.env.Call = func(context.Context, step.Call) ([]byte, error) {
				time.Sleep(time.Second)
				return nil, nil
			}
			start := time.Now()
			b.mustRun(`from: {csv: in.csv}, to: {csv: out}, checkpoint_every: 1h, stages: [{call: {action: a, batch: 10, ` + settings + `}}]`)
			if took := time.Since(start); took != want {
				t.Errorf("eight calls of a second with %s took %v", settings, took)
			}
		})
	}
}

func TestAMendedRowChangesTheKeyOfItsBatch(t *testing.T) {
	b := newBench(t, files{"in.csv": lines("n|1|2|3|13")})
	b.env.Store = &crashingStore{left: 1 << 30}
	d := newDoubler(b)
	const job = `from: {csv: in.csv}, to: {csv: out}, stages: [{call: {action: a, batch: 2}}]`
	_, err := b.run(job)
	wantError(t, err, "unlucky")
	b.write("in.csv", lines("n|1|2|3|14"))
	b.mustRun(job)
	wantText(t, fmt.Sprint(d.batches()), "[[1 2] [3 13] [3 14]]")
}

func TestManyBadRowsLeaveABatchFull(t *testing.T) {
	b := newBench(t, files{"in.csv": numbered(2600)})
	d := newDoubler(b)
	const job = `from: {csv: in.csv}, to: {csv: out}, stages: [{check: {no: n % 2500 < 3}}, {call: {action: a, batch: 3}}]`
	if _, err := b.run(job); err == nil || len(d.sent) > 0 {
		t.Errorf("a step that had to fail gave %v and sent %v", err, d.sent)
	}
	if result := b.mustRun(job + ", on_bad_row: skip"); result != (pipeline.Result{Read: 2600, Written: 5, Rejected: 2595}) {
		t.Errorf("got %+v", result)
	}
	wantText(t, fmt.Sprint(d.batches()), "[[1 2 2500] [2501 2502]]")
}

func TestAPartBatchDoesNotWaitForAnOpenPipe(t *testing.T) {
	t.Parallel()
	stdin, typed := io.Pipe()
	shown, stdout := io.Pipe()
	b, done := newBench(t, nil), make(chan error)
	b.env.Stdin, b.env.Stdout = stdin, stdout
	newDoubler(b)
	go func() {
		_, err := b.run(`from: {jsonl: "-"}, stages: [{call: {action: a, batch: 9, items: output.all, into: m}}, {limit: 1}], to: {jsonl: "-"}`)
		done <- errors.Join(err, stdout.Close())
	}()
	defer typed.Close()
	fmt.Fprintln(typed, `{"n":4}`)
	line, _ := bufio.NewReader(shown).ReadString('\n')
	wantText(t, line, lines(`{"n":4,"m":8}`))
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestAPartBatchDoesNotWaitForABroker(t *testing.T) {
	t.Parallel()
	onBrokers(t, func(t *testing.T, q queue) {
		q.publish(`{"n":1}`, `{"n":2}`, `{"n":3}`)
		b := newBench(t, nil)
		b.env.Store = &crashingStore{left: 1 << 30}
		newDoubler(b)
		b.mustRun(`from: ` + q.with("") + `, stages: [{call: {action: a, batch: 2, items: output.all, into: m}}, {limit: 3}], to: {csv: out}`)
		wantText(t, b.read("out"), lines("n,m|1,2|2,4|3,6"))
	})
}
