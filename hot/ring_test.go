package hot_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/millrace/millrace/hot"
)

func TestRingAgreesWithASlice(t *testing.T) {
	for _, size := range []int{1, 2, 3, 7, 8, 100} {
		random := rand.New(rand.NewPCG(uint64(size), 0))
		ring := hot.NewRing[int](size)
		var model []int
		for step := range 20_000 {
			batch := make([]int, random.IntN(size+3))
			single := random.IntN(2) == 0
			if single {
				batch = make([]int, 1)
			}
			if random.IntN(2) == 0 {
				for i := range batch {
					batch[i] = random.Int()
				}
				want := min(len(batch), size-len(model))
				if got := push(ring, batch, single); got != want {
					t.Fatalf("size %d, step %d: pushed %d, want %d", size, step, got, want)
				}
				model = append(model, batch[:want]...)
			} else {
				want := model[:min(len(batch), len(model))]
				if got := batch[:pop(ring, batch, single)]; !slices.Equal(got, want) {
					t.Fatalf("size %d, step %d: popped %v, want %v", size, step, got, want)
				}
				model = model[len(want):]
			}
			if ring.Len() != len(model) || ring.Cap() != size {
				t.Fatalf("size %d, step %d: Len %d, Cap %d, want Len %d", size, step, ring.Len(), ring.Cap(), len(model))
			}
		}
	}
}

func push[T any](ring *hot.Ring[T], items []T, single bool) int {
	if !single {
		return ring.PushBatch(items)
	}
	if ring.Push(items[0]) {
		return 1
	}
	return 0
}

func pop[T any](ring *hot.Ring[T], buf []T, single bool) int {
	if !single {
		return ring.PopBatch(buf)
	}
	var ok bool
	if buf[0], ok = ring.Pop(); ok {
		return 1
	}
	return 0
}

func TestRingKeepsOrderBetweenGoroutines(t *testing.T) {
	const count, size = 100_000, 37
	items := make([]int, count)
	for i := range items {
		items[i] = i
	}
	ring := hot.NewRing[int](size)
	var finished hot.Flag
	var others sync.WaitGroup
	others.Go(func() {
		for turn, rest := 0, items; len(rest) > 0; turn++ {
			n := push(ring, rest[:min(len(rest), 1+turn%50)], turn%3 == 0)
			if rest = rest[n:]; n == 0 {
				runtime.Gosched()
			}
		}
	})
	others.Go(func() {
		for ; !finished.Done(); runtime.Gosched() {
			if n := ring.Len(); n < 0 || n > size {
				t.Errorf("a third goroutine saw Len %d", n)
				return
			}
		}
	})
	var got []int
	buf := make([]int, 20)
	for turn := 0; len(got) < count; turn++ {
		n := pop(ring, buf, turn%2 == 0)
		if got = append(got, buf[:n]...); n == 0 {
			runtime.Gosched()
		}
	}
	finished.Cancel()
	others.Wait()
	if !slices.Equal(got, items) {
		t.Error("items were lost, repeated or reordered")
	}
}

func TestRingLetsGoOfPoppedItems(t *testing.T) {
	type nested struct {
		_     int
		items [1]*[64]byte
	}
	ring := hot.NewRing[nested](4)
	var watched []weak.Pointer[[64]byte]
	for _, n := range []int{3, 3, 1} { // the second batch wraps
		for range n {
			item := new([64]byte)
			watched = append(watched, weak.Make(item))
			ring.Push(nested{items: [1]*[64]byte{item}})
		}
		pop(ring, make([]nested, n), n == 1)
	}
	runtime.GC()
	for i, item := range watched {
		if item.Value() != nil {
			t.Errorf("item %d is still reachable", i)
		}
	}
	runtime.KeepAlive(ring)
}

func TestRingDoesNotAllocate(t *testing.T) {
	ring, buf := hot.NewRing[string](5), make([]string, 3)
	allocs := testing.AllocsPerRun(100, func() {
		ring.Push("item")
		ring.PushBatch(buf)
		ring.Pop()
		ring.PopBatch(buf)
	})
	if allocs != 0 {
		t.Errorf("%v allocations, want 0", allocs)
	}
}

func TestSizesMustBePositive(t *testing.T) {
	for name, construct := range map[string]func(){
		"empty ring":      func() { hot.NewRing[int](0) },
		"negative ring":   func() { hot.NewRing[int](-1) },
		"empty pool":      func() { hot.NewPool(0) },
		"backlog":         func() { hot.Backlog(-1) },
		"queue":           func() { hot.NewQueue[int](0) },
		"clock":           func() { hot.NewClock(0) },
		"calibration":     func() { hot.CalibrateTSC(0) },
		"channel":         func() { hot.NewChan[int](0) },
		"ticker":          func() { hot.NewTicker(0) },
		"clock ticker":    func() { hot.NewClockTicker(-1) },
		"batch interval":  func() { hot.NewBatchTicker(0, 1) },
		"batch size":      func() { hot.NewBatchTicker(1, 0) },
		"counter ticker":  func() { hot.NewTSCTicker(0) },
		"standard ticker": func() { hot.NewStdTicker(0) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, "must be positive") {
					t.Errorf("panic = %s", got)
				}
			}()
			construct()
		})
	}
}

func TestQueuesAgree(t *testing.T) {
	for _, q := range []hot.Queue[int]{hot.NewRing[int](2), hot.NewQueue[int](2), hot.NewChan[int](2)} {
		got := fmt.Sprint(q.Push(1), q.Push(2), q.Push(3), q.Len(), q.Cap())
		for range 3 {
			got += "; " + fmt.Sprint(q.Pop())
		}
		if want := "true true false 2 2; 1 true; 2 true; 0 false"; got != want {
			t.Errorf("%T: got %s, want %s", q, got, want)
		}
	}
}
