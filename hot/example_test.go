package hot_test

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/millrace/millrace/hot"
)

func ExampleFlag() {
	var stop hot.Flag
	turns := 0
	for !stop.Done() {
		if turns++; turns == 1000 {
			stop.Cancel() // usually from another goroutine
		}
	}
	fmt.Println(turns)
	// Output: 1000
}

func ExampleRing() {
	ring := hot.NewRing[string](3)
	fmt.Println(ring.PushBatch([]string{"a", "b", "c", "d"}), "fit")
	for item, ok := ring.Pop(); ok; item, ok = ring.Pop() {
		fmt.Print(item)
	}
	// Output:
	// 3 fit
	// abc
}

func ExamplePool() {
	pool := hot.NewPool(2)
	squares := make([]int, 5)
	for i := range squares {
		if err := pool.Submit(context.Background(), func() { squares[i] = i * i }); err != nil {
			log.Fatal(err)
		}
	}
	if err := pool.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(squares)
	// Output: [0 1 4 9 16]
}

func ExampleFlag_Watch() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	var flag hot.Flag
	stop := flag.Watch(ctx)
	defer stop()
	for !flag.Done() {
		hot.Spin(100 * time.Nanosecond) // the loop's work
	}
	fmt.Println(ctx.Err())
	// Output: context deadline exceeded
}

func ExampleRing_PopWait() {
	ctx, ring := context.Background(), hot.NewRing[int](16)
	go func() {
		defer ring.Close()
		for i := 1; i <= 100 && ring.PushWait(ctx, i) == nil; i++ {
		}
	}()
	sum := 0
	for {
		n, err := ring.PopWait(ctx)
		if err != nil {
			fmt.Println(sum, err)
			return
		}
		sum += n
	}
	// Output: 5050 hot: closed
}

func ExampleTicker() {
	ticker := hot.NewTicker(time.Millisecond)
	defer ticker.Stop()
	for reports := 0; reports < 2; {
		hot.Spin(100 * time.Nanosecond) // the loop's work
		if ticker.Tick() {
			reports++
			fmt.Println("report", reports)
		}
	}
	// Output:
	// report 1
	// report 2
}

func ExampleNewQueue() {
	ctx, queue := context.Background(), hot.NewQueue[int](16)
	var producers sync.WaitGroup
	for range 4 {
		producers.Go(func() {
			for i := 1; i <= 100 && queue.PushWait(ctx, i) == nil; i++ {
			}
		})
	}
	go func() {
		producers.Wait()
		queue.Close()
	}()
	sum := 0
	for n, err := queue.PopWait(ctx); err == nil; n, err = queue.PopWait(ctx) {
		sum += n
	}
	fmt.Println(sum)
	// Output: 20200
}

func ExampleClock() {
	clock := hot.NewClock(time.Millisecond)
	deadline := time.Now().Add(3 * time.Millisecond)
	for clock.Now().Before(deadline) {
		hot.Spin(100 * time.Nanosecond) // the loop's work
	}
	fmt.Println("early:", time.Now().Before(deadline))
	// Output: early: false
}

func ExampleCalibrateTSC() {
	rate := hot.CalibrateTSC(5 * time.Millisecond) // once, at a quiet moment
	ticker := hot.NewTSCTickerAt(time.Millisecond, rate)
	for !ticker.Tick() {
		hot.Spin(100 * time.Nanosecond) // the loop's work
	}
	fmt.Println("tick")
	// Output: tick
}
