package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/millrace/millrace/workflow"
)

func ExampleFunc() {
	exports := workflow.New[string]("export")
	polls := 0 // stands for the service
	link := workflow.Func(exports, "poll", func(f *workflow.Flow, job string) (string, error) {
		for {
			ready, err := workflow.Do(f, "ask", func(context.Context) (bool, error) {
				polls++
				return polls == 3, nil
			})
			if ready || err != nil {
				return job + ".csv", err
			}
			f.Sleep(time.Millisecond)
		}
	})

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory(), workflow.Register(exports))
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	run, err := exports.Start(ctx, engine, "orders")
	if err == nil {
		err = run.Wait(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(link.Result(ctx, run))
	// Output: orders.csv <nil>
}

func ExampleFlow_Undo() {
	errUnpaid := workflow.Coded("unpaid", "the order was not paid in time")
	orders := workflow.New[string]("order")
	workflow.Func(orders, "hold", func(f *workflow.Flow, item string) (int, error) {
		hold, err := workflow.Do(f, "reserve", func(context.Context) (string, error) { return "hold on " + item, nil })
		if err != nil {
			return 0, err
		}
		f.Undo("release", func(context.Context) error {
			fmt.Println("released the", hold)
			return nil
		})
		payment, deadline := workflow.GoReceive[int](f, "paid"), f.Timer(time.Millisecond)
		if workflow.First(f, payment, deadline) == 1 {
			return 0, errUnpaid
		}
		return payment.Wait()
	})

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory(), workflow.Register(orders))
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	run, err := orders.Start(ctx, engine, "a lamp")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(errors.Is(run.Wait(ctx), errUnpaid), errors.Is(run.Retry(ctx), workflow.ErrUndone))
	// Output:
	// released the hold on a lamp
	// true true
}
