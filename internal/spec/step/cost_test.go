package step_test

import (
	"io"
	"runtime"
	"testing"
)

const (
	pricing = `{filter: status == "paid"}, {set: {total: "round(price * quantity, 2)"}}`
	summing = `{aggregate: {by: region, values: {revenue: sum(total), orders: count()}}}`
)

var mainJobs = map[string]string{
	"Aggregate":      `from: {csv: in.csv}, stages: [` + pricing + `, ` + summing + `], to: {csv: "-"}`,
	"ToJSONL":        `from: {csv: in.csv}, stages: [` + pricing + `], to: {jsonl: "-"}`,
	"AggregateJSONL": `from: {jsonl: in.jsonl}, stages: [` + pricing + `, ` + summing + `], to: {csv: "-"}`,
}

func ordersBench(t testing.TB, rows int) *bench {
	b := newBench(t, someOrders(t, rows))
	b.mustRun(`from: {csv: in.csv}, to: {jsonl: in.jsonl}`)
	b.env.Stdout = io.Discard
	return b
}

func TestMainJobsAllocateNothingPerRow(t *testing.T) {
	const rows = 25_000
	small, large := ordersBench(t, rows), ordersBench(t, 2*rows)
	for name, job := range mainJobs {
		cost := func(b *bench) float64 { return testing.AllocsPerRun(1, func() { b.mustRun(job) }) }
		if more := cost(large) - cost(small); more > rows/50 {
			t.Errorf("%s: %v allocations for %d more rows", name, more, rows)
		}
	}
}

func TestOutputIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	b, outputs := newBench(t, someOrders(t, 10_000)), map[string]bool{}
	b.env.ChunkSize = 16 << 10
	for _, cores := range []int{1, 2, 7} {
		runtime.GOMAXPROCS(cores)
		b.mustRun(`from: {csv: in.csv}, stages: [{check: {dear: price < 400}}], on_bad_row: {to: {csv: bad}},
			to: [{jsonl: rows}, {csv: sums, stages: [{aggregate: {by: placed, values: {s: sum(price / 7), z: last(id)}}}]}]`)
		outputs[b.read("rows")+b.read("sums")+b.read("bad")] = true
	}
	if len(outputs) != 1 {
		t.Error("the outputs differ")
	}
}

// BenchmarkMainJobs is for profiles. The comparisons with other tools are in the bench module.
func BenchmarkMainJobs(b *testing.B) {
	folder := ordersBench(b, 500_000)
	for name, job := range mainJobs {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				folder.mustRun(job)
			}
		})
	}
}
