//go:build unix

package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/orders"
)

const killedFlow = `
inputs: { file: { type: string } }
steps:
  - { id: before, action: fs.append, params: { path: before.log, content: "ran\n" } }
  - id: load
    type: stream
    depends_on: [before]
    config:
      from: { csv: "${{ inputs.file }}" }
      stages:
        - filter: status == "paid"
        - set: { total: "round(price * quantity, 2)" }
      to:
        - jsonl: out/paid.jsonl
        - csv: out/by-region.csv
          stages: [{ aggregate: { by: [region], values: { revenue: sum(total), orders: count() } } }]
      checkpoint_every: 1ms
outputs: { counts: "${{ steps.load.output }}" }`

var resumedAfter = regexp.MustCompile(`load: going on from its checkpoint, after row ([\d,]+)`)

// The moments are drawn as amounts of output, not as times, so that each lies
// within the job on a machine of any speed.
func TestKilledTwentyTimes(t *testing.T) {
	const kills, rows = 20, 2_000_000
	input := filepath.Join(t.TempDir(), "orders.csv")
	check.OK(t, orders.WriteFile(input, rows, 1))
	args := []string{"run", "flow.yaml", "-i", "file=" + input}
	calm, dir := workspace(t, killedFlow), workspace(t, killedFlow)
	check.OK(t, os.Mkdir(filepath.Join(calm, "out"), 0o777))
	check.OK(t, os.Mkdir(filepath.Join(dir, "out"), 0o777))
	wantResult := millrace(t, calm, args...)
	total := largestIn(filepath.Join(calm, "out"))

	random := rand.New(rand.NewPCG(2, 0))
	var checkpoints []int
	for attempt := 0; attempt <= kills; attempt++ {
		var stdout, stderr bytes.Buffer
		cmd := command(t, dir, args...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		passed := largestIn(filepath.Join(dir, "out"))
		check.OK(t, cmd.Start())
		done := make(chan error, 1)
		go func() { done <- cmd.Wait() }()
		if attempt < kills {
			// From a sixth to three quarters of the way, and past the last kill.
			moment := int64(float64(total) * (0.15 + 0.6*(float64(attempt)+random.Float64())/kills))
			for largestIn(filepath.Join(dir, "out")) <= max(moment, passed) && len(done) == 0 {
				time.Sleep(100 * time.Microsecond)
			}
			_ = cmd.Process.Signal(syscall.SIGKILL) // the status tells
		}
		err := <-done
		if match := resumedAfter.FindStringSubmatch(stderr.String()); match != nil {
			row, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
			checkpoints = append(checkpoints, row)
		} else if attempt > 0 {
			t.Fatalf("attempt %d began at row one:\n%s", attempt, &stderr)
		}
		if attempt == kills {
			if err != nil || !bytes.Equal(stdout.Bytes(), wantResult) {
				t.Fatalf("the last attempt: %v\n%s%swant %s", err, &stderr, &stdout, wantResult)
			}
		} else if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
			t.Fatalf("attempt %d was not killed: %v\n%s", attempt, err, &stderr)
		} else if early, _ := filepath.Glob(filepath.Join(dir, "out", "[^.]*")); early != nil {
			t.Fatalf("after kill %d there is %v", attempt, early)
		}
	}

	for i := 1; i < len(checkpoints); i++ {
		if checkpoints[i] < checkpoints[i-1] || checkpoints[kills-1] < rows/2 {
			t.Fatalf("the checkpoints do not advance: %v", checkpoints)
		}
	}
	for _, name := range []string{"before.log", "out/paid.jsonl", "out/by-region.csv"} {
		want, err := os.ReadFile(filepath.Join(calm, name))
		check.OK(t, err)
		if got, _ := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(got, want) {
			t.Errorf("%s differs from that of an undisturbed run: %d bytes, want %d", name, len(got), len(want))
		}
	}
	if left, _ := os.ReadDir(filepath.Join(dir, "out")); len(left) != 2 {
		t.Errorf("the outputs' folder holds %v", left)
	}
	if runs := decode[[]any](t, millrace(t, dir, "runs", "--json")); len(runs) != 1 {
		t.Errorf("the attempts made %d runs", len(runs))
	}
}

func largestIn(dir string) (size int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size = max(size, info.Size())
		}
	}
	return size
}
