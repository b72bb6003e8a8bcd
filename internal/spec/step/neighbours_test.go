package step_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	usualNumbers = []string{"0", "1", "7", "-3", "12", "2.5", "0.125", "-0.0", "1.005", "499.99", "123456.789", "94906267", "", "999999999999999"}
	oddNumbers   = []string{"9007199254740993", "9223372036854775807", "1e300", "n/a", " 4 ", `"5"`, "007", "1.50"}
	usualTexts   = []string{"paid", "paid", "open", "", "é", "e\u0301", "yes", "north-east-a", "north-west-a", `"a,b"`, `"say ""hi"""`, "\"two\nlines\""}
	oddTexts     = []string{"Paid", " paid ", `""`, "t", `5" nail`}

	mixedStages = []string{
		`{filter: t == "paid"}`, `{filter: t != "paid"}`, `{filter: a > b}`, `{filter: a <= 2.5}`, `{filter: a != b}`, `{filter: a == nil}`,
		`{filter: "a >= 1 and (b < 9 or t == 'open')"}`, `{filter: 't in ["paid", "é"]'}`, `{filter: "t == 'yes' ? t : a < b"}`,
		`{filter: "id < 0"}`, `{check: {small: "(a ?? 0) < 9e15"}}`,
		`{set: {c: a * b}}`, `{set: {c: a + b, a: c - 1}}`, `{set: {c: "b == 0 ? nil : a / b"}}`, `{set: {c: a / (id + 1)}}`, `{set: {c: a / b}}`,
		`{set: {c: "round(a * b, 2)", b: "round(a / 3)"}}`, `{set: {a: b, b: a, c: 1}}`, `{set: {c: "round(a, -1)"}}`, `{set: {c: -a % 5}}`,
		`{set: {t: upper(t) + u}}`, `{set: {c: "len(row)"}}`, `{set: {c: "sum(map([a ?? 0, 1], # * 2))"}}`, `{set: {u: toJSON(row)}}`,
		`{rename: {id: id}}`,
	}
	mixedEnds = []string{
		``, `{aggregate: {by: t, values: {n: count(), s: sum(a), m: mean(b), k: count(b)}}}`,
		`{aggregate: {by: [t, u, b], values: {l: min(a), h: max(t), f: first(id), z: last(a), d: count_distinct(a)}}}`,
		`{aggregate: {values: {s: sum(a * 0.1)}}}`,
	}
	mixedSources = []string{``, `, types: {a: float}`, `, null_values: [n/a, open]`}
)

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

func TestNoRowDependsOnItsNeighbours(t *testing.T) {
	succeeded := 0
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 0))
		cell := func(usual, odd []string) string {
			if random.IntN(2500) == 0 {
				return pick(random, odd)
			}
			return pick(random, usual)
		}
		csv := []byte("id,a,t,b,u\n")
		for id := range 1500 {
			csv = fmt.Appendf(csv, "%d,%s,%s,%s,%s\n", id,
				cell(usualNumbers, oddNumbers), cell(usualTexts, oddTexts), cell(usualNumbers[:13], oddNumbers), cell(usualTexts, oddTexts))
		}
		var stages []string
		for range random.IntN(4) {
			stages = append(stages, pick(random, mixedStages))
		}
		job := fmt.Sprintf(`from: {csv: {path: in.csv%s}}, stages: [%s], on_bad_row: {to: {jsonl: bad}}, to: {jsonl: "-"}`,
			pick(random, mixedSources), strings.Join(append(stages, pick(random, mixedEnds)), ", "))
		b := newBench(t, files{"in.csv": string(csv)})
		outcome := func(chunkSize int) string {
			b.env.ChunkSize, b.notices = chunkSize, nil
			b.stdout.Reset()
			result, err := b.run(job)
			if err != nil {
				return err.Error()
			}
			succeeded++
			slices.Sort(b.notices)
			return fmt.Sprint(result, b.notices, b.stdout.String(), b.read("bad"))
		}
		if got, want := outcome(0), outcome(1); got != want {
			t.Errorf("seed %d: %s", seed, job)
			wantText(t, got, want)
		}
	}
	if succeeded < 150 {
		t.Errorf("only %d of the runs came to an end", succeeded)
	}
}
