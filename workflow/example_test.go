package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/workflow"
)

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	count := workflow.New[string]("count")
	split := workflow.Step(count, "split", func(_ context.Context, text string) ([]string, error) {
		return strings.Fields(text), nil
	})
	total := workflow.Step(count, "total", func(ctx context.Context, _ string) (int, error) {
		return len(split.Output(ctx)), nil
	}, workflow.After(split))

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory(), workflow.Register(count))
	exitOn(err)
	defer engine.Close()

	run, err := count.Start(ctx, engine, "grist to the mill")
	exitOn(err)
	exitOn(run.Wait(ctx))
	fmt.Println(total.Result(ctx, run))
	// Output: 4 <nil>
}

func ExampleEach() {
	shout := workflow.New[[]string]("shout")
	words := workflow.Step(shout, "words", func(_ context.Context, in []string) ([]string, error) { return in, nil })
	loud := workflow.Each(shout, "loud", words, func(_ context.Context, word string) (string, error) {
		return strings.ToUpper(word), nil
	}, workflow.Concurrency(8), workflow.Group("api"))

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory(), workflow.GroupRate("api", 1000, time.Second))
	exitOn(err)
	defer engine.Close()

	run, err := shout.Start(ctx, engine, []string{"oats", "rye"})
	exitOn(err)
	exitOn(run.Wait(ctx))
	fmt.Println(loud.Result(ctx, run))
	// Output: [OATS RYE] <nil>
}

func ExampleAwait() {
	invoice := workflow.New[string]("invoice")
	paid := workflow.Await[int](invoice, "paid", workflow.Timeout(30*24*time.Hour))

	ctx, backend := context.Background(), workflow.Memory()
	engine, err := workflow.Open(ctx, backend)
	exitOn(err)
	_, err = invoice.Start(ctx, engine, "ACME", workflow.ID("invoice-7"))
	exitOn(err)
	exitOn(engine.Close())

	// A later engine resumes the run.
	engine, err = workflow.Open(ctx, backend, workflow.Register(invoice))
	exitOn(err)
	defer engine.Close()
	run := engine.Run("invoice-7")
	exitOn(run.Signal(ctx, "paid", 120))
	exitOn(run.Wait(ctx))
	fmt.Println(paid.Result(ctx, run))
	// Output: 120 <nil>
}

func ExampleDecision() {
	release := workflow.New[string]("release")
	approve := workflow.Decision(release, "approve", func(_ context.Context, version string) (workflow.Question, error) {
		return workflow.Question{Prompt: "Release " + version + "?", Options: []workflow.Choice{{ID: "yes"}, {ID: "no"}}, Fallback: "no"}, nil
	}, workflow.Timeout(time.Hour))
	workflow.Step(release, "publish", func(_ context.Context, version string) (int, error) {
		return fmt.Println("published", version)
	}, workflow.After(approve), workflow.If(func(ctx context.Context) bool { return approve.Output(ctx).Choice == "yes" }))

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory())
	exitOn(err)
	defer engine.Close()

	run, err := release.Start(ctx, engine, "v2", workflow.ID("v2"))
	exitOn(err)
	fmt.Println(run.Wait(ctx, workflow.UntilSuspended()))
	status, err := run.Status(ctx)
	exitOn(err)
	fmt.Println(status.Decisions[0].Prompt)
	exitOn(run.Decide(ctx, status.Decisions[0].Step, workflow.Answer{Choice: "yes"}))
	exitOn(run.Wait(ctx))
	// Output:
	// run v2 is suspended until a decision or a signal comes
	// Release v2?
	// published v2
}

func ExampleChild() {
	tax := workflow.New[int]("tax")
	gross := workflow.Step(tax, "gross", func(_ context.Context, net int) (int, error) { return net * 120 / 100, nil })

	bill := workflow.New[int]("bill")
	total := workflow.Child(bill, "tax", tax, gross, func(_ context.Context, hours int) (int, error) { return hours * 50, nil })

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory(), workflow.Register(bill))
	exitOn(err)
	defer engine.Close()

	run, err := bill.Start(ctx, engine, 2)
	exitOn(err)
	exitOn(run.Wait(ctx))
	fmt.Println(total.Result(ctx, run))
	// Output: 120 <nil>
}

func ExampleRun_Events() {
	ping := workflow.New[string]("ping")
	workflow.Step(ping, "call", func(ctx context.Context, host string) (bool, error) {
		return true, workflow.Breaker(ctx, "ping", host).Do(func() error {
			if workflow.Info(ctx).Attempt == 1 {
				return errors.New("no answer")
			}
			return nil
		})
	}, workflow.Retry(policy.Retry{Attempts: 3, Delay: time.Millisecond}))

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory())
	exitOn(err)
	defer engine.Close()

	run, err := ping.Start(ctx, engine, "mill")
	exitOn(err)
	for event, err := range run.Events(ctx, workflow.Follow()) {
		exitOn(err)
		fmt.Printf("%s %q\n", event.Kind, event.Text)
	}
	// Output:
	// run_started ""
	// step_started ""
	// step_retrying "no answer"
	// step_started ""
	// step_ended ""
	// run_ended ""
}
