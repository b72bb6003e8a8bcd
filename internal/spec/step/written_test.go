package step_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/stream"
)

func TestEachOutputIsCountedThroughCrashes(t *testing.T) {
	b := newBench(t, files{"in.csv": numbered(6000)})
	var summary pipeline.Summary
	var report stream.Report
	b.env.Succeeded = func(s pipeline.Summary) { summary = s }
	b.env.Hook = stream.HookFunc(func(_ context.Context, e stream.Event) { report = e.Report })
	runThroughCrashes(b, `from: {csv: in.csv}, checkpoint_every: 1ns, on_bad_row: {to: {csv: bad}}, stages: [{check: {last: n < 6000}}],
		to: [{jsonl: a, stages: [{filter: n % 3 == 0}]}, {csv: b}, {csv: c, stages: [{filter: n < 0}]}]`,
		pipeline.Result{Read: 6000, Written: 7998, Rejected: 1})
	wantText(t, fmt.Sprint(summary.Outputs), "[{jsonl 1999} {csv 5999} {csv 0}]")
	reported := map[string]int64{}
	for _, stage := range report.Stages {
		reported[stage.Name] = stage.Out
	}
	wantText(t, fmt.Sprint(reported["to jsonl"], reported["to csv"], reported["to csv-2"]), "1999 5999 0")
}

func TestAnOutputsCountLeavesOutRefusedRows(t *testing.T) {
	onEachDatabase(t, files{"in.csv": lines("n|5|-1|7")}, func(b sqlBench) {
		b.exec("CREATE TABLE t (n bigint CHECK (n > 0))")
		var summary pipeline.Summary
		b.env.Succeeded = func(s pipeline.Summary) { summary = s }
		b.mustRun(b.with(`from: {csv: in.csv}, to: [{sql: {DB, table: t}}, {csv: out}], on_bad_row: skip`))
		wantText(b, fmt.Sprint(summary.Outputs), "[{sql 2} {csv 3}]")
	})
}
