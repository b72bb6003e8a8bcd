package stream_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

func parse(_ context.Context, text string) (int, error) { return strconv.Atoi(text) }

func show[T any](_ context.Context, item T) error {
	_, err := fmt.Println(item)
	return err
}

func Example() {
	numbers := stream.Map(stream.FromSlice([]string{"3", "8", "21"}), parse, stream.Workers(4))
	odd := numbers.Filter(func(n int) bool { return n%2 == 1 })
	report, err := odd.ForEach(show).Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Read, "read,", report.Written, "written")
	// Output:
	// 3
	// 21
	// 3 read, 2 written
}

func ExampleCheckpoint() {
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)

	ctx := context.Background()
	job := stream.Reduce(stream.FromSlice([]int{1, 2, 3, 4}), 0, func(sum, n int) int { return sum + n }).ForEach(show)
	// After a crash, the same call goes on from the last checkpoint with the sum so far.
	if _, err := job.Run(ctx, stream.Checkpoint(stream.Dir(dir))); err != nil {
		log.Fatal(err)
	}
	// Output: 10
}

func ExampleTogether() {
	words := stream.FromSlice([]string{"mill", "race", "weir"}) // computed once for both jobs
	first := words.Take(1).ForEach(show)
	letters := stream.Reduce(words, 0, func(n int, word string) int { return n + len(word) }).ForEach(show)
	if _, err := stream.Together(first, letters).Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// mill
	// 12
}

func ExampleSkipErrors() {
	numbers := stream.Map(stream.FromSlice([]string{"1", "two", "3"}), parse,
		stream.Retry(policy.Retry{Attempts: 2, Delay: time.Millisecond}), stream.SkipErrors())
	report, _ := numbers.ForEach(show).Run(context.Background())
	fmt.Println(report.Rejected, "rejected")
	// Output:
	// 1
	// 3
	// 1 rejected
}

func ExampleBatch() {
	words := stream.FromSlice(strings.Fields("a bb ccc dddd e"))
	batches := stream.Batch(words, 100, stream.MaxWait(time.Minute), stream.MaxWeight(5, func(word string) int { return len(word) }))
	fmt.Println(batches.Collect(context.Background()))
	// Output: [[a bb] [ccc] [dddd e]] <nil>
}

func ExampleMapKeyed() {
	type payment struct {
		account string
		cents   int
	}
	payments := stream.FromSlice([]payment{{"a", 100}, {"b", 50}, {"a", -30}})
	balances := stream.MapKeyed(payments, func(p payment) string { return p.account },
		func(_ context.Context, balance int, p payment) (int, string, error) {
			balance += p.cents
			return balance, fmt.Sprint(p.account, "=", balance), nil
		}, stream.Workers(4))
	fmt.Println(balances.Collect(context.Background()))
	// Output: [a=100 b=50 a=70] <nil>
}

func ExampleWindow() {
	type click struct {
		page string
		at   time.Time
	}
	noon := time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	clicks := stream.FromSlice([]click{{"/", noon}, {"/", noon.Add(70 * time.Second)}, {"/", noon.Add(50 * time.Second)}})
	perMinute := stream.Window(clicks, stream.Tumbling(time.Minute),
		func(c click) string { return c.page },
		func(n int, _ click) int { return n + 1 },
		stream.EventTime(func(c click) time.Time { return c.at }, 30*time.Second))
	for w, err := range perMinute.All(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(w.Start.Format("15:04"), w.Key, w.Value)
	}
	// Output:
	// 12:00 / 2
	// 12:01 / 1
}

func ExampleHandle_Drain() {
	ctx := context.Background()
	inbox := stream.NewInbox[string](16)
	handle, err := stream.Batch(stream.FromInbox(inbox), 100).ForEach(show).Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	_ = inbox.Send(ctx, "signup")
	_ = inbox.Send(ctx, "login")

	inbox.Close() // from now on Send fails, rather than leaving items behind
	if _, err := handle.Drain(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: [signup login]
}

func ExampleJob_Explain() {
	numbers := stream.Map(stream.FromSlice([]string{"1"}).Drop(1), parse, stream.Name("parse"), stream.Workers(8))
	plan, _ := stream.Batch(numbers, 100).ForEach(show).Explain()
	fmt.Print(plan)
	// Output:
	// source:
	//   slice [checkpointed]
	//   drop <- slice [checkpointed]
	// 8 workers, in order:
	//   parse <- drop
	//   batch <- parse [checkpointed]
	//   foreach <- batch
}

func ExampleResetState() {
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "visits.log")
	_ = os.WriteFile(path, []byte("mill\nweir\n"), 0o666)

	ctx, store := context.Background(), stream.Dir(dir)
	visits := file.Lines(path, file.Incremental())
	count := func() { fmt.Println(visits.Count(ctx, stream.Checkpoint(store), stream.JobName("visits"))) }
	count()
	count()
	if err := stream.ResetState(ctx, store, "visits"); err != nil {
		log.Fatal(err)
	}
	count()
	// Output:
	// 2 <nil>
	// 0 <nil>
	// 2 <nil>
}
