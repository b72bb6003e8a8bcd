//go:build race

package hot

import (
	"runtime"
	"sync/atomic"
)

const guarded = true

// guard panics when two goroutines are on one side of a ring at once. Its
// atomics are hidden from the race detector, which would take them for
// synchronisation and miss two goroutines that merely happen not to overlap.
type guard struct{ busy atomic.Bool }

func (g *guard) enter(action string) *guard {
	runtime.RaceDisable()
	taken := g.busy.Swap(true)
	runtime.RaceEnable()
	if taken {
		panic("hot: two goroutines " + action + " one Ring at once: give each its own ring, or use a channel")
	}
	return g
}

func (g *guard) leave() {
	runtime.RaceDisable()
	g.busy.Store(false)
	runtime.RaceEnable()
}
