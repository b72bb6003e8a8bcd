// Saga takes an order through reservation, approval, payment and shipping, and
// undoes what was done if one of them fails. A large order waits for approval
// with no process running:
//
//	go run ./examples/saga -order 17 -amount 2500
//	go run ./examples/saga -order 17 -decide accept
//
// Try -decide reject, or -address "", to see the undoing.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/sqlite"
)

func main() {
	var order Order
	flag.StringVar(&order.ID, "order", "1", "the order's number")
	flag.IntVar(&order.Amount, "amount", 2500, "its amount; above 1000 it needs approval")
	flag.StringVar(&order.Address, "address", "Mill Lane 1", "where it goes")
	choice := flag.String("decide", "", "answer the order's approval: accept or reject")
	db := flag.String("db", ".millrace/saga.db", "the journal")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := process(ctx, os.Stdout, *db, order, *choice)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func process(ctx context.Context, out io.Writer, db string, order Order, choice string) error {
	backend, err := sqlite.Open(db)
	if err != nil {
		return err
	}
	saga := newSaga(out)
	engine, err := workflow.Open(ctx, backend, workflow.Register(saga))
	if err != nil {
		return err
	}
	defer engine.Close()

	run := engine.Run("order-" + order.ID)
	if choice == "" {
		_, err = saga.Start(ctx, engine, order, workflow.ID(run.ID()))
	} else {
		err = run.Decide(ctx, "approve", workflow.Answer{Choice: choice})
	}
	if err != nil {
		return err
	}

	err = run.Wait(ctx, workflow.UntilSuspended())
	if rest, ok := errors.AsType[*workflow.RunError](err); !ok || rest.State != workflow.Suspended {
		return err
	}
	status, err := run.Status(ctx)
	if err != nil {
		return err
	}
	for _, decision := range status.Decisions {
		fmt.Fprintln(out, decision.Prompt, "Answer with -decide accept or -decide reject.")
	}
	return nil
}
