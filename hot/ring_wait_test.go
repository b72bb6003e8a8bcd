package hot_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/hot"
)

// In a synctest bubble a lost wake-up is reported as a deadlock, and time moves
// only while goroutines are parked, so a wait that spun would never end.

func TestWaitsKeepOrderAndLoseNoWakeUp(t *testing.T) {
	items := make([]int, 10_000)
	for i := range items {
		items[i] = i
	}
	for _, size := range []int{1, 2, 37} {
		for _, spins := range []int{0, 1} {
			synctest.Test(t, func(t *testing.T) {
				ring := hot.NewRing[int](size)
				ring.SetSpins(spins)
				go produce(t, ring, items)
				if got := consume(t, ring); !slices.Equal(got, items) {
					t.Errorf("size %d: %d of %d items arrived, or out of order", size, len(got), len(items))
				}
			})
		}
	}
}

func produce(t *testing.T, ring *hot.Ring[int], items []int) {
	defer ring.Close()
	for turn := 0; len(items) > 0; turn++ {
		n, err := 1, error(nil)
		switch batch := items[:min(len(items), 1+turn%5)]; turn % 4 {
		case 0:
			err = ring.PushWait(t.Context(), batch[0])
		case 1:
			n, err = ring.PushBatchWait(t.Context(), batch)
		default:
			n = push(ring, batch, turn%4 == 2)
		}
		if items = items[n:]; err != nil {
			t.Error(err)
			return
		}
	}
}

func consume(t *testing.T, ring *hot.Ring[int]) (got []int) {
	buf := make([]int, 3)
	for turn := 0; ; turn++ {
		n, err := 1, error(nil)
		switch turn % 4 {
		case 0:
			buf[0], err = ring.PopWait(t.Context())
		case 1:
			n, err = ring.PopBatchWait(t.Context(), buf)
		default:
			n = pop(ring, buf, turn%4 == 2)
		}
		if errors.Is(err, hot.ErrClosed) {
			return got
		}
		got = append(got, buf[:n]...)
	}
}

// Each side waits for the other's one item, so no later push hides a lost wake-up.
func TestPingPongLosesNoWakeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, ping, pong := t.Context(), hot.NewRing[int](1), hot.NewRing[int](1)
		ping.SetSpins(0)
		go func() {
			for n, err := ping.PopWait(ctx); err == nil; n, err = ping.PopWait(ctx) {
				pong.Push(n)
			}
		}()
		defer ping.Close()
		for i := range 30_000 {
			ping.Push(i)
			if n, err := pong.PopWait(ctx); n != i || err != nil {
				t.Fatalf("round %d: %d, %v", i, n, err)
			}
		}
	})
}

func TestAChangeJustBeforeParkingIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if err := hot.AwaitChangeAfterLastSpin(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestEachCallWakesAParkedPeer(t *testing.T) {
	for _, single := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			ring := hot.NewRing[int](1)
			time.AfterFunc(time.Hour, func() { push(ring, []int{7}, single) })
			if n, err := ring.PopWait(t.Context()); n != 7 || err != nil {
				t.Errorf("PopWait = %d, %v", n, err)
			}
			ring = hot.NewRing[int](1)
			time.AfterFunc(time.Hour, func() { pop(ring, []int{0}, single) })
			if n, err := ring.PushBatchWait(t.Context(), []int{1, 2}); n != 2 || err != nil {
				t.Errorf("PushBatchWait = %d, %v", n, err)
			}
		})
	}
}

func TestWaitsEndWithTheContextOrTheRing(t *testing.T) {
	for _, want := range []error{context.Canceled, hot.ErrClosed} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			full, empty := hot.NewRing[int](2), hot.NewRing[int](2)
			if errors.Is(want, hot.ErrClosed) {
				time.AfterFunc(time.Hour, full.Close)
				time.AfterFunc(2*time.Hour, empty.Close)
			} else {
				time.AfterFunc(time.Hour, cancel)
			}
			pushed, batchErr := full.PushBatchWait(ctx, []int{1, 2, 3})
			_, popErr := empty.PopWait(ctx)
			popped, popBatchErr := empty.PopBatchWait(ctx, make([]int, 1))
			for i, err := range []error{batchErr, popErr, popBatchErr, full.PushWait(ctx, 4)} {
				if !errors.Is(err, want) || pushed != 2 || popped != 0 {
					t.Errorf("call %d: %v, want %v; pushed %d, popped %d", i, err, want, pushed, popped)
				}
			}
		})
	}
}

func TestClosedRingRefusesPushesAndKeepsItsItems(t *testing.T) {
	ring := hot.NewRing[int](4)
	ring.Push(1)
	ring.Close()
	ring.Close()
	if ring.Push(2) || ring.PushBatch([]int{2}) != 0 || !ring.Closed() {
		t.Error("a closed ring took an item")
	}
	if n, err := ring.PopBatchWait(t.Context(), nil); n != 0 || err != nil {
		t.Errorf("with no buffer: %d, %v", n, err)
	}
	if got := consume(t, ring); !slices.Equal(got, []int{1}) {
		t.Errorf("got %v", got)
	}
}

func TestWaitsDoNotAllocate(t *testing.T) {
	ctx, ring := t.Context(), hot.NewRing[int](1)
	defer ring.Close()
	go func() {
		for ring.PushWait(ctx, 1) == nil {
			runtime.Gosched()
		}
	}()
	allocs := testing.AllocsPerRun(1000, func() {
		if _, err := ring.PopWait(ctx); err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations, want 0", allocs)
	}
}
