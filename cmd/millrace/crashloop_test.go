//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/testutil/check"
)

const gaveUp = "the process died 3 times while this run made no progress"

// shellFlow has one step, whose errors are to be ignored. In its script, $PPID is Millrace.
func shellFlow(script string) string {
	return fmt.Sprintf(`steps: [{id: a, action: shell.exec, on_error: {strategy: ignore}, params: {shell: true, command: %q}}]`, script)
}

func touch(t *testing.T, dir, name string) {
	check.OK(t, os.WriteFile(filepath.Join(dir, name), nil, 0o666))
}

func TestRunThatKillsItsProcessIsFailed(t *testing.T) {
	dir := workspace(t, shellFlow("printf x >> log; [ -e mended ] || kill -9 $PPID"))
	for _, args := range [][]string{{"run", "flow.yaml", "--id", "r"}, {"retry", "r"}} {
		untrapped(t, dir, args...).want(t, -1)
		for range 2 {
			// A crash still counts when it is old enough for its traces to be swept.
			owners, _ := filepath.Glob(filepath.Join(dir, ".millrace", "*-owners", "*"))
			for _, owner := range owners {
				check.OK(t, os.Chtimes(owner, time.Time{}, time.Now().Add(-time.Hour)))
			}
			untrapped(t, dir, "resume", "r").want(t, -1)
		}
		untrapped(t, dir, "resume", "r").want(t, 1, `failed at step "a"`, gaveUp, "millrace retry r")
	}
	touch(t, dir, "mended")
	untrapped(t, dir, "retry", "r").want(t, 0)
	wantFile(t, dir, "log", "xxxxxxx")
}

func TestShutdownIsNoCrash(t *testing.T) {
	dir := workspace(t, shellFlow("[ -e mended ] || { kill -INT $PPID; sleep 100; }"))
	for range 5 {
		untrapped(t, dir, runFlow...).want(t, 130)
	}
	touch(t, dir, "mended")
	untrapped(t, dir, runFlow...).want(t, 0, "resuming")
}

func TestCheckpointIsProgress(t *testing.T) {
	for name, job := range map[string]copyJob{
		"in the journal": {files: []string{"a.csv"}},
		"in the target":  {database: "rows.db", tables: []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			job := newCopyJob(t, job, true)
			for range 4 {
				killAt(killpoint.Appended, 1).run(t, job.dir, runFlow...).want(t, -1)
			}
			untrapped(t, job.dir, runFlow...).want(t, 0)
			job.check(t)
		})
	}
}

func TestStreamThatNeverStoresACheckpointIsFailed(t *testing.T) {
	job := newInsertJob(t)
	for range 3 {
		killAt(killpoint.Prepared, 1).run(t, job.dir, "run", "flow.yaml", "--id", "r").want(t, -1)
	}
	untrapped(t, job.dir, "resume", "r").want(t, 1, gaveUp)
	untrapped(t, job.dir, "retry", "r").want(t, 0)
	job.check(t)
}

func TestServerFailsOnlyTheRunThatKillsIt(t *testing.T) {
	dir := workspace(t, shellFlow("[ -e mended ] || { [ -e served ] || kill -INT $PPID; until [ -e mended ]; do sleep 0.02; done; }"))
	poison := shellFlow("[ -e served ] || { kill -INT $PPID; sleep 100; }; sleep 0.2; kill -9 $PPID")
	check.OK(t, os.WriteFile(filepath.Join(dir, "poison.yaml"), []byte(poison), 0o666))
	untrapped(t, dir, "run", "flow.yaml", "--id", "innocent").want(t, 130)
	untrapped(t, dir, "run", "poison.yaml", "--id", "poison").want(t, 130)
	touch(t, dir, "served")
	for range 3 {
		endingOf(t, serveCommand(t, dir)).want(t, -1)
	}
	s := awaitServer(t, serveCommand(t, dir))
	s.await(t, "api/v1/runs/poison", gaveUp)
	touch(t, dir, "mended")
	s.await(t, "api/v1/runs?status=completed", `"id":"innocent"`)
}

func TestNewRunsGiveAnOldOneTwoMoreTries(t *testing.T) {
	dir := workspace(t, shellFlow("printf x >> log; while kill -0 $PPID; do sleep 0.02; done"))
	check.OK(t, os.WriteFile(filepath.Join(dir, "new.yaml"), []byte(`steps: [{ id: a, action: crypto.uuid }]`), 0o666))
	millrace(t, dir, "define", "flow.yaml")
	millrace(t, dir, "define", "new.yaml")
	for life := range 5 {
		s := awaitServer(t, serveCommand(t, dir))
		request := `{"workflow": "new"}`
		if life == 0 {
			request = `{"workflow": "flow", "id": "old"}`
		}
		_, err := s.try("api/v1/runs", request)
		check.OK(t, err)
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			log, _ := os.ReadFile(filepath.Join(dir, "log")) // it may not be there yet
			if len(log) > life {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("the old run had only %d tries", len(log))
			}
		}
		s.kill()
	}
	awaitServer(t, serveCommand(t, dir)).await(t, "api/v1/runs/old", gaveUp)
	wantFile(t, dir, "log", "xxxxx")
}
