package hot_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/millrace/millrace/hot"
)

func TestQueueAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 3, 8} {
		queue, held := hot.NewQueue[int](size), []int{}
		for step := range 2000 {
			items := []int{step, -step, 2 * step, 3 * step}[:random.IntN(5)]
			switch room := size - len(held); random.IntN(3) {
			case 0:
				if queue.Push(step) != (room > 0) {
					t.Fatalf("Push is wrong with room for %d", room)
				}
				held = append(held, []int{step}[:min(room, 1)]...)
			case 1:
				held = append(held, items[:min(room, len(items))]...)
				if n := queue.PushBatch(items); n != min(room, len(items)) {
					t.Fatalf("%d of %d fit into room for %d", n, len(items), room)
				}
			default:
				n := min(len(held), len(items))
				if got := items[:queue.PopBatch(items)]; !slices.Equal(got, held[:n]) {
					t.Fatalf("popped %v of %v", got, held)
				}
				held = held[n:]
			}
			if queue.Len() != len(held) || queue.Cap() != size {
				t.Fatalf("Len is %d and Cap %d, want %d and %d", queue.Len(), queue.Cap(), len(held), size)
			}
		}
	}
}

type parcel struct{ producer, number int }

// pushParcels pushes numbered parcels in every way until the queue is closed, and
// returns how many were accepted.
func pushParcels(queue *hot.MultiRing[*parcel], producer int, random *rand.Rand) (sent int) {
	ctx := context.Background()
	for !queue.Closed() {
		batch := make([]*parcel, 1+random.IntN(5))
		for i := range batch {
			batch[i] = &parcel{producer, sent + i}
		}
		switch random.IntN(4) {
		case 0:
			if queue.Push(batch[0]) {
				sent++
			}
		case 1:
			if queue.PushWait(ctx, batch[0]) == nil {
				sent++
			}
		case 2:
			sent += queue.PushBatch(batch)
		default:
			n, _ := queue.PushBatchWait(ctx, batch)
			sent += n
		}
	}
	return sent
}

// popParcels pops in one of the ways, and says whether the queue has ended.
func popParcels(queue *hot.MultiRing[*parcel], random *rand.Rand) (got []*parcel, ended bool) {
	ctx, buf, closed := context.Background(), make([]*parcel, 1+random.IntN(5)), queue.Closed()
	switch random.IntN(4) {
	case 0:
		if item, ok := queue.Pop(); ok {
			return []*parcel{item}, false
		}
		return nil, closed
	case 1:
		if item, err := queue.PopWait(ctx); err == nil {
			return []*parcel{item}, false
		}
		return nil, true
	case 2:
		n := queue.PopBatch(buf)
		return buf[:n], closed && n == 0
	default:
		n, err := queue.PopBatchWait(ctx, buf)
		return buf[:n], err != nil
	}
}

// A bystander closes the queue while all producers are at work. A lost wake-up
// shows as a deadlock of the bubble.
func TestQueueStress(t *testing.T) {
	const producers = 6
	for seed := range uint64(120) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, producers))
			queue := hot.NewQueue[*parcel]([]int{1, 2, 7, 64, 1024}[seed%5])
			queue.SetSpins(int(seed % 3))
			var sent, received [producers]int
			var others sync.WaitGroup
			for p := range producers {
				others.Go(func() { sent[p] = pushParcels(queue, p, rand.New(rand.NewPCG(seed, uint64(p)))) })
			}
			untilClose := 1 + random.IntN(2000)
			for ended := false; !ended; {
				var got []*parcel
				got, ended = popParcels(queue, random)
				for _, item := range got {
					if item.number != received[item.producer] {
						t.Errorf("seed %d: got %v, want number %d", seed, *item, received[item.producer])
					}
					received[item.producer]++
					if untilClose--; untilClose == 0 {
						others.Go(queue.Close)
						others.Go(queue.Close)
					}
				}
			}
			if others.Wait(); sent != received {
				t.Errorf("seed %d: sent %v, received %v", seed, sent, received)
			}
		})
	}
}

func TestAStalledProducerLosesNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	queue := hot.NewQueue[string](4)
	queue.Push("before")
	finish := queue.StallPush("stalled")
	var others sync.WaitGroup
	others.Go(queue.Close)
	for range 10 {
		runtime.Gosched()
	}
	if item, _ := queue.Pop(); item != "before" || queue.Closed() {
		t.Errorf("popped %q, and Closed is %v", item, queue.Closed())
	}
	finish()
	others.Wait()
	if item, err := queue.PopWait(t.Context()); item != "stalled" || queue.Push("after") {
		t.Errorf("popped %q, %v, or a push followed Close", item, err)
	}
}

func TestEachWaitingProducerEndsByRoomContextOrClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, ends := hot.NewQueue[int](2), make(chan error, 7)
		queue.PushBatch([]int{0, 0})
		var cancels []context.CancelFunc
		for range cap(ends) {
			ctx, cancel := context.WithCancel(t.Context())
			cancels = append(cancels, cancel)
			go func() { ends <- queue.PushWait(ctx, 1) }()
			synctest.Wait()
		}
		expect := func(n int, want error) {
			t.Helper()
			if synctest.Wait(); len(ends) != n {
				t.Fatalf("%d waits ended, want %d with %v", len(ends), n, want)
			}
			for range n {
				if err := <-ends; !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			}
		}
		cancels[3]() // one in the line
		cancels[0]() // the one at its head
		expect(2, context.Canceled)
		queue.PopBatch(make([]int, 2))
		expect(2, nil)
		queue.Close()
		expect(3, hot.ErrClosed)
	})
}

func TestQueueDoesNotAllocate(t *testing.T) {
	queue, buf := hot.NewQueue[int](4), make([]int, 4)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	allocs := testing.AllocsPerRun(100, func() {
		queue.Push(1)
		_, _ = queue.PushBatchWait(ended, buf)
		_ = queue.PushWait(ended, 1)
		_, _ = queue.PopWait(ended)
		queue.PopBatch(buf)
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}
