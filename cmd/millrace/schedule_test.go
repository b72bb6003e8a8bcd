package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/workflow"
)

func TestTwoServersThatAreKilledRunEachSlotOnce(t *testing.T) {
	t.Parallel()
	dir := workspace(t, `
steps:
  - { id: nap, type: wait, config: { duration: 100ms } }
  - { id: mark, action: fs.write, params: { path: "${{ workflow.run_id }}.slot", content: "${{ workflow.scheduled_at }}" } }`)
	db, elsewhere := filepath.Join(dir, "jobs.db"), t.TempDir()
	added := decode[struct {
		Created time.Time `json:"created_at"`
	}](t, millrace(t, dir, "schedule", "add", "flow.yaml", "--db", db, "--json",
		"--cron", "* * * * * *", "--tz", "Asia/Kolkata", "--catch-up", "all", "--overlap", "queue"))

	serve := func() *served { return awaitServer(t, serveCommand(t, elsewhere, "--db", db)) }
	var runs []workflow.RunInfo // newest first
	awaitRuns := func(enough func() bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			if runs = decode[[]workflow.RunInfo](t, millrace(t, dir, "runs", "--db", db, "--json", "--limit", "1000")); enough() {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("stuck at %+v", runs)
			}
		}
	}
	servers := []*served{serve(), serve()}
	for _, victims := range [][]int{{0}, {0, 1}, {1}} {
		before := len(runs)
		awaitRuns(func() bool { return len(runs) > before })
		for _, i := range victims {
			servers[i].kill()
			servers[i] = serve()
		}
	}
	awaitRuns(func() bool { return len(runs) > 3 })
	millrace(t, dir, "schedule", "pause", "flow", "--db", db)
	awaitRuns(func() bool {
		return !slices.ContainsFunc(runs, func(r workflow.RunInfo) bool { return !r.State.Finished() })
	})

	slices.Reverse(runs)
	for i, run := range runs {
		want := added.Created.Add(time.Duration(i+1) * time.Second).In(time.FixedZone("", 5*3600+1800)).Format(time.RFC3339)
		got, err := os.ReadFile(filepath.Join(dir, run.ID+".slot"))
		if string(got) != want || run.State != workflow.Completed || run.Labels["schedule"] != "flow" {
			t.Errorf("run %d wrote %q (%v), want %s: %+v", i, got, err, want, run)
		}
		if i > 0 && run.Started.Before(runs[i-1].Ended) {
			t.Errorf("%s began before %s had ended", run.ID, runs[i-1].ID)
		}
	}
}
