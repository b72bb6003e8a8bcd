//go:build unix

package product

import (
	"os"
	"runtime"
	"syscall"
)

// PeakRSS returns the most memory that the process had resident, in bytes. On
// Linux a child starts with its parent's figure, so the benchmark must never hold
// a whole input or output in memory.
func PeakRSS(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // an int32 on 32-bit systems
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}
