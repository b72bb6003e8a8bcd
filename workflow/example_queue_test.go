package workflow_test

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace/millrace/workflow"
)

// One program enqueues by name, and a worker that has the code takes the runs in order.
func ExampleEngine_Enqueue() {
	ctx, backend := context.Background(), workflow.Memory() // two processes would share a SQLite file
	client, err := workflow.Open(ctx, backend)
	exitOn(err)
	defer client.Close()

	soon := time.Now().Add(20 * time.Millisecond)
	last, err := client.Enqueue(ctx, "mail", json.RawMessage(`"reminder"`), workflow.NotBefore(soon))
	exitOn(err)
	_, err = client.Enqueue(ctx, "mail", json.RawMessage(`"password reset"`), workflow.Priority(10))
	exitOn(err)

	mail := workflow.New[string]("mail", workflow.MaxRuns(1))
	workflow.Step(mail, "send", func(_ context.Context, subject string) (int, error) { return fmt.Println(subject) })
	worker, err := workflow.Open(ctx, backend, workflow.Register(mail), workflow.Share())
	exitOn(err)
	defer worker.Close()

	exitOn(last.Wait(ctx))
	// Output:
	// password reset
	// reminder
}

// The second export of one tenant waits, and that of another does not.
func ExampleMaxRunsPerKey() {
	export := workflow.New[int]("export", workflow.MaxRunsPerKey(1))
	workflow.Await[bool](export, "downloaded")

	ctx := context.Background()
	engine, err := workflow.Open(ctx, workflow.Memory())
	exitOn(err)
	defer engine.Close()

	var runs []*workflow.Run
	for month, tenant := range []string{"north", "north", "south"} {
		run, err := export.Start(ctx, engine, month, workflow.Key(tenant))
		exitOn(err)
		runs = append(runs, run)
	}
	_ = runs[2].Wait(ctx, workflow.UntilSuspended()) // the status tells
	for _, run := range runs {
		status, err := run.Status(ctx)
		exitOn(err)
		fmt.Println(status.Key, "queued:", status.Queued)
	}
	// Output:
	// north queued: false
	// north queued: true
	// south queued: false
}
