//go:build linux || darwin

package memlimit

import "syscall"

func resourceLimits() (limits []uint64) {
	for _, resource := range []int{syscall.RLIMIT_DATA, syscall.RLIMIT_AS} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil {
			limits = append(limits, limit.Cur)
		}
	}
	return limits
}
