//go:build !linux && !darwin

package memlimit

func resourceLimits() []uint64 { return nil }
