package stream_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func ExampleFlatMap() {
	lines := stream.FromSlice([]string{"oats and rye", "barley"})
	words := stream.FlatMap(lines, func(_ context.Context, line string, yield func(string) bool) error {
		for word := range strings.FieldsSeq(line) {
			if !yield(word) {
				break
			}
		}
		return nil
	})
	fmt.Println(words.Take(3).Collect(context.Background()))
	// Output: [oats and rye] <nil>
}

func ExampleZip() {
	places := stream.Zip(stream.FromSlice([]int{1, 2, 3}), stream.FromSlice([]string{"oats", "rye"}))
	fmt.Println(places.Collect(context.Background()))
	// Output: [{1 oats} {2 rye}] <nil>
}

func ExampleStream_Route() {
	byParity := stream.FromSlice([]int{1, 2, 3, 4, 5}).Route(2, func(n int) int { return n % 2 })
	sum := func(total, n int) int { return total + n }
	even, odd := stream.Reduce(byParity[0], 0, sum), stream.Reduce(byParity[1], 0, sum)
	both := stream.Reduce(stream.Merge(even, odd), 1, func(product, n int) int { return product * n })
	fmt.Println(both.Collect(context.Background()))
	// Output: [54] <nil>
}

func ExampleStream_All() {
	for n, err := range stream.Map(stream.FromSlice([]string{"3", "eight"}), parse, stream.Name("parse")).All(context.Background()) {
		fmt.Println(n, err)
	}
	// Output:
	// 3 <nil>
	// 0 stage "parse": strconv.Atoi: parsing "eight": invalid syntax
}

func ExampleRetry() {
	calls := 0
	send := func(context.Context, string) error {
		if calls++; calls < 3 {
			return errors.New("busy")
		}
		return nil
	}
	retries := stream.HookFunc(func(_ context.Context, e stream.Event) {
		if e.Kind == stream.EventRetrying {
			fmt.Println("attempt", e.Attempt, "failed")
		}
	})
	job := stream.FromSlice([]string{"oats"}).ForEach(send, stream.Retry(policy.Retry{Attempts: 5, Backoff: policy.None}))
	report, err := job.Run(context.Background(), stream.Observe(retries))
	fmt.Println(report.Written, err)
	// Output:
	// attempt 1 failed
	// attempt 2 failed
	// 1 <nil>
}
