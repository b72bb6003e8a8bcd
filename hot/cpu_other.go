//go:build !amd64 || purego

package hot

func readCounter() uint64 { return 0 }

func counterIsInvariant() bool { return false }

// pause idles for about as long as n PAUSE instructions take on x86.
func pause(n int) {
	for range 16 * n {
		idle()
	}
}

//go:noinline
func idle() {}
