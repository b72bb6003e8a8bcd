// Package memlimit finds out how much memory the process may use.
package memlimit

import (
	"math"
	"runtime/debug"
	"sync"

	automemlimit "github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// Limit returns the bytes that the process may use: the least of the limits of its cgroup and that one's parents,
// RLIMIT_DATA, RLIMIT_AS, GOMEMLIMIT and the machine's memory, as they were at the first call. If none is
// known, it returns math.MaxInt64.
func Limit() int64 { return limit() }

var limit = sync.OnceValue(func() int64 {
	const onlyRead = -1
	ofRuntime := uint64(debug.SetMemoryLimit(onlyRead))
	ofCgroup, _ := automemlimit.FromCgroup() // 0 with any error, such as that there are no cgroups
	return leastKnown(append(resourceLimits(), ofRuntime, ofCgroup, memory.TotalMemory()))
})

// leastKnown passes over zeros, which stand for limits that are not known.
func leastKnown(limits []uint64) int64 {
	least := uint64(math.MaxInt64)
	for _, limit := range limits {
		if limit > 0 {
			least = min(least, limit)
		}
	}
	return int64(least)
}
