//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/testutil/check"
)

var runFlow = []string{"run", "flow.yaml"}

func newInsertJob(t *testing.T) copyJob {
	return newCopyJob(t, copyJob{database: "rows.db", tables: []string{"a"}}, false)
}

// waysToFinish each leave a job so that the command that they return completes it.
var waysToFinish = map[string]func(*testing.T, copyJob) []string{
	"run": func(*testing.T, copyJob) []string { return runFlow },
	"resume": func(t *testing.T, job copyJob) []string {
		killAt(killpoint.Prepared, 1).run(t, job.dir, "run", "flow.yaml", "--id", "r").want(t, -1)
		return []string{"resume", "r"}
	},
	"retry": func(t *testing.T, job copyJob) []string {
		input := filepath.Join(job.dir, "in.csv")
		check.OK(t, os.Rename(input, input+".away"))
		untrapped(t, job.dir, "run", "flow.yaml", "--id", "r").want(t, 1)
		check.OK(t, os.Rename(input+".away", input))
		return []string{"retry", "r"}
	},
}

func TestSignalInTheLastMomentsReportsTheCompletedRun(t *testing.T) {
	for name, prepare := range waysToFinish {
		for _, point := range []killpoint.Point{killpoint.Ending, killpoint.LastEvent, killpoint.Printed} {
			t.Run(name+"/"+string(point), func(t *testing.T) {
				job := newInsertJob(t)
				trap{point, 1, syscall.SIGTERM}.run(t, job.dir, prepare(t, job)...).want(t, 0, "read: 300\n")
				job.check(t)
			})
		}
	}
}

// Without outputs to compute, the result of a step that returns during the shutdown ends the run.
func TestStepThatSucceedsDuringTheShutdownCompletesTheRun(t *testing.T) {
	dir := workspace(t, `steps: [{id: copy, type: stream, config: {from: {lines: flow.yaml}, to: {csv: out.csv}}}]`)
	trap{killpoint.Retired, 1, syscall.SIGINT}.run(t, dir, "run", "flow.yaml", "--json").want(t, 0, `"workflow":"flow","status":"completed"`)
}

func TestRepeatReportsTheRunThatItsCommandDidNot(t *testing.T) {
	for name, prepare := range waysToFinish {
		t.Run(name, func(t *testing.T) {
			job := newInsertJob(t)
			args := append(prepare(t, job), "--quiet")
			killAt(killpoint.LastEvent, 1).run(t, job.dir, args...).want(t, -1)
			untrapped(t, job.dir, "run", "flow.yaml", "--dry-run").want(t, 0, "would only report")
			killAt(killpoint.Printed, 1).run(t, job.dir, args...).want(t, -1)
			untrapped(t, job.dir, args...).want(t, 0, "read: 300\n", "warning: ", "nothing is run again")
			job.check(t)

			untrapped(t, job.dir, runFlow...).want(t, 0, " started")
			if rows := strings.Count(job.readTable(t, "a"), "\n") - 1; rows != 600 {
				t.Errorf("a run after the report left %d rows", rows)
			}
		})
	}
}

func TestRepeatReportsAFailureToo(t *testing.T) {
	dir := workspace(t, `steps: [{id: a, action: shell.exec, params: {shell: true, command: "echo ran >> log; false"}}]`)
	killAt(killpoint.LastEvent, 1).run(t, dir, runFlow...).want(t, -1)
	untrapped(t, dir, runFlow...).want(t, 1, "nothing is run again", "millrace retry")
	wantFile(t, dir, "log", "ran\n")
}

func TestRunThatAServerFinishedIsNotUnreported(t *testing.T) {
	job := newInsertJob(t)
	killAt(killpoint.Ending, 1).run(t, job.dir, "run", "flow.yaml", "--id", "r").want(t, -1)
	s := awaitServer(t, serveCommand(t, job.dir))
	s.await(t, "api/v1/runs?status=completed", `"id":"r"`)
	s.kill()
	untrapped(t, job.dir, runFlow...).want(t, 0, " started")
}

func wantFile(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
		t.Errorf("%s holds %q, want %q", name, got, want)
	}
}
