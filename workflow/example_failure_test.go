package workflow_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/stream"
	"github.com/millrace/millrace/workflow"
)

func ExampleCheckpoints() {
	tally := workflow.New[[]int]("tally")
	odd := workflow.Step(tally, "odd", func(ctx context.Context, numbers []int) (int64, error) {
		odd := stream.FromSlice(numbers).Filter(func(n int) bool { return n%2 == 1 })
		return odd.Count(ctx, stream.Checkpoint(workflow.Checkpoints(ctx, "numbers")))
	})

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory(), workflow.Register(tally))
	exitOn(err)
	defer engine.Close()

	run, err := tally.Start(ctx, engine, []int{3, 8, 21})
	exitOn(err)
	exitOn(run.Wait(ctx))
	fmt.Println(odd.Result(ctx, run))
	// Output: 2 <nil>
}

func ExampleRun_Retry() {
	down := true
	order := workflow.New[string]("order")
	reserve := workflow.Step(order, "reserve", func(_ context.Context, item string) (bool, error) {
		fmt.Println("reserving", item)
		return true, nil
	})
	workflow.Step(order, "charge", func(context.Context, string) (bool, error) {
		if down {
			return false, errors.New("the bank is down")
		}
		return true, nil
	}, workflow.After(reserve))
	workflow.OnError(order, "alert", func(_ context.Context, _ string, failure *workflow.RunError) error {
		fmt.Println("alert about", failure.Step)
		return nil
	})

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory(), workflow.Register(order))
	exitOn(err)
	defer engine.Close()

	run, err := order.Start(ctx, engine, "oats", workflow.ID("order-1"))
	exitOn(err)
	fmt.Println(run.Wait(ctx))

	down = false
	exitOn(run.Retry(ctx))
	fmt.Println(run.Wait(ctx))
	// Output:
	// reserving oats
	// alert about charge
	// run order-1 failed at step "charge": the bank is down
	// <nil>
}
