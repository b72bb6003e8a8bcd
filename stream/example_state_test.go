package stream_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/millrace/millrace/stream"
)

func ExampleMemoryBudget() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	visits := stream.FromSlice([]string{"/oats", "/rye", "/oats"})
	pages := stream.Dedupe(visits, strings.ToLower, stream.MemoryBudget(64<<20))
	// Keys past the budget go to files beside the checkpoint.
	fmt.Println(pages.Count(context.Background(), stream.Checkpoint(stream.Dir(dir))))
	// Output: 2 <nil>
}

func ExampleStateDir() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	visits := stream.FromSlice([]string{"/oats", "/rye", "/oats"})
	numbered := stream.MapKeyed(visits, strings.ToLower, func(_ context.Context, seen int, page string) (int, string, error) {
		return seen + 1, fmt.Sprint(page, "#", seen+1), nil
	}, stream.MemoryBudget(64<<20))
	// This job has no checkpoints for its files to lie beside.
	fmt.Println(numbered.Collect(context.Background(), stream.StateDir(dir)))
	// Output: [/oats#1 /rye#1 /oats#2] <nil>
}

func ExampleBloom() {
	visits := stream.FromSlice([]string{"/oats", "/rye", "/oats", "/barley"})
	pages := stream.Dedupe(visits, strings.ToLower, stream.Bloom(2, 0.001))
	outgrown := stream.HookFunc(func(_ context.Context, e stream.Event) {
		if e.Kind == stream.EventOutgrown {
			fmt.Println("more pages than expected")
		}
	})
	fmt.Println(pages.Collect(context.Background(), stream.Observe(outgrown)))
	// Output:
	// more pages than expected
	// [/oats /rye /barley] <nil>
}

func ExampleFlatMapKeyed() {
	type packet struct {
		Sensor string
		Number int
	}
	packets := stream.FromSlice([]packet{{"mill", 1}, {"weir", 2}, {"mill", 4}, {"weir", 3}})
	sensor := func(p packet) string { return p.Sensor }
	missed := stream.FlatMapKeyed(packets, sensor, func(_ context.Context, last int, p packet, yield func(packet) bool) (int, error) {
		for number := last + 1; number < p.Number; number++ {
			if !yield(packet{p.Sensor, number}) {
				break
			}
		}
		return p.Number, nil
	})
	fmt.Println(missed.Collect(context.Background()))
	// Output: [{weir 1} {mill 2} {mill 3}] <nil>
}
