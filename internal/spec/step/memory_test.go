package step_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/pipeline"
)

func (b *bench) stateFiles() (paths []string) {
	_ = filepath.WalkDir(b.env.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// watchState returns where it notes the most state files that a step has had at once.
func (b *bench) watchState() *int {
	most := new(int)
	b.env.ChunkSize = 4 << 10
	b.env.Progress = func(pipeline.Progress) { *most = max(*most, len(b.stateFiles())) }
	return most
}

var statefulStages = map[string]string{
	"aggregate": `{aggregate: {by: id, values: {s: sum(price / 7), z: last(note), lo: min(placed)}}}`,
	"distinct":  `{aggregate: {by: region, values: {d: count_distinct(id)}}}`,
	"window": `{aggregate: {by: customer, values: {s: sum(price / 7), d: count_distinct(placed)},
		window: {size: 1000s, time: id - quantity * 100, lateness: 1500s}}}`,
	"dedupe": `{dedupe: customer}`,
	"lookup": `{select: id}, {lookup: {from: {csv: in.csv}, on: id}}`,
	"join":   `{select: [id, customer]}, {join: {from: {csv: in.csv}, on: {customer: id}, how: full, prefix: p_}}`,
	"top":    `{top: {n: 2, order: -price, by: customer}}`,
	"sort":   `{sort: [region, -price]}`,
}

func TestStatePastTheBudgetGoesToDisk(t *testing.T) {
	for name, stage := range statefulStages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, someOrders(t, 8000))
			job, most := `from: {csv: in.csv}, stages: [`+stage+`], to: {csv: out}`, b.watchState()
			b.mustRun(job)
			want := b.read("out")
			if *most > 0 {
				t.Errorf("%d state files within the budget", *most)
			}
			b.mustRun(job + ", memory: 32KB")
			wantText(t, b.read("out"), want)
			if left := b.stateFiles(); *most == 0 || len(left) > 0 {
				t.Errorf("%d state files past the budget, and these are left: %v", *most, left)
			}
		})
	}
}

func TestStateOnDiskResumes(t *testing.T) {
	for name, stage := range statefulStages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantResumes(t, someOrders(t, 3000), `from: {csv: in.csv}, stages: [`+stage+`], to: {csv: out}, memory: 32KB`)
		})
	}
}

func TestSortBeforeALimitKeepsOnlyWhatItNeeds(t *testing.T) {
	b := newBench(t, someOrders(t, 30_000))
	b.mustRun(`from: {csv: in.csv}, stages: [{sort: -price}, {select: id}], to: {csv: all}`)
	most := b.watchState()
	b.mustRun(`from: {csv: in.csv}, stages: [{sort: -price}, {select: id}, {limit: 20}], to: {csv: out}, memory: 256KB`)
	wantText(t, b.read("out"), strings.Join(strings.SplitAfter(b.read("all"), "\n")[:21], ""))
	if *most > 0 {
		t.Errorf("%d state files", *most)
	}
}

func TestCheckpointsNameStateFiles(t *testing.T) {
	const job = `from: {csv: in.csv}, stages: [{dedupe: [id, note]}], to: {csv: out}, checkpoint_every: 1ns`
	b := newBench(t, someOrders(t, 40_000))
	store := new(crashingStore)
	last := slowed(b, store)
	b.env.ChunkSize, store.early = 32<<10, func() bool { return len(b.stateFiles()) == 0 }
	store.left = 1
	_, err := b.run(job)
	wantError(t, err, "crash")
	if size := len(store.frames[len(store.frames)-1]); size > 70<<10 {
		t.Errorf("a checkpoint has %d bytes after %d rows", size, last.Rows)
	}

	aside := b.env.StateDir + "-aside"
	if err := os.Rename(b.env.StateDir, aside); err != nil {
		t.Fatal(err)
	}
	store.left = 1 << 30
	_, err = b.run(job)
	wantError(t, err, "is gone or cut short", "put it back and retry", "retry --fresh")
	if err := os.Rename(aside, b.env.StateDir); err != nil {
		t.Fatal(err)
	}
	if result := b.mustRun(job); result.Written != 40_000 || last.ResumedFrom == 0 {
		t.Errorf("got %+v after a resume from %d", result, last.ResumedFrom)
	}
}

func TestAStepWithNoStateFolderLeavesNothing(t *testing.T) {
	b := newBench(t, someOrders(t, 3000))
	b.env.StateDir = ""
	b.mustRun(`from: {csv: in.csv}, stages: [` + statefulStages["lookup"] + `, {sort: -id}], to: {csv: out}, memory: 8KB`)
	wantText(t, b.list(), "in.csv out regions.csv")
}

func TestManyWindowsMayBeOpen(t *testing.T) {
	const windows = 150_000
	in, want := []byte("t\n"), []byte("n\n")
	for i := range windows {
		in, want = fmt.Appendf(in, "%d\n", windows-i), append(want, "1\n"...)
	}
	b := newBench(t, files{"in.csv": string(in)})
	b.mustRun(`from: {csv: in.csv}, to: {csv: out}, memory: 4MB, stages: [
		{aggregate: {values: {n: count(), t: first(t)}, window: {size: 1s, time: t, lateness: 1000h}}},
		{check: {in order: "t == date(window_start).Unix()"}}, {select: n}]`)
	wantText(t, b.read("out"), string(want))
}
