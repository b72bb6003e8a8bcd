package stream_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/millrace/millrace/stream"
)

func ExampleStream_Catch() {
	live := stream.Map(stream.FromSlice([]string{"3", "eight", "5"}), parse)
	defaults := stream.FromSlice([]int{10, 20})
	fmt.Println(live.Catch(defaults).Collect(context.Background()))
	// Output: [3 10 20] <nil>
}

func ExampleOnlyIf() {
	tooLarge := stream.OnlyIf(func(err error) bool { return errors.Is(err, strconv.ErrRange) })
	numbers := stream.Map(stream.FromSlice([]string{"3", "eight"}), parse)
	fmt.Println(numbers.Catch(stream.FromSlice([]int{10}), tooLarge).Collect(context.Background()))
	// Output: [] stage "map": strconv.Atoi: parsing "eight": invalid syntax
}

func ExampleMaterialize() {
	numbers := stream.Map(stream.FromSlice([]string{"3", "eight"}), parse)
	for n, err := range stream.Materialize(numbers).All(context.Background()) {
		fmt.Println(n.Item, n.Done, n.Err, err)
	}
	// Output:
	// 3 false <nil> <nil>
	// 0 true stage "map": strconv.Atoi: parsing "eight": invalid syntax <nil>
}

func ExampleFinally() {
	lines := stream.Finally(stream.FromSlice([]string{"3", "eight"}), func(_ context.Context, err error) error {
		fmt.Println("cleaning up after:", err)
		return nil
	})
	_, _ = stream.Map(lines, parse).Count(context.Background())
	// Output: cleaning up after: stage "map": strconv.Atoi: parsing "eight": invalid syntax
}

func ExampleRecoverPanics() {
	share := func(_ context.Context, n int) (int, error) { return 12 / n, nil }
	shares := stream.Map(stream.FromSlice([]int{3, 0, 6}), share, stream.RecoverPanics(), stream.SkipErrors())
	fmt.Println(shares.Collect(context.Background()))
	// Output: [4 2] <nil>
}

func ExampleExpand() {
	site := map[string][]string{"/": {"/oats", "/rye"}, "/oats": {"/", "/oats/rolled"}, "/oats/rolled": {"/too/deep"}}
	links := func(_ context.Context, page string) ([]string, error) { return site[page], nil }
	pages := stream.Expand(stream.FromSlice([]string{"/"}), links,
		stream.VisitOnce(func(page string) string { return page }), stream.MaxDepth(2), stream.Workers(4))
	fmt.Println(pages.Collect(context.Background()))
	// Output: [/ /oats /rye /oats/rolled] <nil>
}

func ExampleSwitchMap() {
	typed := stream.FromSlice([]string{"o", "oa", "oat"})
	found := stream.SwitchMap(typed, func(ctx context.Context, query string, yield func(string) bool) error {
		if len(query) < 3 { // a search so slow that the next key overtakes it
			<-ctx.Done()
			return ctx.Err()
		}
		yield(query + "meal")
		return nil
	})
	fmt.Println(found.Collect(context.Background()))
	// Output: [oatmeal] <nil>
}

func ExampleTakeUntil() {
	orders := make(chan string) // none comes, and it is never closed
	closingTime := stream.Ticker(time.Millisecond)
	fmt.Println(stream.TakeUntil(stream.FromChan(orders), closingTime).Count(context.Background()))
	// Output: 0 <nil>
}

func ExampleChunkBy() {
	words := stream.FromSlice([]string{"barley", "bran", "oats", "buckwheat"})
	fmt.Println(stream.ChunkBy(words, func(word string) byte { return word[0] }).Collect(context.Background()))
	// Output: [[barley bran] [oats] [buckwheat]] <nil>
}

func ExampleSlidingBatch() {
	fmt.Println(stream.SlidingBatch(stream.FromSlice([]int{1, 2, 3, 4, 5}), 3, 1).Collect(context.Background()))
	// Output: [[1 2 3] [2 3 4] [3 4 5]] <nil>
}
