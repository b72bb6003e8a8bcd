package stream_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/stream"
)

func ExampleSampleItems() {
	show := stream.HookFunc(func(_ context.Context, e stream.Event) {
		if e.Kind == stream.EventSampled {
			fmt.Println(e.Stage, e.Item)
		}
	})
	shout := func(_ context.Context, word string) (string, error) { return strings.ToUpper(word), nil }
	words := stream.Map(stream.FromSlice([]string{"oats", "rye", "wheat"}), shout)
	fmt.Println(words.Count(context.Background(), stream.Observe(show), stream.SampleItems(time.Hour)))
	// Output:
	// slice oats
	// map OATS
	// 3 <nil>
}
