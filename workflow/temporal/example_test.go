package temporal_test

import (
	"context"
	"log"
	"strings"

	"go.temporal.io/sdk/client"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/temporal"
)

func ExampleConnect() {
	shout := workflow.New[string]("shout")
	workflow.Step(shout, "upper", func(_ context.Context, text string) (string, error) { return strings.ToUpper(text), nil })

	work := func(ctx context.Context) error {
		c, err := client.DialContext(ctx, client.Options{HostPort: "localhost:7233"})
		if err != nil {
			return err
		}
		defer c.Close()
		backend, err := temporal.Connect(c, "jobs")
		if err != nil {
			return err
		}
		engine, err := workflow.Open(ctx, backend, workflow.Register(shout)) // this process is now a worker
		if err != nil {
			return err
		}
		defer engine.Close()
		run, err := shout.Start(ctx, engine, "hello")
		if err != nil {
			return err
		}
		return run.Wait(ctx)
	}
	if err := work(context.Background()); err != nil {
		log.Fatal(err)
	}
}
