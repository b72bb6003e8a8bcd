package cli

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"
	_ "unsafe" // for go:linkname

	"github.com/millrace/millrace/internal/testutil/testserver"
)

// The SDK bears refusals for two minutes, and has only this unexported way to shorten that.
//
//go:linkname setRefusalPatience go.temporal.io/sdk/internal.SetRetryLongPollGracePeriod
func setRefusalPatience(time.Duration)

func init() { setRefusalPatience(0) }

func TestAWorkerThatStopsForGoodFails(t *testing.T) {
	t.Parallel()
	address, turn := testserver.FickleTemporal(t)
	turn()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// TestMain has put this program on the path under that name.
	cmd := exec.CommandContext(ctx, "millrace", "worker", "--temporal", address, "--task-queue", testserver.Name())
	cmd.Dir = t.TempDir()
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), "has stopped for good, as Temporal keeps refusing it: no more polls") {
		t.Errorf("%v:\n%s", err, output)
	}
}
