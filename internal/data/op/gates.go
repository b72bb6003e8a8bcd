package op

import (
	"math/bits"
	"runtime"
	"sync/atomic"
)

// partitions is into how many parts keys are split by their hashes. Each has a gate, so as many cores can work on them.
const partitions = 16

// Gates let batches at shared state one at a time, in the order of their numbers.
// Every batch must pass, if only with no rows. The zero value is ready to use.
type Gates struct {
	gates [partitions]struct {
		turn atomic.Int64
		_    [56]byte // a cache line for each
	}
	// bell is set while a worker sleeps, and closed when a gate changes hands.
	bell atomic.Pointer[chan struct{}]
}

// InTurn calls visit once all earlier batches have had their turn. If more is set, the batch keeps it.
func (g *Gates) InTurn(w Worker, more bool, visit func() error) error {
	return g.pass(w, 1, more, func(int) error { return visit() })
}

// eachInTurn is InTurn for each partition. It starts with those that are free.
func (g *Gates) eachInTurn(w Worker, more bool, visit func(partition int) error) error {
	return g.pass(w, 1<<partitions-1, more, visit)
}

func (g *Gates) pass(w Worker, waiting uint, more bool, visit func(int) error) error {
	turn := w.Turn()
	for waiting != 0 {
		gate := g.findOpen(waiting, turn)
		if gate < 0 {
			if err := g.await(w, waiting); err != nil {
				return err
			}
			continue
		}
		if err := visit(gate); err != nil {
			return err
		}
		waiting &^= 1 << gate
		if !more {
			g.gates[gate].turn.Store(turn + 1)
			g.ring()
		}
	}
	return nil
}

func (g *Gates) findOpen(among uint, turn int64) int {
	for ; among != 0; among &= among - 1 {
		if gate := bits.TrailingZeros(among); g.gates[gate].turn.Load() == turn {
			return gate
		}
	}
	return -1
}

// await returns when one of some gates may be open.
func (g *Gates) await(w Worker, among uint) error {
	// The batch ahead is mostly done sooner than a thread could sleep and wake.
	const tries = 200
	for range tries {
		runtime.Gosched()
		if g.findOpen(among, w.Turn()) >= 0 {
			return nil
		}
	}
	g.bell.CompareAndSwap(nil, new(make(chan struct{})))
	bell := g.bell.Load()
	if bell == nil || g.findOpen(among, w.Turn()) >= 0 {
		return nil
	}
	select {
	case <-*bell:
		return nil
	case <-w.Context().Done():
		return w.Context().Err()
	}
}

func (g *Gates) ring() {
	if g.bell.Load() == nil {
		return
	}
	if bell := g.bell.Swap(nil); bell != nil {
		close(*bell)
	}
}
