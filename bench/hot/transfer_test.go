package hot_test

import (
	"context"
	"testing"

	"github.com/millrace/millrace/hot"
)

const queueSize, batchSize = 1024, 256

// In each transfer a producer sends 0, 1, 2… and the consumer counts the items
// that arrive in their place. An operation is one item.

func BenchmarkTwoGoroutines(b *testing.B) {
	run(b, "millrace", func(n int) (inPlace int) {
		ctx, ring := context.Background(), hot.NewRing[int](queueSize)
		go func() {
			defer ring.Close()
			for i := 0; i < n && ring.PushWait(ctx, i) == nil; i++ {
			}
		}()
		for item, err := ring.PopWait(ctx); err == nil && item == inPlace; item, err = ring.PopWait(ctx) {
			inPlace++
		}
		return inPlace
	})
	run(b, "channel", throughChannel)
}

func BenchmarkTwoGoroutinesBatched(b *testing.B) {
	run(b, "millrace", func(n int) (inPlace int) {
		ctx, ring := context.Background(), hot.NewRing[int](queueSize)
		go func() {
			defer ring.Close()
			buf := make([]int, batchSize)
			for sent := 0; sent < n; sent += batchSize {
				if _, err := ring.PushBatchWait(ctx, fill(buf, sent, n)); err != nil {
					return
				}
			}
		}()
		buf := make([]int, batchSize)
		for got, err := ring.PopBatchWait(ctx, buf); err == nil; got, err = ring.PopBatchWait(ctx, buf) {
			inPlace = count(buf[:got], inPlace)
		}
		return inPlace
	})
	run(b, "channel", throughChannel)
	// What a careful user of channels would write: slices, from a set that is reused.
	run(b, "channel-of-slices", func(n int) (inPlace int) {
		batches := make(chan []int, queueSize/batchSize)
		go func() {
			defer close(batches)
			bufs := make([][batchSize]int, cap(batches)+2)
			for sent := 0; sent < n; sent += batchSize {
				batches <- fill(bufs[sent/batchSize%len(bufs)][:], sent, n)
			}
		}()
		for batch := range batches {
			inPlace = count(batch, inPlace)
		}
		return inPlace
	})
}

func throughChannel(n int) (inPlace int) {
	items := make(chan int, queueSize)
	go func() {
		defer close(items)
		for i := range n {
			items <- i
		}
	}()
	for item := range items {
		if item == inPlace {
			inPlace++
		}
	}
	return inPlace
}

func fill(buf []int, from, end int) []int {
	buf = buf[:min(len(buf), end-from)]
	for i := range buf {
		buf[i] = from + i
	}
	return buf
}

func count(batch []int, first int) int {
	for i, item := range batch {
		if item != first+i {
			return -1
		}
	}
	return first + len(batch)
}
