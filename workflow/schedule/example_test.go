package schedule_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/schedule"
)

func Example() {
	type Window struct{ From, To time.Time }
	ctx, done := context.WithCancel(context.Background())
	report := workflow.New[Window]("report")
	workflow.Step(report, "sum", func(_ context.Context, w Window) (bool, error) {
		if ctx.Err() == nil {
			fmt.Println("summing the last", w.To.Sub(w.From))
		}
		done()
		return true, nil
	})
	engine, err := workflow.Open(ctx, workflow.Memory(), workflow.Register(report))
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	lastHour := func(due time.Time) Window { return Window{due.Add(-time.Hour), due} }
	stop, err := schedule.Start(ctx, engine,
		schedule.Every(report, time.Second, lastHour),
		schedule.Cron(report, "0 0 29 2 *", lastHour,
			schedule.Name("leap-day"), schedule.Zone("UTC"), schedule.CatchUpAll(), schedule.QueueOverlaps()))
	if err != nil {
		log.Fatal(err)
	}
	defer stop()
	<-ctx.Done()
	// Output: summing the last 1h0m0s
}
