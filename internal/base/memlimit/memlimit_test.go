package memlimit

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv("PRINT_LIMIT") != "" {
		fmt.Print(Limit())
		return
	}
	m.Run()
}

func TestUnknownLimitsDoNotCount(t *testing.T) {
	if got := leastKnown([]uint64{0, math.MaxUint64}); got != math.MaxInt64 {
		t.Errorf("with none known: got %d", got)
	}
	if got := leastKnown([]uint64{9, 0, 7, math.MaxUint64}); got != 7 {
		t.Errorf("got %d, want 7", got)
	}
}

func TestLimitsOfAProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lets a shell set all these limits")
	}
	if Limit() == math.MaxInt64 {
		t.Fatal("not even the machine's memory is known")
	}
	for setting, limit := range map[string]int64{
		"export GOMEMLIMIT=100MiB":                  100 << 20,
		"ulimit -d 1048576":                         1 << 30,
		"ulimit -v 3145728":                         3 << 30,
		"ulimit -d 1048576; export GOMEMLIMIT=2GiB": 1 << 30,
	} {
		script := setting + `; PRINT_LIMIT=1 exec "$0"`
		output, err := exec.CommandContext(t.Context(), "sh", "-c", script, os.Args[0]).CombinedOutput()
		if want := strconv.FormatInt(min(limit, Limit()), 10); string(output) != want {
			t.Errorf("after %s: got %s (%v), want %s", setting, output, err, want)
		}
	}
}
