package hot_test

import (
	"context"
	"sync"
	"testing"

	"github.com/millrace/millrace/hot"
)

const producers = 4

// BenchmarkFourProducers moves items one by one on both sides. Producer p sends p,
// p+4, p+8… and the consumer counts the items that arrive in their producer's order.
func BenchmarkFourProducers(b *testing.B) {
	run(b, "millrace", func(n int) int {
		ctx, queue := context.Background(), hot.NewQueue[int](queueSize)
		go produce(queue.Close, func(first int) {
			for i := first; i < n && queue.PushWait(ctx, i) == nil; i += producers {
			}
		})
		var seen arrivals
		for item, err := queue.PopWait(ctx); err == nil; item, err = queue.PopWait(ctx) {
			seen.add(item)
		}
		return seen.inOrder
	})
	run(b, "channel", func(n int) int {
		items := make(chan int, queueSize)
		go produce(func() { close(items) }, func(first int) {
			for i := first; i < n; i += producers {
				items <- i
			}
		})
		var seen arrivals
		for item := range items {
			seen.add(item)
		}
		return seen.inOrder
	})
}

func produce(end func(), send func(first int)) {
	var all sync.WaitGroup
	for first := range producers {
		all.Go(func() { send(first) })
	}
	all.Wait()
	end()
}

type arrivals struct {
	from    [producers]int
	inOrder int
}

func (a *arrivals) add(item int) {
	if item/producers == a.from[item%producers] {
		a.inOrder++
	}
	a.from[item%producers]++
}
