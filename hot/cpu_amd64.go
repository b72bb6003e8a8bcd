//go:build !purego

package hot

// readCounter returns the CPU's time-stamp counter.
func readCounter() uint64

// pause idles for n short moments, leaving the core to its other thread.
func pause(n int)

func cpuid(leaf uint32) (eax, edx uint32)

// counterIsInvariant reports whether the counter keeps one rate through every
// change of clock speed and power state.
func counterIsInvariant() bool {
	const extendedLeaves, powerLeaf, invariantBit = 0x8000_0000, 0x8000_0007, 1 << 8
	if highest, _ := cpuid(extendedLeaves); highest < powerLeaf {
		return false
	}
	_, features := cpuid(powerLeaf)
	return features&invariantBit != 0
}
