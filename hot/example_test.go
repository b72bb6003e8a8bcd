package hot_test

import (
	"context"
	"fmt"
	"log"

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
